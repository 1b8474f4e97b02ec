package mapper

import (
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex/fact"
)

// note emits a system_note in the turn t, which may be nil.
func (m *Mapper) note(th *thread, t *turn, code envelope.Note, text string) *envelope.Envelope {
	turnID := ""
	if t != nil {
		turnID = t.id
	}
	e := m.emit(th, turnID, envelope.SystemNote, m.eventKey(th, t, string(code), text))
	e.Note = code
	e.Text = text
	return e
}

// itemNote emits an item that is neither speech nor a tool.
func (m *Mapper) itemNote(it *item, code envelope.Note, text string) *envelope.Envelope {
	e := m.emitItem(it, envelope.SystemNote)
	e.Note = code
	e.Text = text
	return e
}

func (m *Mapper) gap(f *fact.Gap) {
	th := m.thread(f.ThreadID)
	m.note(th, th.running, envelope.NoteGap, f.Text).SetDetail(envelope.Detail{Reason: f.Reason})
}

type errorParams struct {
	fact.InTurn
	Error     fact.Error `json:"error"`
	WillRetry bool       `json:"willRetry"`
}

func (m *Mapper) turnError(p *errorParams) {
	th := m.thread(p.ThreadID)
	if th == nil {
		return
	}
	// Codex also reports a refused request this way, under an id that no turn has.
	t := th.turns[p.TurnID]
	if t != nil && t == th.running {
		m.abandon(th, t)
	}
	detail := errorDetail(&p.Error)
	detail.WillRetry = p.WillRetry
	m.note(th, t, envelope.NoteError, errorText(&p.Error)).SetDetail(detail)
}

type warning struct {
	fact.InThread
	Message string `json:"message"`
}

func (m *Mapper) warning(p *warning) {
	if p.ThreadID != "" {
		th := m.thread(p.ThreadID)
		m.note(th, th.running, envelope.NoteWarning, p.Message)
	}
}

type rerouted struct {
	fact.InTurn
	From   string `json:"fromModel"`
	To     string `json:"toModel"`
	Reason string `json:"reason"`
}

func (m *Mapper) rerouted(p *rerouted) {
	th, t := m.locate(p.InTurn)
	if th == nil {
		return
	}
	t.rerouted = p.To
	e := m.note(th, t, envelope.NoteRerouted, "The turn was rerouted from "+p.From+" to "+p.To+".")
	e.Model = p.To
	e.SetDetail(envelope.Detail{Reason: p.Reason})
}

// modelResponded is the only sign of a response without an item, such as one that did
// nothing but update the goal.
func (m *Mapper) modelResponded(p *fact.ModelResponded) {
	if th := m.threads[p.ThreadID]; th != nil && th.running != nil && th.running.id == p.TurnID {
		th.running.responded = true
	}
}

func (m *Mapper) hookPrompt(it *item, p *fact.HookPrompt) {
	lines := []string{"A hook prompted the model:"}
	for _, fragment := range p.Fragments {
		lines = append(lines, fragment.Text)
	}
	m.itemNote(it, envelope.NoteHookPrompt, joinLines(lines))
}

func (m *Mapper) functionCallOutput(it *item, p *fact.FunctionCallOutput) {
	m.itemNote(it, envelope.NoteFunctionOutput, joinLines([]string{"The model was given the output of " + p.Name + ":", p.Output.Text()}))
}

func compactionStarted(_ *Mapper, it *item, _ any) {
	it.turn.compacting = true
	// If the start was missed, so was the bill: the gap is not Codex's.
	it.turn.owed = it.turn.owed || it.opened
}

func (m *Mapper) contextCompaction(it *item, _ *fact.ContextCompaction) {
	it.turn.compacting = false
	if it.partial {
		m.itemNote(it, envelope.NoteCompaction, "Compacting the context began, and did not finish.")
		return
	}
	m.itemNote(it, envelope.NoteCompaction, "The context was compacted.")
	if it.turn.owed {
		m.writeOff(it.thread, it.turn, reasonCompaction)
	}
}

func reviewStarted(_ *Mapper, it *item, _ any) {
	it.turn.review = true
	it.turn.owed = true
}

func (m *Mapper) enteredReview(it *item, p *fact.EnteredReview) {
	m.itemNote(it, envelope.NoteReviewStarted, joinLines([]string{"A review began:", p.Review}))
}

func (m *Mapper) exitedReview(it *item, p *fact.ExitedReview) {
	t := it.turn
	t.review = true
	t.reviewed = true
	t.owed = t.owed || !t.billed && !t.exact // its start may have gone unseen
	m.itemNote(it, envelope.NoteReviewEnded, joinLines([]string{"The review ended:", p.Review}))
}
