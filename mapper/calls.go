package mapper

import (
	"slices"
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/jsontext/lenient"
	"github.com/steno/steno/internal/keys"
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
	th.settings = settings{model: r.Model, provider: r.Provider, cwd: r.Cwd, tier: statedTier(r.Tier)}.or(th.settings)
	th.effort = r.Effort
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

type rollback struct {
	inThread
	NumTurns int64 `json:"numTurns"`
}

// rolledBack takes back the turns after the last one that the response still has.
func (m *Mapper) rolledBack(p *rollback, r *threadStarted) {
	th := m.thread(p.ThreadID)
	if th == nil {
		return
	}
	standing := th.standing()
	first := len(standing) - int(min(max(p.NumTurns, 0), int64(len(standing))))
	if n := len(r.Thread.Turns); n > 0 {
		if last := slices.Index(standing, th.turns[r.Thread.Turns[n-1].ID]); last >= 0 {
			first = last + 1
		}
	}
	m.revert(th, standing[first:], int64(len(standing)-first) >= p.NumTurns)
}

type revert struct {
	inThread
	BeforeTurnID string `json:"beforeTurnId"`
}

func (m *Mapper) revertAccepted(p *revert, _ *struct{}) {
	th := m.thread(p.ThreadID)
	if th == nil {
		return
	}
	th.reverts++
	th.meter.BaselineOnNext() // Codex rewinds the total without a word
	th.settled = true
	standing := th.standing()
	if first := slices.Index(standing, th.turns[p.BeforeTurnID]); first >= 0 {
		m.revert(th, standing[first:], true)
		return
	}
	// The turn is from before the input began, and so older than all that are known.
	m.revert(th, append([]*turn{th.turn(p.BeforeTurnID)}, standing...), false)
}

// threadReverted is all that an observer sees of a revert.
func (m *Mapper) threadReverted(p *inThread) {
	th := m.thread(p.ThreadID)
	switch {
	case th == nil:
	case th.reverts > 0 || slices.ContainsFunc(m.calls.values, func(c call) bool { return c.method == "thread/revert" }):
		th.reverts--
	default:
		th.meter.BaselineOnNext()
		th.settled = true
		m.revert(th, nil, false)
	}
}

func (th *thread) standing() []*turn {
	return slices.DeleteFunc(slices.Clone(th.order), func(t *turn) bool { return t.reverted })
}

func (m *Mapper) revert(th *thread, turns []*turn, all bool) {
	for _, t := range turns {
		if !t.reverted {
			t.reverted = true
			m.emit(th, t.id, envelope.TurnReverted, keys.Turn(t.id, envelope.TurnReverted))
		}
	}
	if !all {
		m.note(th, nil, envelope.NoteReverted, "Turns were taken back, and this recording cannot name them all.")
	}
}
