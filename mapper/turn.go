package mapper

import (
	"cmp"
	"maps"
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/jsontext/lenient"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/usage"
)

// recentTurns is how many of a thread's last turns remember their finished items,
// to tell a late completion or a repeat from news.
const recentTurns = 2

type turn struct {
	id       string
	started  bool
	end      envelope.EndReason
	wasLost  bool // it has had a provisional end
	reverted bool

	items     map[string]*item
	keys      keys.Counter
	forgotten bool // both have been freed

	review   bool
	aliased  bool // the review's turn/started, under another id, has come
	prompted bool
	rerouted string
	// tier is fixed by the turn's prompt: a change while it runs is for the next turn.
	tier string
	delivery
	billing
}

// turn returns the state of the turn id, without starting it. No id means the
// running turn.
func (th *thread) turn(id string) *turn {
	if r := th.running; r != nil && (id == r.id || id == "") {
		return r
	}
	t := th.turns[id]
	if t == nil {
		t = &turn{id: strings.Clone(id)}
		th.turns[t.id] = t
		th.order = append(th.order, t)
	}
	return t
}

// locate returns the thread and turn that p names, or nils. A turn whose start
// was missed is started.
func (m *Mapper) locate(p fact.InTurn) (*thread, *turn) {
	th := m.thread(p.ThreadID)
	if th == nil {
		return nil, nil
	}
	t := th.turn(p.TurnID)
	m.startTurn(th, t)
	return th, t
}

// startTurn makes t the running turn, unless it is over. A lost turn that shows
// signs of life, with none after it, runs again.
func (m *Mapper) startTurn(th *thread, t *turn) {
	revived := t.end == envelope.Lost && th.running == nil && t == th.order[len(th.order)-1]
	if t.started && !revived {
		return
	}
	if th.running != nil {
		m.endTurn(th, th.running, envelope.Lost)
	}
	t.started = true
	t.end = ""
	th.running = t
	th.meter.StartTurn()
	if t.exact {
		th.meter.Response(usage.Tokens{})
	}
	if revived {
		return
	}
	t.tier = th.nextTier
	t.unechoed = th.nextPrompts
	th.nextTier = ""
	th.nextPrompts = nil
	m.emit(th, t.id, envelope.TurnStarted, keys.Turn(t.id, envelope.TurnStarted))
	if n := len(th.order) - recentTurns; n > 0 {
		th.order[n-1].forget()
	}
}

// forget frees what an old turn needs no more.
func (t *turn) forget() {
	if t.end == "" {
		return
	}
	maps.DeleteFunc(t.items, func(_ string, it *item) bool { return it.finished })
	if len(t.items) == 0 {
		t.items = nil
		t.keys = nil
		t.forgotten = true
	}
}

// errorDetail returns an error's code and status.
func errorDetail(e *fact.Error) envelope.Detail {
	detail := envelope.Detail{ErrorCode: e.Info.Name()}
	for code, cause := range e.Info.Members() {
		var http struct {
			Status *int64 `json:"httpStatusCode"`
		}
		lenient.Decode(cause, &http)
		detail = envelope.Detail{ErrorCode: code, HTTPStatus: http.Status}
	}
	return detail
}

func errorText(e *fact.Error) string {
	if e.Details == "" || e.Details == e.Message {
		return e.Message
	}
	return e.Message + "\n" + e.Details
}

func (m *Mapper) turnStarted(p *fact.TurnStarted) {
	th := m.thread(p.ThreadID)
	if th == nil {
		return
	}
	if r := th.running; r != nil && r.review && !r.aliased {
		r.aliased = true
		th.turns[p.Turn.ID] = r
		m.shapes = shapes{} // one may have named another turn by this id
		return
	}
	m.startTurn(th, th.turn(p.Turn.ID))
}

func (m *Mapper) turnEnded(p *fact.TurnEnded) {
	th := m.thread(p.ThreadID)
	if th == nil {
		return
	}
	t := th.turn(p.Turn.ID)
	if t.end != "" && t.end != envelope.Lost {
		return
	}
	m.startTurn(th, t)
	reason := envelope.EndReason(p.Turn.Status)
	if reason != envelope.Completed && reason != envelope.Interrupted && reason != envelope.Failed {
		// Nothing says that it succeeded.
		m.count(&m.drift.Fields, "field", "turn/completed.turn.status")
		reason = envelope.Failed
		p.Turn.Error = cmp.Or(p.Turn.Error, &fact.Error{Message: "The turn ended with the unknown status \"" + p.Turn.Status + "\"."})
	}
	e := m.endTurn(th, t, reason)
	var detail envelope.Detail
	if p.Turn.Error != nil {
		e.Text = errorText(p.Turn.Error)
		detail = errorDetail(p.Turn.Error)
	}
	detail.DurationMs = p.Turn.DurationMs
	e.SetDetail(detail)
}

// endTurn ends the running turn, or gives a lost one its real end. It returns
// nil for a turn that is lost a second time.
func (m *Mapper) endTurn(th *thread, t *turn, reason envelope.EndReason) *envelope.Envelope {
	lostAgain := t.wasLost && reason == envelope.Lost
	if t == th.running {
		m.closeItems(th, func(it *item) bool { return it.turn == t && it.rule.role != command })
		m.noteWithheld(th, t)
		if !lostAgain {
			m.noteUnbilledWork(th, t, reason)
		}
		th.meter.EndTurn()
		th.running = nil
		th.previousModel = th.Model
	}
	t.end = reason
	if lostAgain {
		return nil
	}
	e := m.emit(th, t.id, envelope.TurnEnded, keys.Turn(t.id, envelope.TurnEnded))
	e.EndReason = reason
	e.Recovered = t.wasLost
	t.wasLost = reason == envelope.Lost
	return e
}

func (m *Mapper) planUpdated(p *fact.PlanUpdated) {
	th, t := m.locate(p.InTurn)
	if th == nil {
		return
	}
	t.toolCalled()
	text := envelope.Checklist(p.Explanation, p.Steps)
	e := m.emit(th, t.id, envelope.Plan, m.eventKey(th, t, string(envelope.Plan), text))
	e.Text = text
	e.Keep(envelope.MemberText)
	e.SetDetail(envelope.Detail{Steps: p.Steps})
}

// joinLines joins the parts that are not empty.
func joinLines(parts []string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "\n")
}
