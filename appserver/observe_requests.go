package appserver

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
		delete(f.w.requests, gjson.GetBytes(message, "params.requestId").Raw)
	} else if id := requestID(message); id != "" {
		f.asked, f.w.requests[id] = true, request{f.id, f.w.connection}
	}
}

// waitChanged needs the lock.
func (f *follower) waitChanged(waiting bool) {
	if !waiting {
		f.missedRequest, f.asked = f.missedRequest || f.waiting && !f.asked, false
	}
	f.waiting = waiting && f.state != live
}

var errMissedRequest = errors.New("a request was answered before the thread was joined")

func (f *follower) noteMissedRequest() {
	f.w.mu.Lock()
	missed := f.missedRequest
	f.w.mu.Unlock()
	if missed && f.noteGap("It asked for an approval or for input, and was answered, before it could be joined.", errMissedRequest) {
		f.w.mu.Lock()
		f.missedRequest = false
		f.w.mu.Unlock()
	}
}

// closeRequests records the end of the requests that an earlier connection heard and
// this one has not. If the thread is waiting, one at least is still to be repeated.
func (f *follower) closeRequests(waiting bool) {
	w := f.w
	w.mu.Lock()
	defer w.mu.Unlock()
	if waiting && !f.asked {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(w.requests)) {
		if r := w.requests[id]; r.thread == f.id && r.connection != w.connection {
			delete(w.requests, id)
			w.check(w.rec.Notified(w.ctx, "serverRequest/resolved", fmt.Appendf(nil, `{"threadId":%q,"requestId":%s}`, f.id, id)))
		}
	}
}
