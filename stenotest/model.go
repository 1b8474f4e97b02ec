package stenotest

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// A Model plays scripted replies over the streaming Responses API. It is an
// [http.Handler], which [NewCodex] serves on loopback. It is safe for
// concurrent use.
type Model struct {
	respond func(Request) Reply

	mu       sync.Mutex
	requests []Request
	billed   map[string]Bill
}

// Script returns a model that gives the replies in order, one for each
// request. Codex makes a request when a turn starts, and another after each
// reply that calls a tool. A request past the end of the script fails its turn
// with an error that says so.
func Script(replies ...Reply) *Model {
	return Respond(func(r Request) Reply {
		if r.Index >= len(replies) {
			return Reply{Fail(http.StatusBadRequest,
				fmt.Sprintf("stenotest: the script has no reply for request %d", r.Index+1))}
		}
		return replies[r.Index]
	})
}

// Respond returns a model that answers each request with what f returns. It
// suits sub-agents and threads that run at once, whose requests come in no
// fixed order. Calls of f can overlap.
func Respond(f func(Request) Reply) *Model {
	return &Model{respond: f, billed: map[string]Bill{}}
}

// Requests returns the requests so far, in order of arrival.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Billed returns the sum of the bills so far, by the name of the requested
// model. A reply counts once it has been played to its end.
func (m *Model) Billed() map[string]Bill {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.billed)
}

// ServeHTTP answers a POST to any path that ends in /responses.
func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/responses") {
		writeError(w, http.StatusNotFound, "stenotest: the model serves only POST /responses")
		return
	}
	// The server notices a hang-up only after the body is read to its end.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		writeError(w, http.StatusBadRequest, "stenotest: reading the request: "+err.Error())
		return
	}
	req, err := parseRequest(r.Header, body)
	if err != nil {
		writeError(w, http.StatusBadRequest, "stenotest: "+err.Error())
		return
	}

	m.mu.Lock()
	req.Index = len(m.requests)
	m.requests = append(m.requests, req)
	m.mu.Unlock()

	s := &stream{ctx: r.Context(), w: w}
	for _, step := range m.respond(req) {
		step.play(s)
		if s.over() {
			return
		}
	}
	// Counted first, so that whoever has seen the bill finds it in Billed.
	if s.bill != nil {
		m.mu.Lock()
		m.billed[req.Model] = m.billed[req.Model].plus(*s.bill)
		m.mu.Unlock()
	}
	s.complete()
}
