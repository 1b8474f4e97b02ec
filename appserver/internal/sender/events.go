package sender

import (
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/appserver/internal/rpc"
	"github.com/steno/steno/appserver/internal/wakeup"
)

// unneeded lists the bulk that a sender has no use for, and could be dropped over.
var unneeded = []string{
	"item/agentMessage/delta", "item/commandExecution/outputDelta", "item/fileChange/outputDelta", "item/plan/delta",
	"item/reasoning/summaryTextDelta", "item/reasoning/textDelta", "rawResponseItem/completed", "turn/diff/updated",
}

// threadEvents is what a sender has heard of its thread and its line, on one connection.
type threadEvents struct {
	thread, clientID string
	news             wakeup.Signal
	turn             atomic.Value // the id of the turn that has the line
	// unloaded is when the thread was first unloaded since this was last cleared.
	unloaded atomic.Pointer[time.Time]
}

// echo returns the turn that the line was heard in, or "".
func (e *threadEvents) echo() string {
	turn, _ := e.turn.Load().(string)
	return turn
}

func (e *threadEvents) received(message []byte) error {
	get := func(path string) string { return gjson.GetBytes(message, path).Str }
	method := get("method")
	status := rpc.Status(method, message)
	switch {
	case method == "item/started", method == "item/completed":
		if get("params.item.type") == "userMessage" && get("params.item.clientId") == e.clientID {
			e.turn.Store(get("params.turnId"))
			e.news.Send()
		}
	case get("params.threadId") != e.thread:
	case status == rpc.NotLoaded:
		e.unloaded.CompareAndSwap(nil, new(rpc.EmittedAt(message)))
		e.news.Send()
	case status != "", method == "turn/completed":
		e.news.Send()
	}
	return nil
}
