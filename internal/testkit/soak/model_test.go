package soak

import (
	"net/http"
	"strings"
	"sync"
	"time"

	st "github.com/steno/steno/stenotest"
	"github.com/steno/steno/usage"
)

// A model thinks, runs a command and answers. Unlike a [st.Model] it keeps no
// requests, which would be most of the heap.
type model struct {
	mu       sync.Mutex
	requests int64
	billed   usage.Tokens
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	st.Respond(m.reply).ServeHTTP(w, r)
}

func (m *model) reply(r st.Request) st.Reply {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests++
	bill := st.Bill{Input: 1000 + m.requests%977, Cached: m.requests % 500, Output: 50 + m.requests%13, Reasoning: 7}
	m.billed = m.billed.Add(usage.Tokens{
		Input: bill.Input, Cached: bill.Cached, Output: bill.Output, Reasoning: bill.Reasoning, Total: bill.Input + bill.Output,
	})
	if len(r.Results) == 0 {
		return st.Reply{st.Think("A count will do.").Deltas(4), st.Run("seq 500"), bill}
	}
	return st.Reply{st.Say(strings.Repeat("It counts to 500. ", 200)).Deltas(40).Pace(2 * time.Millisecond), bill}
}

func (m *model) total() usage.Tokens {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.billed
}
