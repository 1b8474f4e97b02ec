package kimitest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// A Model is a scripted, streaming chat-completions server on loopback. It is
// safe for concurrent use, so that tests can share one by using different cues.
type Model struct {
	// URL is the provider's base URL.
	URL string

	mu      sync.Mutex
	scripts []*script
	heard   []string
	calls   int
}

type script struct {
	cue     string
	replies []Reply
}

// NewModel starts a model, which stops when the test ends.
func NewModel(t testing.TB) *Model {
	m := &Model{}
	server := httptest.NewServer(http.HandlerFunc(m.serve))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	m.URL = server.URL + "/v1"
	return m
}

// On adds a script. A request takes the next reply of the script whose cue is in
// its most recent user message with a cue. If there is none, the answer is "ok".
func (m *Model) On(cue string, replies ...Reply) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.scripts = append(m.scripts, &script{cue, replies})
}

// Heard returns the most times that text was in the user messages of one request.
func (m *Model) Heard(text string) (times int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, said := range m.heard {
		times = max(times, strings.Count(said, text))
	}
	return times
}

func (m *Model) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || r.URL.Path != "/v1/chat/completions" {
		http.NotFound(w, r)
		return
	}
	var said []string
	for _, content := range gjson.GetBytes(body, `messages.#(role=="user")#.content`).Array() {
		if !content.IsArray() {
			said = append(said, content.Str)
		}
		for _, text := range content.Get("#.text").Array() {
			said = append(said, text.Str)
		}
	}
	reply, call := m.next(said)
	reply.stream(r.Context(), w, call)
}

// next returns the reply to a request, and the request's number.
func (m *Model) next(said []string) (reply Reply, call int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.heard = append(m.heard, strings.Join(said, "\n"))
	m.calls++
	reply = Reply{Text: []string{"ok"}, Usage: Usage{Input: 10, Output: 1}}
	for _, message := range slices.Backward(said) {
		for _, s := range m.scripts {
			if !strings.Contains(message, s.cue) {
				continue
			}
			if len(s.replies) > 0 {
				reply = s.replies[0]
				s.replies = s.replies[1:]
			}
			return reply, m.calls
		}
	}
	return reply, m.calls
}
