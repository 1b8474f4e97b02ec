// Package sender gives a line to a thread of a shared Codex server. It loads the thread if
// need be (load.go), offers the line once (offer.go), and waits to see it there (proof.go).
package sender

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

	"github.com/steno/steno/agent"
	"github.com/steno/steno/appserver/internal/rpc"
	"github.com/steno/steno/appserver/internal/wakeup"
	"github.com/steno/steno/internal/backoff"
	"github.com/steno/steno/internal/sending"
	"github.com/steno/steno/receipt"
)

// maxInput is the most characters that Codex takes in a message. A far longer one
// would reset the connection, and leave the outcome unknown.
const maxInput = 1 << 20

// Send is appserver.Send.
func Send(ctx context.Context, address string, line receipt.Line, dial rpc.Options) (receipt.Receipt, error) {
	s := &sender{line: line, address: address, dial: dial}
	s.dial.Experimental = true
	s.ThreadID = line.ThreadID
	if err := cmp.Or(sending.Check(line), rpc.CheckAddress(address, dial)); err != nil {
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
	dial    rpc.Options

	conn       *rpc.Conn
	events     *threadEvents
	subscribed bool
	headless   bool // this sender has loaded the thread
	steered    bool // the line went by turn/steer
}

// An outcome is an error that decides the receipt's class.
type outcome struct {
	class  receipt.Class
	reason string
	unsure bool // the line may have been taken, whatever the class says
}

func (o *outcome) Error() string { return o.reason }

func outcomef(class receipt.Class, format string, args ...any) error {
	return &outcome{class: class, reason: fmt.Sprintf(format, args...)}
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
			s.conn.Abort()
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
		case rpc.NotReady(err):
			busy = err
		case !isOutcome && !errors.Is(err, rpc.ErrDropped) && !errors.Is(err, context.DeadlineExceeded):
			return s.As(receipt.Refused, err.Error())
		}
	}
}

// connect opens a connection that records nothing and answers nothing.
func (s *sender) connect(ctx context.Context) error {
	var reached atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { reached.Store(true) }}
	conn, err := rpc.Dial(httptrace.WithClientTrace(ctx, trace), s.address, s.dial)
	switch {
	case err == nil:
	case errors.Is(err, agent.ErrUnauthorized), rpc.NotReady(err), errors.Is(ctx.Err(), context.Canceled), reached.Load() && ctx.Err() != nil:
		return err
	default:
		return outcomef(receipt.DoorClosed, "%v", err)
	}
	s.conn = conn
	s.events = &threadEvents{thread: s.ThreadID, clientID: s.ClientID, news: wakeup.New()}
	s.subscribed = false
	conn.Listen(rpc.Listener{Received: s.events.received})
	err = conn.Initialize(ctx, unneeded)
	if err != nil {
		conn.Abort()
	}
	return err
}
