package appserver

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync/atomic"

	"github.com/steno/steno/internal/codex/history"
)

// ThreadOptions overrides Codex's configuration for one thread. Nil, like the zero
// value, overrides nothing.
type ThreadOptions struct {
	// Model is the model of its turns.
	Model string
	// Cwd is the folder that the thread works in.
	Cwd string
	// ApprovalPolicy is "untrusted", "on-request" or "never".
	ApprovalPolicy string
	// Sandbox is "read-only", "workspace-write" or "danger-full-access".
	Sandbox string
	// Params are further parameters of the call, by their names in the protocol.
	// They win over all others.
	Params map[string]any
}

func (o ThreadOptions) params() object {
	params := object{"model": o.Model, "cwd": o.Cwd, "approvalPolicy": o.ApprovalPolicy, "sandbox": o.Sandbox}
	maps.DeleteFunc(params, func(_ string, value any) bool { return value == "" })
	maps.Copy(params, o.Params)
	return params
}

// A Thread is a conversation that Codex has loaded. It runs one turn at a time, and
// is safe for concurrent use.
type Thread struct {
	conn           *Conn
	id, cwd, model string
	// abandoned is closed once the turn of the last cancelled Run has been stopped.
	abandoned atomic.Pointer[chan struct{}]
}

// ID returns the thread's id, which its envelopes carry and which resumes it.
func (t *Thread) ID() string { return t.id }

// Cwd returns the folder that Codex resolved when it loaded the thread.
func (t *Thread) Cwd() string { return t.cwd }

// Model returns the model that Codex resolved when it loaded the thread.
func (t *Thread) Model() string { return t.model }

// StartThread starts a new thread. With the recorder's gate on, Codex reports the
// bill of each of its responses, reviews and compactions included.
func (c *Conn) StartThread(ctx context.Context, opts *ThreadOptions) (*Thread, error) {
	params := object{}
	if c.rec.Emitting() {
		params["experimentalRawEvents"] = true
	}
	maps.Copy(params, orZero(opts).params())
	thread, _, err := c.loadThread(ctx, "thread/start", params)
	return thread, err
}

// loadThread makes a call that opens a thread, and also returns the thread's permissions.
func (c *Conn) loadThread(ctx context.Context, method string, params object) (*Thread, permissions, error) {
	var result struct {
		Thread struct{ ID string }
		Model  string
		permissions
	}
	if err := c.Call(ctx, method, params, &result); err != nil {
		return nil, permissions{}, err
	}
	if result.Thread.ID == "" {
		return nil, permissions{}, fmt.Errorf("%s: the response names no thread", method)
	}
	return &Thread{conn: c, id: result.Thread.ID, cwd: result.Cwd, model: result.Model}, result.permissions, nil
}

// readThread asks about a thread, which does not load it. raw is the whole result.
func readThread(ctx context.Context, call history.Call, id string) (thread history.Thread, raw json.RawMessage, err error) {
	var result struct{ Thread history.Thread }
	if err = call(ctx, "thread/read", object{"threadId": id}, &raw); err == nil {
		err = json.Unmarshal(raw, &result)
	}
	result.Thread.ID = id
	return result.Thread, raw, err
}

// fetchRollout reads a session file through the server, which may be on another
// machine. A thread that has had no turn has none.
func (c *Conn) fetchRollout(ctx context.Context, path string) ([]byte, error) {
	var file struct{ DataBase64 []byte }
	err := c.Call(ctx, "fs/readFile", object{"path": path}, &file)
	if says(err, "(os error 2)") || says(err, "(os error 3)") { // no such file; on Windows, no such folder
		return nil, nil
	}
	return file.DataBase64, err
}
