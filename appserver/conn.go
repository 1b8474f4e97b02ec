package appserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"sync"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/steno/steno"
)

// object is a JSON object on its way out.
type object = map[string]any

// A Conn is a connection to Codex. It is safe for concurrent use, and must be
// closed, even after it has failed.
type Conn struct {
	transport transport
	rec       *steno.Recorder
	rpc       *jsonrpc2.Conn
	outbox    *outbox
	requests  *responder
	turns     *tracker
	resumes   resumes
	clock     clock
	timeout   time.Duration
	// experimental is whether the connection has asked for Codex's experimental API.
	experimental bool
	shared       bool // the server has other clients, and outlives the connection

	// life ends, with the reason as its cause, when calls can no longer succeed.
	// Reading goes on until Codex's output ends.
	life context.Context
	fail context.CancelCauseFunc
	// recording bounds the waits for the recorder. Only giving up on Close ends it.
	recording     context.Context
	stopRecording context.CancelFunc
	// unrecorded is the first error that the recorder returned. It is the read
	// loop's until loops is done.
	unrecorded error
	loops      sync.WaitGroup

	closeOnce sync.Once
	closeErr  error
}

// newConn starts the loops of a connection, which keep ctx's values but outlive it.
func newConn(ctx context.Context, t transport, rec *steno.Recorder, o *Options) *Conn {
	ctx = context.WithoutCancel(ctx)
	c := &Conn{transport: t, rec: rec, outbox: newOutbox(), turns: newTracker(), timeout: o.CallTimeout, shared: o.shared}
	if c.timeout <= 0 {
		c.timeout = defaultCallTimeout
	}
	c.experimental = o.Experimental || rec.Emitting()
	c.life, c.fail = context.WithCancelCause(ctx)
	c.recording, c.stopRecording = context.WithCancel(ctx)
	c.requests = newResponder(c, o.Handler)
	c.clock.start()
	// jsonrpc2 would log each response that comes after its call was given up.
	c.rpc = jsonrpc2.NewConn(ctx, stream{c}, c.requests, jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	c.loops.Go(func() { <-c.rpc.DisconnectNotify() })
	c.loops.Go(c.writeLoop)
	c.loops.Go(func() {
		select {
		case <-rec.Failed():
			c.fail(rec.Err())
		case <-c.life.Done():
		}
	})
	return c
}

// Done returns a channel that is closed when the connection is of no more use:
// Codex is gone, the recorder has failed, or [Conn.Close] was called.
func (c *Conn) Done() <-chan struct{} { return c.life.Done() }

// Err returns nil until Done is closed, and then the reason: an [*ExitError] or
// [ErrDropped], the recorder's error or [ErrClosed].
func (c *Conn) Err() error { return context.Cause(c.life) }

// Call calls a method of the protocol and decodes its result into result, unless
// that is nil. Nil params are left out.
//
// If Codex refuses, the error is an [*Error]. If it does not respond within
// [Options.CallTimeout], the error wraps [context.DeadlineExceeded]. A call that
// is given up may still take effect.
func (c *Conn) Call(ctx context.Context, method string, params, result any) error {
	return c.call(ctx, method, params, result)
}

func (c *Conn) call(ctx context.Context, method string, params, result any, opts ...jsonrpc2.CallOption) error {
	ctx, cancel := c.bound(ctx)
	defer cancel()
	var response jsonrpc2.Waiter
	err := c.outbox.send(ctx, func() (err error) {
		response, err = c.rpc.DispatchCall(ctx, method, params, opts...)
		return err
	})
	if err == nil {
		err = response.Wait(ctx, result)
	}
	return c.explain(ctx, method, err)
}

func (c *Conn) notify(ctx context.Context, method string) error {
	ctx, cancel := c.bound(ctx)
	defer cancel()
	return c.explain(ctx, method, c.outbox.send(ctx, func() error { return c.rpc.Notify(ctx, method, nil) }))
}

// bound returns a context that also ends with the connection and at the deadline
// of a response.
func (c *Conn) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := c.clock.withTimeout(ctx, c.timeout)
	if err := c.Err(); err != nil {
		cancel(err)
	}
	stop := context.AfterFunc(c.life, func() { cancel(c.Err()) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// explain turns what jsonrpc2 reports into the error of a call made under ctx.
func (c *Conn) explain(ctx context.Context, method string, err error) error {
	refusal, isRefusal := errors.AsType[*jsonrpc2.Error](err)
	switch {
	case err == nil:
		return nil
	case isRefusal:
		err = &Error{Code: refusal.Code, Message: refusal.Message, Data: orZero(refusal.Data)}
	case errors.Is(err, jsonrpc2.ErrClosed):
		err = c.Err()
	case errors.Is(err, ctx.Err()):
		err = context.Cause(ctx)
	}
	return fmt.Errorf("%s: %w", method, err)
}
