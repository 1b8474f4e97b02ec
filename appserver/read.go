package appserver

import (
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/tidwall/gjson"

	"github.com/steno/steno/internal/capture/lines"
	"github.com/steno/steno/internal/jsontext"
)

// A stream is jsonrpc2's view of a connection: requests and responses only.
// jsonrpc2 is slow to decode a notification, and hangs up on a bad line.
type stream struct{ *Conn }

// Close does nothing: jsonrpc2 calls it only once the output has ended.
func (stream) Close() error { return nil }

// ReadObject is the read loop. The recorder sees each message before anything else
// does, so whoever learns of an event can count on its being in the transcript.
func (s stream) ReadObject(v any) error {
	for {
		message, err := s.transport.read()
		if err == nil {
			s.record(func() error { return s.received(message) })
			if s.route(message, v) {
				return nil
			}
			continue
		}
		if _, tooLong := errors.AsType[*lines.TooLongError](err); tooLong {
			s.record(func() error { return s.rec.Missed(s.recording, err) })
			s.turns.missed(err)
			continue
		}
		if !s.shared {
			s.record(func() error { return s.rec.End(s.recording) })
		}
		s.fail(err)
		return io.EOF
	}
}

// record makes a call to the recorder, off the clock. A failure ends the
// connection but not the loop: Codex must never block on a pipe that no one reads.
func (c *Conn) record(call func() error) {
	c.clock.stop()
	err := call()
	c.clock.start()
	if err != nil && c.unrecorded == nil {
		c.unrecorded = err
		c.fail(err)
	}
}

// route acts on a notification, or decodes a request or response into v and
// reports true. The recorder has already counted a message that is neither.
func (c *Conn) route(message []byte, v any) bool {
	if c.life.Err() != nil {
		return false
	}
	text := jsontext.String(message)
	// jsonrpc2 would take an id of null for 0.
	if id := gjson.Get(text, "id"); id.Type == gjson.Number || id.Type == gjson.String {
		if id.Type == gjson.String {
			if result := gjson.Get(text, "result"); result.Exists() {
				// The message is only lent, and the turn's id is kept.
				c.turns.granted(strings.Clone(id.Str), strings.Clone(result.Get("turn.id").Str))
			}
		}
		return json.Unmarshal(message, v) == nil
	}
	if notice := notices[gjson.Get(text, "method").Str]; notice != nil {
		var n struct{ Params notification }
		// A member of an unexpected type does not cost the others.
		if _ = json.Unmarshal(message, &n); n.Params.ThreadID != "" {
			notice(c, &n.Params)
		}
	}
	return false
}

// notices lists the few notifications that a connection acts on. No other is decoded.
var notices = map[string]func(*Conn, *notification){
	"turn/started":           func(c *Conn, n *notification) { c.turns.started(c, n) },
	"turn/completed":         func(c *Conn, n *notification) { c.turns.completed(n) },
	"thread/status/changed":  func(c *Conn, n *notification) { c.turns.statusChanged(n) },
	"thread/closed":          func(c *Conn, n *notification) { c.turns.threadClosed(n) },
	"error":                  func(c *Conn, n *notification) { c.turns.errored(n) },
	"serverRequest/resolved": func(c *Conn, n *notification) { c.requests.forget(n.RequestID) },
}

// A notification holds the parameters that the notices read.
type notification struct {
	ThreadID, TurnID string
	Turn             struct {
		ID, Status string
		Error      struct{ Message string }
	}
	Status    struct{ Type string }
	Error     struct{ Message string }
	WillRetry bool
	RequestID jsonrpc2.ID
}
