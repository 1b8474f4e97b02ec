// Package rpc is a JSON-RPC connection to Codex, over a child's stdio or a WebSocket. It
// records nothing: its owner is shown the traffic by a [Listener].
package rpc

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"sync"
	"time"

	"github.com/sourcegraph/jsonrpc2"
)

// DefaultCallTimeout is how long Codex may take to respond, unless [Options] say otherwise.
const DefaultCallTimeout = time.Minute

// Object is a JSON object on its way out.
type Object = map[string]any

// Options are those of appserver.DialOptions. The token and TLS apply only to [Dial].
type Options struct {
	Token, TokenFile          string
	TLS                       *tls.Config
	ClientName, ClientVersion string
	Experimental              bool
	CallTimeout               time.Duration
	MaxLine                   int
}

func (o *Options) callTimeout() time.Duration {
	return cmp.Or(max(o.CallTimeout, 0), DefaultCallTimeout)
}

// A Conn is safe for concurrent use. After [Conn.Listen] it must be ended, by
// [Conn.Shutdown] or [Conn.Abort].
type Conn struct {
	transport Transport
	opts      Options
	listener  Listener
	rpc       *jsonrpc2.Conn
	outbox    *outbox
	clock     clock
	loops     sync.WaitGroup

	// life ends, with the reason as its cause, when calls can no longer succeed.
	// Reading goes on until Codex's output ends.
	life context.Context
	fail context.CancelCauseFunc
	// listenerErr is the listener's first error. It is the read loop's until loops is done.
	listenerErr error
}

// New returns a connection that keeps ctx's values but outlives it.
func New(ctx context.Context, t Transport, opts Options) *Conn {
	c := &Conn{transport: t, opts: opts, outbox: newOutbox()}
	c.life, c.fail = context.WithCancelCause(context.WithoutCancel(ctx))
	return c
}

// Listen starts reading and writing.
func (c *Conn) Listen(l Listener) {
	c.listener = l
	c.clock.start()
	// jsonrpc2 would log each response that comes after its call was given up.
	silent := jsonrpc2.SetLogger(log.New(io.Discard, "", 0))
	c.rpc = jsonrpc2.NewConn(context.WithoutCancel(c.life), stream{c}, stream{c}, silent)
	c.loops.Go(func() { <-c.rpc.DisconnectNotify() })
	c.loops.Go(c.writeLoop)
}

// Initialize shakes hands with Codex, and asks it not to send some notifications.
func (c *Conn) Initialize(ctx context.Context, optOut []string) error {
	err := c.Call(ctx, "initialize", Object{
		"clientInfo":   Object{"name": cmp.Or(c.opts.ClientName, "steno"), "version": cmp.Or(c.opts.ClientVersion, "0")},
		"capabilities": Object{"experimentalApi": c.opts.Experimental, "optOutNotificationMethods": optOut},
	}, nil)
	if err != nil {
		return err
	}
	ctx, cancel := c.Bound(ctx)
	defer cancel()
	err = c.outbox.send(ctx, func() error { return c.rpc.Notify(ctx, "initialized", nil) })
	return c.explain(ctx, "initialized", err)
}

// Transport returns what carries the connection.
func (c *Conn) Transport() Transport { return c.transport }

// Shared reports whether the server has other clients, and outlives the connection.
func (c *Conn) Shared() bool {
	_, ok := c.transport.(*socket)
	return ok
}

// Experimental reports whether the connection asks for Codex's experimental API.
func (c *Conn) Experimental() bool { return c.opts.Experimental }

// Context returns a context that ends when calls can no longer succeed.
func (c *Conn) Context() context.Context { return c.life }

// Err returns why calls can no longer succeed, or nil.
func (c *Conn) Err() error { return context.Cause(c.life) }

// Fail makes all calls fail with cause, unless they have failed already.
func (c *Conn) Fail(cause error) { c.fail(cause) }

// Shutdown hangs up and reads on to the end of Codex's output, which it forces when ctx ends
// or Codex has had the given time. It returns the listener's first error.
func (c *Conn) Shutdown(ctx context.Context, limit time.Duration) error {
	c.Fail(ErrClosed)
	c.transport.HangUp()
	ctx, cancel := c.clock.withTimeout(ctx, limit)
	defer cancel(nil)
	select {
	case <-c.rpc.DisconnectNotify():
	case <-ctx.Done():
		c.transport.Abort()
	}
	c.loops.Wait()
	return c.listenerErr
}

// Abort ends the connection without waiting for Codex.
func (c *Conn) Abort() {
	c.Fail(ErrClosed)
	c.transport.Abort()
	c.loops.Wait()
}

// Respond answers a request of Codex's, unless ctx ends first.
func (c *Conn) Respond(ctx context.Context, response *jsonrpc2.Response) error {
	return c.outbox.send(ctx, func() error { return c.rpc.SendResponse(ctx, response) })
}

// Call is appserver's Conn.Call.
func (c *Conn) Call(ctx context.Context, method string, params, result any) error {
	return c.call(ctx, method, params, result)
}

// CallAs is [Conn.Call] under an id of the caller's, by which a listener knows the response.
func (c *Conn) CallAs(ctx context.Context, id, method string, params any) error {
	return c.call(ctx, method, params, nil, jsonrpc2.PickID(jsonrpc2.ID{Str: id, IsString: true}))
}

func (c *Conn) call(ctx context.Context, method string, params, result any, opts ...jsonrpc2.CallOption) error {
	ctx, cancel := c.Bound(ctx)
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

// Bound returns a context that also ends with the connection and at the deadline
// of a response.
func (c *Conn) Bound(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := c.clock.withTimeout(ctx, c.opts.callTimeout())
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
		err = &Error{Code: refusal.Code, Message: refusal.Message, Data: *cmp.Or(refusal.Data, new(json.RawMessage))}
	case errors.Is(err, jsonrpc2.ErrClosed):
		err = c.Err()
	case errors.Is(err, ctx.Err()):
		err = context.Cause(ctx)
	}
	return fmt.Errorf("%s: %w", method, err)
}
