package feed

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/backoff"
)

// Follow yields a thread's canonical envelopes from seq from, with no gap or
// repeat, and among them the ephemeral ones of open items. From 0, it waits for a
// thread that does not exist yet.
//
// It connects again from its cursor, for as long as it takes, whenever the
// connection fails or the loop was too slow. It ends only with an error: that of
// ctx, or one that trying again cannot mend, such as a refused token or a deleted thread.
func (c *Client) Follow(ctx context.Context, threadID string, from int64) iter.Seq2[envelope.Envelope, error] {
	return func(yield func(envelope.Envelope, error) bool) {
		address, err := c.address(socketRoute)
		if err == nil {
			f := follower{client: c, address: address, thread: threadID, next: from, yield: yield}
			err = f.run(ctx)
		}
		if err != nil {
			yield(envelope.Envelope{}, err)
		}
	}
}

var errProtocol = errors.New("feed: the server breaks the protocol")

// passing reports whether another connection may fare better.
func passing(err error) bool {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code == codeUnavailable || e.Code == codeTooMany
	}
	return !errors.Is(err, errProtocol) && websocket.CloseStatus(err) != websocket.StatusMessageTooBig
}

type follower struct {
	client          *Client
	address, thread string
	next            int64
	wait            backoff.Wait // before the next connection
	yield           func(envelope.Envelope, error) bool
}

// run connects again and again. It returns nil if the loop was left.
func (f *follower) run(ctx context.Context) error {
	f.wait = backoff.Wait{Next: minRetry, Limit: maxRetry}
	for {
		switch cause := f.connect(ctx); {
		case cause == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !passing(cause):
			return cause
		case f.client.Logger != nil:
			f.client.Logger.Warn("connecting to the feed again", "thread", f.thread, "from", f.next, "cause", cause)
		}
		if !f.wait.Sleep(ctx) {
			return ctx.Err()
		}
	}
}

// incoming is any message from the server.
type incoming struct {
	message
	Envelopes []envelope.Envelope `json:"envelopes"`
	Next      int64               `json:"next"`
}

// connect follows over one connection. It returns nil if the loop was left.
func (f *follower) connect(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	patience := missedPings * defaultPingInterval
	silence := time.AfterFunc(patience, cancel)
	defer silence.Stop()

	conn, response, err := websocket.Dial(ctx, f.address, &websocket.DialOptions{
		HTTPClient: f.client.HTTPClient, HTTPHeader: f.client.header(), Subprotocols: []string{protocol},
		OnPingReceived: func(context.Context, []byte) bool { // called by Read
			silence.Reset(patience)
			return true
		},
	})
	if err != nil && response != nil && response.StatusCode >= 200 {
		return refusalIn(response)
	} else if err != nil {
		return err
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(-1) // an envelope has no limit
	if err := wsjson.Write(ctx, conn, request{Type: "subscribe", Thread: f.thread, From: f.next}); err != nil {
		return err
	}
	for {
		silence.Reset(patience)
		_, data, err := conn.Read(ctx)
		if err != nil {
			return err
		}
		silence.Stop() // the loop's time is not the server's
		var m incoming
		if err := json.Unmarshal(data, &m); err != nil {
			return fmt.Errorf("%w: %w", errProtocol, err)
		}
		switch m.Type {
		case "hello":
			if m.Version != version {
				return fmt.Errorf("%w: it speaks version %d, not %d", errProtocol, m.Version, version)
			}
			patience = max(time.Second, missedPings*time.Duration(m.Limits.PingIntervalMS)*time.Millisecond)
		case "error":
			return cmp.Or(m.Error, errStore)
		case "recovery", "live":
			if more, err := f.deliver(&m); !more {
				return err
			}
		}
	}
}

func (f *follower) deliver(m *incoming) (more bool, err error) {
	f.wait.Next = minRetry
	for _, e := range m.Envelopes {
		if !e.Ephemeral {
			if e.Seq != f.next {
				return false, fmt.Errorf("%w: seq %d comes where %d is due", errProtocol, e.Seq, f.next)
			}
			f.next++
		}
		if !f.yield(e, nil) {
			return false, nil
		}
	}
	if m.Next != f.next {
		return false, fmt.Errorf("%w: next is %d where %d is due", errProtocol, m.Next, f.next)
	}
	return true, nil
}
