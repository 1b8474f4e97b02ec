package appserver

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/tidwall/gjson"

	"github.com/steno/steno/appserver/internal/heal"
	"github.com/steno/steno/internal/jsontext"
)

// received shows the recorder a message before anything else sees it, so whoever learns of
// an event can count on its being in the transcript.
func (c *Conn) received(message []byte) error {
	if c.resumes.Answered(message) {
		if err := c.healResumed(message); err != nil {
			return err
		}
	}
	if err := c.rec.Received(c.recording, message); err != nil {
		return err
	}
	if c.Err() == nil {
		c.route(message)
	}
	return nil
}

// healResumed reads the rollout of a child's thread. A shared server may have another disk.
func (c *Conn) healResumed(response []byte) error {
	if c.wire.Shared() {
		return heal.ResumedUnread(c.recording, c.rec, response)
	}
	return heal.Resumed(c.recording, c.rec, response, time.Now(), func(error) {})
}

func (c *Conn) skipped(cause error) error {
	err := c.rec.Missed(c.recording, cause)
	c.turns.missed(cause)
	return err
}

// ended leaves a shared server's turns open, since they go on.
func (c *Conn) ended() error {
	if c.wire.Shared() {
		return nil
	}
	return c.rec.End(c.recording)
}

func (c *Conn) sent(message []byte) error {
	c.resumes.Sent(message)
	c.turns.mapSent(message)
	return c.rec.Sent(c.recording, message)
}

// route tells the tracker and the responder what a message means for them.
func (c *Conn) route(message []byte) {
	text := jsontext.String(message)
	method := gjson.Get(text, "method").Str
	if strings.HasSuffix(method, "/delta") || strings.HasSuffix(method, "Delta") {
		return
	}
	c.turns.mapReceived(message)
	if method == "item/started" || method == "item/completed" {
		c.turns.itemChanged(method, message)
	}
	if id := gjson.Get(text, "id"); id.Type == gjson.String && gjson.Get(text, "result").Exists() {
		// The message is only lent, and the turn's id is kept.
		c.turns.granted(strings.Clone(id.Str), strings.Clone(gjson.Get(text, "result.turn.id").Str))
	}
	if notice := notices[method]; notice != nil {
		var n struct{ Params notification }
		_ = json.Unmarshal(message, &n) // a member of an unexpected type does not cost the others
		if n.Params.ThreadID != "" {
			notice(c, &n.Params)
		}
	}
}

// notices lists the few notifications that a connection acts on.
var notices = map[string]func(*Conn, *notification){
	"turn/started":           func(c *Conn, n *notification) { c.turns.started(n) },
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
