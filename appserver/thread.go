package appserver

import (
	"context"
	"fmt"
	"maps"
	"sync/atomic"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver/internal/permissions"
	"github.com/steno/steno/appserver/internal/rpc"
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
	// Labels are set on the thread as by [steno.Recorder.Label], such as tenant=acme.
	// A [Request] of the thread or of its sub-agents has them too.
	Labels map[string]string
	// Params are further parameters of the call, by their names in the protocol.
	// They win over all others.
	Params map[string]any
}

func (o ThreadOptions) params() rpc.Object {
	params := rpc.Object{"model": o.Model, "cwd": o.Cwd, "approvalPolicy": o.ApprovalPolicy, "sandbox": o.Sandbox}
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
	const method = "thread/start"
	return c.loadThread(ctx, method, orZero(opts), func(named rpc.Object) (got permissions.Loaded, err error) {
		params := rpc.Object{}
		if c.rec.Emitting() {
			params["experimentalRawEvents"] = true
		}
		maps.Copy(params, named)
		err = c.Call(ctx, method, params, &got)
		return got, err
	})
}

// loadThread labels and returns the thread that load opens with the options' parameters.
func (c *Conn) loadThread(ctx context.Context, method string, o ThreadOptions, load func(rpc.Object) (permissions.Loaded, error)) (*Thread, error) {
	if err := steno.CheckLabels(o.Labels); err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	got, err := load(o.params())
	if err != nil {
		return nil, err
	}
	id := got.Thread.ID
	if id == "" {
		return nil, fmt.Errorf("%s: the response names no thread", method)
	}
	if len(o.Labels) > 0 {
		c.labelled.Store(true)
		c.labels.Store(id, maps.Clone(o.Labels))
		if err := c.rec.Label(ctx, id, o.Labels); err != nil {
			return nil, fmt.Errorf("%s: labelling thread %s: %w", method, id, err)
		}
	}
	return &Thread{conn: c, id: id, cwd: got.Cwd, model: got.Model}, nil
}

// labelsOf returns the labels that a thread, or else its nearest ancestor, was given here.
func (c *Conn) labelsOf(ctx context.Context, threadID string) map[string]string {
	for c.labelled.Load() && threadID != "" {
		if labels, ok := c.labels.Load(threadID); ok {
			return maps.Clone(labels.(map[string]string))
		}
		thread, _, _ := rpc.ReadThread(ctx, c.Call, threadID) // one that cannot be read has no parent
		threadID = thread.ParentThreadID
	}
	return nil
}
