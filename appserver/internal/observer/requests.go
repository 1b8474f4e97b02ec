package observer

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
)

// History has no trace of Codex's requests, such as approvals. An observer has two
// signs of what it missed: a status that says that the thread waits for an answer,
// and a resume, which repeats the requests that are still open.

// A request is one of Codex's, as an observer last heard it.
type request struct {
	thread     string
	connection int
}

// requestID returns a request's id as JSON, and "" for a notification.
func requestID(message []byte) string { return gjson.GetBytes(message, "id").Raw }

// waits reports whether a thread with this status waits for an approval or for input.
func waits(status gjson.Result) bool { return status.Get("activeFlags.0").Exists() }

// trackRequest is shown all traffic that will be recorded. It needs the lock.
func (f *follower) trackRequest(method string, message []byte) {
	if method == "serverRequest/resolved" {
		delete(f.c.requests, gjson.GetBytes(message, "params.requestId").Raw)
	} else if id := requestID(message); id != "" {
		f.asked = true
		f.c.requests[id] = request{f.id, f.c.connections}
	}
}

// waitChanged needs the lock.
func (f *follower) waitChanged(waiting bool) {
	if !waiting {
		f.missedRequest = f.missedRequest || f.waiting && !f.asked
		f.asked = false
	}
	f.waiting = waiting && f.state != live
}

var errMissedRequest = errors.New("a request was answered before the thread was joined")

func (f *follower) noteMissedRequest() {
	f.c.mu.Lock()
	missed := f.missedRequest
	f.c.mu.Unlock()
	if missed && f.noteGap("It asked for an approval or for input, and was answered, before it could be joined.", errMissedRequest) {
		f.c.mu.Lock()
		f.missedRequest = false
		f.c.mu.Unlock()
	}
}

// closeRequests records the end of the requests that an earlier connection heard and
// this one has not. If the thread is waiting, one at least is still to be repeated.
func (f *follower) closeRequests(waiting bool) {
	c := f.c
	c.mu.Lock()
	defer c.mu.Unlock()
	if waiting && !f.asked {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(c.requests)) {
		if r := c.requests[id]; r.thread == f.id && r.connection != c.connections {
			delete(c.requests, id)
			c.check(c.rec.Notified(c.ctx, "serverRequest/resolved", fmt.Appendf(nil, `{"threadId":%q,"requestId":%s}`, f.id, id)))
		}
	}
}
