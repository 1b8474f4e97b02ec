package appserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http/httptrace"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/steno/steno"
	"github.com/steno/steno/internal/backoff"
	"github.com/steno/steno/internal/sending"
	"github.com/steno/steno/receipt"
)

// maxInput is the most characters that Codex takes in a message. A far longer one
// would reset the connection, and leave the outcome unknown.
const maxInput = 1 << 20

// SendOptions configures [Send]. Nil, like the zero value, means the defaults.
type SendOptions struct {
	// Dial configures the connection. Its Handler and Experimental are ignored.
	Dial DialOptions
}

// Send gives a line to a thread of the shared server at address, which is as for
// [Dial], and waits to see it in the thread. The error is only for a line, an
// address or options that make no sense, and comes with a refused receipt; every
// other outcome, the end of ctx included, is in the receipt alone.
//
// Send never repeats a line that Codex may have taken, answers none of Codex's
// requests, and leaves the turn running. It loads a thread only with the approval
// and sandbox settings that the thread last had.
func Send(ctx context.Context, address string, line receipt.Line, opts *SendOptions) (receipt.Receipt, error) {
	s := &sender{line: line, address: address, dial: orZero(opts).Dial}
	s.dial.Handler, s.dial.Experimental = nil, true
	s.ThreadID = line.ThreadID
	if err := s.check(); err != nil {
		return s.As(receipt.Refused, err.Error()), err
	}
	s.ClientID = "steno-" + rand.Text()
	if n := utf8.RuneCountInString(line.Message()); n > maxInput {
		return s.As(receipt.Refused, fmt.Sprintf("the line has %d characters, and Codex takes %d", n, maxInput)), nil
	}
	wait := cmp.Or(line.Wait, receipt.DefaultWait)
	ctx, cancel := context.WithTimeoutCause(ctx, wait, fmt.Errorf("the wait of %v ran out", wait))
	defer cancel()
	return s.run(ctx), nil
}

// A sender is one call of [Send], with its receipt so far.
type sender struct {
	sending.Draft
	line    receipt.Line
	address string
	dial    DialOptions

	conn       *Conn
	heard      *hearing
	subscribed bool
	headless   bool // this sender has loaded the thread
	steered    bool // the line went by turn/steer
}

// An outcome is an error that settles the class.
type outcome struct {
	class  receipt.Class
	reason string
	unsure bool // the line may have been taken, whatever the class says
}

func (o *outcome) Error() string { return o.reason }

func settled(class receipt.Class, format string, args ...any) error {
	return &outcome{class: class, reason: fmt.Sprintf(format, args...)}
}

func (s *sender) check() error {
	if err := sending.Check(s.line); err != nil {
		return err
	}
	_, err := newEndpoint(s.address, &s.dial)
	return err
}

// run makes attempts for as long as each is known to have sent nothing.
func (s *sender) run(ctx context.Context) receipt.Receipt {
	var busy error // the server's last word that it is not ready
	for pause := (backoff.Wait{Next: 50 * time.Millisecond, Limit: time.Second}); ; pause.Sleep(ctx) {
		err := s.connect(ctx)
		if err == nil {
			if err = s.offer(ctx); err == nil {
				err = s.prove(ctx)
			}
			s.conn.abort()
		}
		end, isOutcome := errors.AsType[*outcome](err)
		switch {
		case isOutcome && (end.class != receipt.DoorClosed || busy == nil): // a server that drains may come back
			r := s.As(end.class, end.reason)
			r.RetrySafe = r.RetrySafe && !end.unsure
			return r
		case errors.Is(ctx.Err(), context.Canceled):
			return s.As(receipt.Refused, "the send was cancelled before the line was sent")
		case ctx.Err() != nil:
			return s.As(receipt.Loading, fmt.Sprintf("the server was not ready in time: %v", cmp.Or(busy, err)))
		case notReady(err):
			busy = err
		case !isOutcome && !errors.Is(err, ErrDropped) && !errors.Is(err, context.DeadlineExceeded):
			return s.As(receipt.Refused, err.Error())
		}
	}
}

// connect opens a connection that records nothing and answers nothing.
func (s *sender) connect(ctx context.Context) error {
	var reached atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { reached.Store(true) }}
	socket, err := dialSocket(httptrace.WithClientTrace(ctx, trace), s.address, &s.dial)
	switch {
	case err == nil:
	case errors.Is(err, ErrUnauthorized), notReady(err), errors.Is(ctx.Err(), context.Canceled), reached.Load() && ctx.Err() != nil:
		return err
	default:
		return settled(receipt.DoorClosed, "%v", err)
	}
	o := s.dial.options()
	s.heard, s.subscribed = newHearing(socket, s.ThreadID, s.ClientID), false
	s.conn = newConn(ctx, s.heard, steno.New(nil, nil), o)
	if err = s.conn.handshake(ctx, o, unheard); err != nil {
		s.conn.abort()
	}
	return err
}
