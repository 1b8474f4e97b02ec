package rpc

import (
	"context"
	"encoding/json"

	"github.com/steno/steno/internal/jsontext"
)

// An outbox passes messages to the write loop, one at a time. jsonrpc2 writes under
// a lock and without a context, so senders wait here, where they can give up, and
// never in there. A message is sent whole or not at all.
type outbox struct {
	taken chan struct{} // holds a token from a sender's admission until its message is written
	next  chan []byte
}

func newOutbox() *outbox {
	return &outbox{taken: make(chan struct{}, 1), next: make(chan []byte, 1)}
}

// send waits until the write loop is free and calls put, which must either fail or
// have jsonrpc2 write one message.
func (o *outbox) send(ctx context.Context, put func() error) error {
	select {
	case o.taken <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	err := ctx.Err()
	if err == nil {
		err = put()
	}
	if err != nil {
		<-o.taken
	}
	return err
}

// WriteObject shows a message to the listener and queues it. It never blocks, as
// it runs within [outbox.send].
func (s stream) WriteObject(v any) error {
	message, err := json.Marshal(v)
	if err != nil {
		return err
	}
	// Raw JSON can hold invalid UTF-8, at which Codex exits.
	message = jsontext.AppendValid(make([]byte, 0, len(message)+1), jsontext.String(message))
	if s.listener.Sent != nil {
		if err := s.listener.Sent(message); err != nil {
			s.Fail(err)
			return err
		}
	}
	s.outbox.next <- message
	return nil
}

func (c *Conn) writeLoop() {
	for {
		select {
		case <-c.life.Done():
			return
		case message := <-c.outbox.next:
			if err := c.transport.Send(message); err != nil {
				// The read loop will have the better reason: how Codex ended.
				if c.Err() == nil {
					c.transport.Abort()
				}
				return
			}
			<-c.outbox.taken
		}
	}
}
