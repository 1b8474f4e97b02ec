package mapper

import (
	"slices"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/keys"
)

type rollback struct {
	fact.InThread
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
	fact.InThread
	BeforeTurnID string `json:"beforeTurnId"`
}

func (m *Mapper) revertAccepted(p *revert, _ *struct{}) {
	th := m.thread(p.ThreadID)
	if th == nil {
		return
	}
	th.reverts++
	th.rewind()
	standing := th.standing()
	if first := slices.Index(standing, th.turns[p.BeforeTurnID]); first >= 0 {
		m.revert(th, standing[first:], true)
		return
	}
	// The turn is from before the input began, and so older than all that are known.
	m.revert(th, append([]*turn{th.turn(p.BeforeTurnID)}, standing...), false)
}

// threadReverted is all that an observer sees of a revert.
func (m *Mapper) threadReverted(p *fact.InThread) {
	th := m.thread(p.ThreadID)
	switch {
	case th == nil:
	case th.reverts > 0 || slices.ContainsFunc(m.calls.values, func(c call) bool { return c.method == "thread/revert" }):
		th.reverts--
	default:
		th.rewind()
		m.revert(th, nil, false)
	}
}

func (m *Mapper) turnsReverted(f *fact.TurnsReverted) {
	th := m.thread(f.ThreadID)
	if f.Rewound {
		th.rewind()
	}
	for _, id := range f.TurnIDs {
		m.revert(th, []*turn{th.turn(id)}, true)
	}
}

// rewind forgets the thread's total, which Codex sets back at a revert without a word.
func (th *thread) rewind() {
	th.meter.BaselineOnNext()
	th.pastKnown = true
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
