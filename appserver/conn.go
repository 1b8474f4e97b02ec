package appserver

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver/internal/capturing"
	"github.com/steno/steno/appserver/internal/heal"
	"github.com/steno/steno/appserver/internal/rpc"
)

// A Conn is a connection to Codex. It is safe for concurrent use, and must be
// closed, even after it has failed.
type Conn struct {
	wire     *rpc.Conn
	rec      *steno.Recorder
	requests *responder
	turns    *tracker
	resumes  heal.Resumes
	labels   sync.Map    // from a thread's id to its ThreadOptions.Labels
	labelled atomic.Bool // whether any thread has some

	// recording bounds the waits for the recorder. Only giving up on Close ends it.
	recording     context.Context
	stopRecording context.CancelFunc
	watching      sync.WaitGroup // for the recorder's failure

	closeOnce sync.Once
	closeErr  error
}

// newConn starts to read from Codex. handler and capture may be nil.
func newConn(wire *rpc.Conn, rec *steno.Recorder, handler Handler, capture *capturing.Writer) *Conn {
	c := &Conn{wire: wire, rec: rec}
	c.turns = newTracker(c)
	c.requests = newResponder(c, handler)
	c.recording, c.stopRecording = context.WithCancel(context.WithoutCancel(wire.Context()))
	listener := rpc.Listener{Received: c.received, Skipped: c.skipped, Ended: c.ended, Sent: c.sent, Asked: c.requests.asked}
	if capture != nil {
		listener = capture.Around(listener)
	}
	wire.Listen(listener)
	c.watching.Go(func() {
		select {
		case <-rec.Failed():
			wire.Fail(rec.Err())
		case <-c.Done():
		}
	})
	return c
}

// initialize returns the connection ready for use, or ends it.
func (c *Conn) initialize(ctx context.Context) (*Conn, error) {
	optOut := c.rec.OptOut()
	if c.rec.Emitting() {
		// Raw events are wanted for their bills; their items repeat the transcript.
		optOut = append(optOut, "rawResponseItem/completed")
	}
	if err := c.wire.Initialize(ctx, optOut); err != nil {
		c.abort()
		return nil, err
	}
	return c, nil
}

// Done returns a channel that is closed when the connection is of no more use:
// Codex is gone, the recorder has failed, or [Conn.Close] was called.
func (c *Conn) Done() <-chan struct{} { return c.wire.Context().Done() }

// Err returns nil until Done is closed, and then the reason: an [*ExitError] or
// [ErrDropped], the recorder's error or [ErrClosed].
func (c *Conn) Err() error { return c.wire.Err() }

// Call calls a method of the protocol and decodes its result into result, unless
// that is nil. Nil params are left out.
//
// If Codex refuses, the error is an [*Error]. If it does not respond within
// [Options.CallTimeout], the error wraps [context.DeadlineExceeded]. A call that
// is given up may still take effect.
func (c *Conn) Call(ctx context.Context, method string, params, result any) error {
	return c.wire.Call(ctx, method, params, result)
}
