package appserver

import (
	"context"
	"fmt"
	"maps"
	"sync/atomic"
)

// ThreadOptions overrides Codex's configuration for one thread. Nil, like the zero
// value, overrides nothing.
type ThreadOptions struct {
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
	return c.loadThread(ctx, "thread/start", params, orZero(opts))
}

// ResumeThread loads a stored thread. Its bill comes from Codex's running totals,
// which leave out reviews and server-side compaction.
//
// A thread that is not loaded can get Codex's default sandbox, which may be wider
// than its own, and on Codex 0.147 the default approval policy too. Name both in
// opts to keep them.
func (c *Conn) ResumeThread(ctx context.Context, id string, opts *ThreadOptions) (*Thread, error) {
	return c.loadThread(ctx, "thread/resume", object{"threadId": id}, orZero(opts))
}

// ForkThread starts a new thread with the history of a stored one. It is billed
// like a resumed thread, and only for its own turns.
func (c *Conn) ForkThread(ctx context.Context, id string, opts *ThreadOptions) (*Thread, error) {
	return c.loadThread(ctx, "thread/fork", object{"threadId": id}, orZero(opts))
}

func (c *Conn) loadThread(ctx context.Context, method string, params object, o ThreadOptions) (*Thread, error) {
	for name, value := range map[string]string{
		"model": o.Model, "cwd": o.Cwd, "approvalPolicy": o.ApprovalPolicy, "sandbox": o.Sandbox,
	} {
		if value != "" {
			params[name] = value
		}
	}
	maps.Copy(params, o.Params)
	var result struct {
		Thread     struct{ ID string }
		Cwd, Model string
	}
	if err := c.Call(ctx, method, params, &result); err != nil {
		return nil, err
	}
	if result.Thread.ID == "" {
		return nil, fmt.Errorf("%s: the response names no thread", method)
	}
	return &Thread{conn: c, id: result.Thread.ID, cwd: result.Cwd, model: result.Model}, nil
}
