package appserver

import (
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
)

// unheard lists the bulk that a sender has no use for, and could be dropped over.
var unheard = []string{
	"item/agentMessage/delta", "item/commandExecution/outputDelta", "item/fileChange/outputDelta", "item/plan/delta",
	"item/reasoning/summaryTextDelta", "item/reasoning/textDelta", "rawResponseItem/completed", "turn/diff/updated",
}

// A hearing is a transport that listens for one message of one thread.
type hearing struct {
	transport
	thread, clientID string
	// stirred has a token if there is news of the thread.
	stirred chan struct{}
	turn    atomic.Pointer[string]
	// unloaded is whether the thread has been unloaded since this was last cleared.
	unloaded atomic.Pointer[time.Time]
}

func newHearing(t transport, thread, clientID string) *hearing {
	return &hearing{transport: t, thread: thread, clientID: clientID, stirred: make(chan struct{}, 1)}
}

// echo returns the turn that the message was heard in, or "".
func (h *hearing) echo() string { return orZero(h.turn.Load()) }

func (h *hearing) read() ([]byte, error) {
	message, err := h.transport.read()
	if err != nil {
		return nil, err
	}
	switch method := gjson.GetBytes(message, "method").Str; method {
	case "item/started", "item/completed":
		got := gjson.GetManyBytes(message, "params.item.type", "params.item.clientId", "params.turnId")
		if got[0].Str == "userMessage" && got[1].Str == h.clientID {
			h.turn.Store(&got[2].Str)
			stir(h.stirred)
		}
	case "turn/completed", "thread/status/changed", "thread/closed", "thread/archived":
		if gjson.GetBytes(message, "params.threadId").Str == h.thread {
			if method == "thread/closed" || method == "thread/archived" || gjson.GetBytes(message, "params.status.type").Str == notLoaded {
				h.unloaded.CompareAndSwap(nil, new(emittedAt(message)))
			}
			stir(h.stirred)
		}
	}
	return message, nil
}
