package appserver

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/internal/capture/lines"
	"github.com/steno/steno/internal/jsontext"
)

// A sieve gives a watch what Codex says unasked, and its Conn only the responses.
type sieve struct {
	transport
	w     *watch
	ready <-chan struct{} // closed once w has its Conn
}

func (t sieve) read() ([]byte, error) {
	<-t.ready
	for {
		message, err := t.transport.read()
		if _, tooLong := errors.AsType[*lines.TooLongError](err); tooLong {
			t.w.conn.record(func() error { return t.w.rec.Missed(t.w.ctx, err) })
			continue
		}
		if err != nil {
			return nil, err
		}
		t.w.lastHeard.Store(time.Now().UnixMilli())
		method := gjson.Get(jsontext.String(message), "method")
		if !method.Exists() {
			return message, nil
		}
		t.w.conn.record(func() error { return t.w.take(method.Str, message) })
	}
}

// broadcasts lists the recorded notifications that also reach those who are not subscribed.
var broadcasts = map[string]bool{
	"thread/started": true, "thread/name/updated": true, "thread/reverted": true, "thread/goal/updated": true,
}

// unrepeatable lists the other notifications that history lacks.
var unrepeatable = map[string]bool{
	"serverRequest/resolved": true, "item/autoApprovalReview/started": true, "item/autoApprovalReview/completed": true,
	"error": true, "warning": true, "guardianWarning": true, "model/rerouted": true, "hook/completed": true,
}

// precious reports whether a message is one of the few that history cannot replace.
func precious(method string, message []byte) bool {
	return broadcasts[method] || unrepeatable[method] || requestID(message) != ""
}

// take shows the recorder a message, holds it back, or drops it.
func (w *watch) take(method string, message []byte) error {
	text := jsontext.String(message)
	id := gjson.Get(text, "params.threadId").Str
	if method == "thread/started" {
		id = gjson.Get(text, "params.thread.id").Str
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ctx.Err() != nil {
		return nil
	}
	if id == "" {
		return w.rec.Received(w.ctx, message)
	}
	var status string
	switch method {
	case "thread/status/changed":
		status = gjson.Get(text, "params.status.type").Str
	case "thread/closed", "thread/archived", "thread/deleted":
		status = notLoaded
	}
	if w.threads[id] == nil && (status == notLoaded || method == "thread/unarchived") {
		return nil
	}
	switch f := w.follower(id); {
	case status != "":
		f.waitChanged(waits(gjson.Get(text, "params.status")))
		f.statusChanged(status, emittedAt(message))
	case f.state == live, f.state == away && broadcasts[method]:
		f.trackRequest(method, message)
		return f.show(method, message)
	case f.state == holding:
		f.trackRequest(method, message)
		f.hold(method, message)
	}
	return nil
}

// hold keeps a message for [follower.release]. Past the bound the thread's traffic
// is given up, and the history that is read next has what it completed. What is
// precious is kept all the same.
func (f *follower) hold(method string, message []byte) {
	switch {
	case precious(method, message):
	case f.overflowed:
		return
	case f.w.held+len(message) > f.w.maxHeld:
		f.overflowed = true
		f.dropTraffic()
		return
	default:
		f.w.held, f.heldBytes = f.w.held+len(message), f.heldBytes+len(message)
	}
	f.held = append(f.held, bytes.Clone(message))
}

// dropTraffic forgets all that is held but what is precious.
func (f *follower) dropTraffic() {
	f.held = slices.DeleteFunc(f.held, func(message []byte) bool { return !precious(methodOf(message), message) })
	f.w.held, f.heldBytes = f.w.held-f.heldBytes, 0
}

// release shows the recorder what was held, and puts the thread in a state in
// which nothing is.
func (f *follower) release(next state) (err error) {
	if next != live {
		f.dropTraffic()
	}
	for _, message := range f.held {
		if err == nil && next != ignored {
			err = f.show(methodOf(message), message)
		}
	}
	f.w.held, f.heldBytes, f.held, f.state = f.w.held-f.heldBytes, 0, nil, next
	return err
}

// show gives the recorder a message of the thread.
func (f *follower) show(method string, message []byte) error {
	get := func(path string) gjson.Result { return gjson.GetBytes(message, path) }
	// The recorder gives a bill or a request to the turn that it last saw running, which
	// may have ended unseen. A request may be an old one, and so settles nothing.
	if bill := method == "thread/tokenUsage/updated"; !f.turnKnown && (bill || requestID(message) != "" && get("params.turnId").Str != "") {
		f.turnKnown = bill
		start := fmt.Appendf(nil, `{"method":"turn/started","params":{"threadId":%q,"turn":{"id":%q}},"emittedAtMs":%d}`,
			f.id, get("params.turnId").Str, get("emittedAtMs").Int())
		if err := f.w.rec.Received(f.w.ctx, start); err != nil {
			return err
		}
	}
	switch method {
	case "turn/started":
		if f.turnKnown = true; !f.mark.doubted {
			f.mark = mark{turn: get("params.turn.id").Str}
		}
	case "turn/completed":
		f.turnKnown = true
		f.again = f.mark.doubted
		f.mark.ended = true
		stir(f.stirred)
	case "item/started", "item/completed":
		if get("params.item.type").Str != "commandExecution" {
			break
		}
		if key := get("params.turnId").Str + "/" + get("params.item.id").Str; method == "item/started" {
			f.commands[key] = true
		} else {
			delete(f.commands, key)
		}
	}
	return f.w.rec.Received(f.w.ctx, message)
}

func methodOf(message []byte) string { return gjson.GetBytes(message, "method").Str }
