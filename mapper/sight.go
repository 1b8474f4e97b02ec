package mapper

import (
	"cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/usage"
)

// loseSight says that th may go on unseen: its connection has dropped, or has
// unsubscribed from it. What is open stays open, with a hole in it.
func (m *Mapper) loseSight(th *thread) {
	for _, it := range th.items {
		it.holed, it.paused = true, true
	}
	if t := th.running; t != nil {
		t.responded, t.owed, t.compacting = false, false, false
	}
	if m.opts.Deduplicated {
		th.announced, th.settled, th.borrowed = false, false, true
	}
}

// initialize is the first request of every connection.
const initialize = "initialize"

// reconnected starts a new connection to a server that has lived on.
func (m *Mapper) reconnected() {
	m.calls.drain()
	for element := m.open.Front(); element != nil; element = element.Next() {
		m.loseSight(element.Value.(*thread))
	}
}

func (m *Mapper) unsubscribed(p *inThread, _ *struct{}) {
	if th := m.threads[p.ThreadID]; th != nil {
		m.loseSight(th)
	}
}

// Unsettled reports whether the thread may have a past that only a stored
// transcript knows. After [Mapper.Settle] it has not.
func (m *Mapper) Unsettled(threadID string) bool {
	th := m.threads[threadID]
	return th != nil && !th.settled
}

// Settle gives the total and the model, each if known, at which a stored
// transcript left the thread. What Codex has said since takes precedence.
func (m *Mapper) Settle(threadID string, total *usage.Tokens, model string) {
	if th := m.threads[threadID]; th != nil {
		th.settled = true
		th.model, th.previousModel = cmp.Or(th.model, model), cmp.Or(th.previousModel, model)
		th.rebase(total)
	}
}

// Recovered shows the mapper an envelope from history, which the transcript may have already.
func (m *Mapper) Recovered(e *envelope.Envelope) {
	switch th := m.threads[e.ThreadID]; {
	case th == nil:
	case e.Kind == envelope.TokenUsage && !th.settled:
		th.rebase(e.Detail().Total)
	case keys.IsUnnamed(e.ItemID) && !e.Partial:
		th.markRecovered(e)
	}
}

// rebase gives a thread's total as another source has it, if it does. What Codex
// has said since the thread came into sight takes precedence.
func (th *thread) rebase(total *usage.Tokens) {
	if total == nil {
		return
	}
	if _, known := th.meter.Baseline(); !known || th.borrowed {
		th.meter.SetBaseline(*total)
		th.borrowed = true
	}
}
