package kimimap

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// Recall takes an envelope that an earlier run stored of the session's own thread,
// so that history shows which of its turns have been undone since. It must be given
// them in order, and before anything else.
func (m *Mapper) Recall(e *envelope.Envelope) {
	a := m.agent(Main)
	m.account.add(e)
	if e.Kind == envelope.TurnStarted {
		a.turns = append(a.turns, &turn{agent: a, name: e.TurnID})
		a.stale = true
	}
	for _, t := range slices.Backward(a.turns) {
		if t.name == e.TurnID {
			t.recall(e)
			return
		}
	}
}

// recall takes a stored envelope of the turn. One that was seen whole is settled: a running
// server's history can have the next turn's steps in it as well.
func (t *turn) recall(e *envelope.Envelope) {
	t.doubtful = t.doubtful || e.Recovered || e.Partial || e.Note == envelope.NoteUsageUnreported
	if e.Kind == envelope.TurnEnded || e.Kind == envelope.TurnReverted {
		t.ended = true
		t.stands = e.Kind == envelope.TurnEnded && stands(e)
		t.settled = e.EndReason == envelope.Completed && !t.doubtful
	}
}

// stands reports whether Kimi has the turn that e ends. Of a lost one, that is known
// only if history told of the loss: the server may have died before it wrote it down.
func stands(e *envelope.Envelope) bool { return e.EndReason != envelope.Lost || e.Recovered }

// History takes all of an agent's history, and continues its stream from there.
// Sub-agents that it is the first to name become stale.
func (m *Mapper) History(agentID string, p *Page) {
	a := m.agent(agentID)
	if a == nil {
		return
	}
	m.now = time.Time{}
	m.recovered = true
	for _, listed := range p.Agents {
		known := m.agents[listed.AgentID] != nil
		if other := m.agent(listed.AgentID); other != nil && other.id != Main {
			other.stale = other.stale || !known
			if listed.ParentAgentID != "" {
				other.parent = m.threadOf(listed.ParentAgentID)
			}
		}
	}
	a.spent = nil
	a.merge(&p.Meta)
	a.replace(p)
	if a.id == Main {
		a.announce()
	}
	a.stale = false
	a.placed = p.Seq != nil
	if a.placed {
		a.seq = *p.Seq
	}
}

// replace makes the page's turns the agent's. It records those that it does not
// have in full, and that the turns which are gone were taken back.
func (a *agent) replace(p *Page) {
	now, recovered, old := a.now, a.recovered, a.timeline
	p.Items = rejoin(unhook(slices.DeleteFunc(p.Items, func(it item) bool { return it.State == stateQueued })))
	dropStrays(p.Items)
	before := map[string]*turn{}
	for _, t := range old.turns {
		before[t.name] = t
	}
	var names timeline
	standing := map[string]bool{}
	for i := range p.Items {
		if p.Items[i].Kind == kindTurn {
			standing[names.name(&p.Items[i])] = true
		}
	}
	for _, t := range old.turns {
		switch {
		case standing[t.name]:
		case !t.ended:
			a.recovered = false // history has nothing of it
			t.end(&item{}, envelope.Lost)
			a.recovered = recovered
		case t.stands && a.id == Main:
			t.leave(p)
		}
	}

	a.timeline = timeline{}
	a.recovered = true
	for _, attachment := range p.Attachments {
		a.attach(attachment)
	}
	asked, inherited := placeInteractions(p), olderThan(p.Items, a.session.Created)
	for i := range p.Items {
		it := &p.Items[i]
		if it.Kind != kindTurn {
			a.mark(it)
			continue
		}
		a.loseRunning()
		name := a.name(it)
		was := before[name]
		if was != nil && was.settled {
			a.place(was, it)
			a.takeScheduledPrompt(it.Prompt) // so that the job's next firing has the next number
			continue
		}
		t := &turn{agent: a, name: name, promptID: it.TriggerPromptID, inherited: i < inherited}
		a.place(t, it)
		t.recover(it, asked, was)
	}
	a.now = now
	a.recovered = recovered
	a.attachments = nil
}

// leave records why history no longer has an ended turn: it was undone, or the server was
// killed before it wrote the turn down.
func (t *turn) leave(p *Page) {
	if p.Undone == nil || p.Undone(anchorOf(t.name)) {
		t.agent.emit(t.name, envelope.TurnReverted, keys.Turn(t.name, envelope.TurnReverted))
		return
	}
	t.agent.note(t.name, noteForgotten, "", "Kimi's server stopped before it had saved this turn, so the model no longer knows of it.")
}

// olderThan returns how many items there are up to the last turn from before a time.
// Kimi does not say which sessions are forks, but a fork's copied turns keep their times.
func olderThan(items []item, created time.Time) int {
	for i, it := range slices.Backward(items) {
		if at := cmp.Or(it.EndedAt, it.StartedAt); it.Kind == kindTurn && it.State != stateRunning && !at.IsZero() && at.Before(created) {
			return i + 1
		}
	}
	return 0
}

// recover records a turn from history. What was known of it before, if anything, is was.
func (t *turn) recover(it *item, asked map[*frame][]*interaction, was *turn) {
	a, running := t.agent, it.State == stateRunning
	t.start(it)
	for i, frames := range untangle(it.Steps) {
		w, last := &it.Steps[i], i == len(it.Steps)-1
		s := t.next(w.StepID)
		a.at(w.StartedAt)
		s.update(w)
		s.whole = s.whole || !running || w.Usage != nil || !w.StartedAt.IsZero()
		if len(a.spent) != 1 || w.StartedAt.IsZero() {
			s.model = "" // history names none, and the present one may have come later
		}
		if last && w.Usage == nil && w.EndedAt.IsZero() && it.EndedAt.IsZero() {
			s.state = stateRunning // what Kimi reads back from its files is always "completed"
		}
		for _, f := range frames {
			s.upsert(f, asked[f]...)
		}
		a.at(w.EndedAt)
		if s.ended() {
			s.close(false)
		}
	}
	if was != nil && was.step != nil {
		was.step.giveUp(t.step)
	}
	switch {
	case running:
		t.joined = t.joined || was != nil && was.joined
		if s := t.step; s != nil { // the next delta may be long in coming
			a.recovered = false
			for _, p := range s.parts {
				if p.text.Len() > 0 {
					s.preview(p)
				}
			}
			a.recovered = true
		}
	case it.State == stateCompleted && it.EndedAt.IsZero() && !t.concluded():
		if was != nil && was.step != nil && (t.step == nil || was.responses > t.responses || was.responses == t.responses && t.step.bytes == 0) {
			was.step.close(true) // what streamed, and Kimi never wrote down
		}
		t.end(it, envelope.Lost)
	default:
		t.end(it, endings[it.State])
	}
}

// concluded reports whether the model had the last word.
func (t *turn) concluded() bool {
	return t.step != nil && t.step.usage != nil && !slices.ContainsFunc(t.step.parts, func(p *part) bool { return p.Kind == kindTool })
}

// placeInteractions finds each request's call. Where ids repeat, that is the last
// one up to the position that its turn had.
func placeInteractions(p *Page) map[*frame][]*interaction {
	type call struct {
		frame *frame
		turn  int64
	}
	calls := map[string][]call{}
	for _, it := range p.Items {
		for _, s := range it.Steps {
			for i, f := range s.Frames {
				if f.Kind == kindTool {
					calls[f.ToolCallID] = append(calls[f.ToolCallID], call{&s.Frames[i], it.Ordinal})
				}
			}
		}
	}
	asked := map[*frame][]*interaction{}
	for i, request := range p.Interactions {
		var found *frame
		position := gjson.GetBytes(request.Request, "turnId").Int()
		for _, c := range calls[request.ToolCallID] {
			if found == nil || c.turn <= position {
				found = c.frame
			}
		}
		asked[found] = append(asked[found], &p.Interactions[i])
	}
	return asked
}
