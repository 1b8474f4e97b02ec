package observer

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/appserver/internal/heal"
	"github.com/steno/steno/appserver/internal/rpc"
	"github.com/steno/steno/internal/jsontext"
)

// received is shown each of Codex's messages, of which the responses are for the calls alone.
func (c *connection) received(message []byte) error {
	c.lastHeard.Store(time.Now().UnixMilli())
	method := gjson.Get(jsontext.String(message), "method")
	if !method.Exists() {
		return nil
	}
	return c.take(method.Str, message)
}

// broadcasts lists the recorded notifications that also reach those who are not subscribed.
var broadcasts = map[string]bool{
	"thread/started": true, "thread/name/updated": true, "thread/reverted": true, "thread/goal/updated": true,
}

// irreplaceable reports whether a message is one of the few that history cannot replace.
func irreplaceable(method string, message []byte) bool {
	return broadcasts[method] || heal.Unrepeatable[method] || requestID(message) != ""
}

// take shows the recorder a message, holds it back, or drops it.
func (c *connection) take(method string, message []byte) error {
	text := jsontext.String(message)
	id := gjson.Get(text, "params.threadId").Str
	if method == "thread/started" {
		id = gjson.Get(text, "params.thread.id").Str
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return nil
	}
	if id == "" {
		return c.rec.Received(c.ctx, message)
	}
	status := rpc.Status(method, message)
	if c.threads[id] == nil && (status == rpc.NotLoaded || method == "thread/unarchived") {
		return nil
	}
	switch f := c.follower(id); {
	case status != "":
		f.waitChanged(waits(gjson.Get(text, "params.status")))
		f.statusChanged(status, rpc.EmittedAt(message))
	case f.state == live, f.state == away && broadcasts[method]:
		f.trackRequest(method, message)
		return f.show(method, message)
	case f.state == holding:
		f.trackRequest(method, message)
		f.hold(method, message)
	}
	return nil
}

// hold keeps a message for [follower.showHeld]. Past the bound the thread's traffic
// is given up, and the history that is read next has what it completed. What is
// irreplaceable is kept all the same.
func (f *follower) hold(method string, message []byte) {
	switch {
	case irreplaceable(method, message):
	case f.overflowed:
		return
	case f.c.held+len(message) > f.c.MaxHeld:
		f.overflowed = true
		f.dropTraffic()
		return
	default:
		f.c.held = f.c.held + len(message)
		f.heldBytes = f.heldBytes + len(message)
	}
	f.held = append(f.held, bytes.Clone(message))
}

// dropTraffic forgets all that is held but what is irreplaceable.
func (f *follower) dropTraffic() {
	f.held = slices.DeleteFunc(f.held, func(message []byte) bool { return !irreplaceable(rpc.Method(message), message) })
	f.c.held = f.c.held - f.heldBytes
	f.heldBytes = 0
}

// showHeld shows the recorder what was held, and puts the thread in a state in
// which nothing is.
func (f *follower) showHeld(next state) (err error) {
	if next != live {
		f.dropTraffic()
	}
	for _, message := range f.held {
		if err == nil && next != ignored {
			err = f.show(rpc.Method(message), message)
		}
	}
	f.c.held = f.c.held - f.heldBytes
	f.heldBytes = 0
	f.held = nil
	f.state = next
	return err
}

// show gives the recorder a message of the thread.
func (f *follower) show(method string, message []byte) error {
	get := func(path string) gjson.Result { return gjson.GetBytes(message, path) }
	// The recorder gives a bill or a request to the turn that it last saw running, which
	// may have ended unseen. A request may be an old one, and so settles nothing.
	bill := method == "thread/tokenUsage/updated"
	requestInTurn := requestID(message) != "" && get("params.turnId").Str != ""
	if !f.turnKnown && (bill || requestInTurn) {
		f.turnKnown = bill
		start := fmt.Appendf(nil, `{"method":"turn/started","params":{"threadId":%q,"turn":{"id":%q}},"emittedAtMs":%d}`,
			f.id, get("params.turnId").Str, get("emittedAtMs").Int())
		if err := f.c.rec.Received(f.c.ctx, start); err != nil {
			return err
		}
	}
	switch method {
	case "turn/started":
		f.turnKnown = true
		if !f.mark.rereadAtEnd {
			f.mark = mark{turn: get("params.turn.id").Str}
		}
	case "turn/completed":
		f.turnKnown = true
		f.again = f.mark.rereadAtEnd
		f.mark.ended = true
		f.news.Send()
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
	return f.c.rec.Received(f.c.ctx, message)
}
