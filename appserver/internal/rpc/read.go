package rpc

import (
	"context"
	"encoding/json"
	"io"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/tidwall/gjson"

	"github.com/steno/steno/internal/jsontext"
)

// A Listener is shown a connection's traffic. Any of its functions may be nil, and an error
// from one fails the connection. A message is valid only during the call.
type Listener struct {
	// Received gets each of Codex's messages, before the call that it answers returns.
	// The time that it takes counts against no call's timeout.
	Received func(message []byte) error
	// Skipped is told of a message that was too long to read.
	Skipped func(cause error) error
	// Ended is called after Codex's last message.
	Ended func() error
	// Sent gets each message before it is written, and must not wait.
	Sent func(message []byte) error
	// Asked gets Codex's requests, and must not wait. They stay open until [Conn.Respond].
	Asked func(*jsonrpc2.Request)
}

// A stream is jsonrpc2's view of a connection: requests and responses only.
// jsonrpc2 is slow to decode a notification, and hangs up on a bad line.
type stream struct{ *Conn }

// Close does nothing: jsonrpc2 calls it only once the output has ended.
func (stream) Close() error { return nil }

// Handle implements [jsonrpc2.Handler].
func (s stream) Handle(_ context.Context, _ *jsonrpc2.Conn, req *jsonrpc2.Request) {
	if s.listener.Asked != nil {
		s.listener.Asked(req)
	}
}

// ReadObject is the read loop. It goes on after a failure, since Codex must never block on
// a pipe that no one reads.
func (s stream) ReadObject(v any) error {
	for {
		message, err := s.transport.Receive()
		s.clock.stop()
		refusal := s.listener.show(message, err)
		s.clock.start()
		if refusal != nil && s.listenerErr == nil {
			s.listenerErr = refusal
			s.Fail(refusal)
		}
		switch {
		case err == nil && s.life.Err() == nil && hasID(message) && json.Unmarshal(message, v) == nil:
			return nil
		case err != nil && !tooLong(err):
			s.Fail(err)
			return io.EOF
		}
	}
}

// show passes on what a transport has received.
func (l *Listener) show(message []byte, err error) error {
	switch {
	case err == nil && l.Received != nil:
		return l.Received(message)
	case tooLong(err) && l.Skipped != nil:
		return l.Skipped(err)
	case err != nil && !tooLong(err) && l.Ended != nil:
		return l.Ended()
	}
	return nil
}

// hasID is false for an id of null, which jsonrpc2 would take for 0.
func hasID(message []byte) bool {
	id := gjson.Get(jsontext.String(message), "id")
	return id.Type == gjson.Number || id.Type == gjson.String
}
