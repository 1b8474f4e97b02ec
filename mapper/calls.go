package mapper

import (
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/jsontext/lenient"
)

// A call is a request of the client's that waits for its response.
type call struct {
	method string
	params lenient.Raw
}

func (m *Mapper) request(id lenient.Raw, method string, params lenient.Raw) {
	if method == initialize {
		m.reconnected()
	}
	c := call{method: strings.Clone(method)}
	if rule, ok := clientRequests[method]; ok {
		c.params = rule.keep(params)
	}
	if m.calls.put(id, c) {
		m.opts.Logger.Warn("too many requests are unanswered; the oldest is forgotten", "limit", maxPending)
	}
}

func (m *Mapper) response(id, result lenient.Raw) {
	c, asked := m.calls.take(id)
	if result == "" {
		return
	}
	if rule, ok := clientRequests[c.method]; ok {
		rule.handle(m, c.method, c.params, result)
	} else if !asked {
		// Only the responses that open a session have both a thread and a model.
		var r session
		lenient.Decode(result, &r)
		if r.Thread.ID != "" && r.Model != "" {
			m.session(&r, r.Thread.hasPast() && r.Thread.ForkedFromID == "")
		}
	}
}

type session struct {
	Thread   threadInfo `json:"thread"`
	Model    string     `json:"model"`
	Cwd      string     `json:"cwd"`
	Provider string     `json:"modelProvider"`
	Effort   string     `json:"reasoningEffort"`
	Tier     *string    `json:"serviceTier"`
}

func (m *Mapper) started(_ *struct{}, r *session) {
	if th := m.describe(&r.Thread); th != nil {
		th.begin()
		m.session(r, false)
	}
}

func (m *Mapper) resumed(_ *struct{}, r *session) { m.session(r, true) }

func (m *Mapper) forked(_ *struct{}, r *session) { m.session(r, false) }

func (m *Mapper) session(r *session, resumed bool) {
	th := m.describe(&r.Thread)
	if th == nil {
		return
	}
	th.Settings = fact.Settings{Model: r.Model, Provider: r.Provider, Cwd: r.Cwd, Tier: statedTier(r.Tier)}.Or(th.Settings)
	th.Effort = r.Effort
	if _, known := th.meter.Baseline(); !known && (resumed || th.fork) {
		th.meter.BaselineOnNext()
	}
	if len(th.order) == 0 {
		for _, past := range r.Thread.Turns {
			th.turn(past.ID) // so that a revert can name it
		}
	}
	running := r.Thread.Status.Type == "active"
	m.announce(th, envelope.Detail{Resumed: resumed, Running: running})
	if n := len(r.Thread.Turns); running && n > 0 {
		if t := th.turns[r.Thread.Turns[n-1].ID]; t != nil && t.started {
			m.startTurn(th, t) // it may have been given up for lost
		}
	}
}

// read learns of a thread without announcing it.
func (m *Mapper) read(_ *struct{}, r *threadStarted) { m.describe(&r.Thread) }
