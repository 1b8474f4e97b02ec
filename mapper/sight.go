package mapper

import (
	"cmp"
	"slices"
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/usage"
)

// loseSight says that th may go on unseen: its connection has dropped, or has
// unsubscribed from it. What is open stays open, with a hole in it.
func (m *Mapper) loseSight(th *thread) {
	for _, it := range th.items {
		it.holed = true
		it.paused = true
	}
	if t := th.running; t != nil {
		t.responded = false
		t.owed = false
		t.compacting = false
		t.outage = true
	}
	if m.opts.Deduplicated {
		th.announced = false
		th.pastKnown = false
		th.totalUnconfirmed = true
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

func (m *Mapper) unsubscribed(p *fact.InThread, _ *struct{}) {
	if th := m.threads[p.ThreadID]; th != nil {
		m.loseSight(th)
	}
}

// NeedsStored reports whether the thread may have a past that only a stored transcript
// knows. A recorder then tells [Mapper.Apply] where that left the thread.
func (m *Mapper) NeedsStored(threadID string) bool {
	th := m.threads[threadID]
	return th != nil && !th.pastKnown
}

func (m *Mapper) stored(f *fact.Stored) {
	if th := m.threads[f.ThreadID]; th != nil {
		th.pastKnown = true
		th.Model = cmp.Or(th.Model, f.Model)
		th.previousModel = cmp.Or(th.previousModel, f.Model)
		th.assumeTotal(f.Total)
	}
}

func (m *Mapper) recovered(e *envelope.Envelope) {
	switch th := m.threads[e.ThreadID]; {
	case th == nil:
	case e.Kind == envelope.TokenUsage && !th.pastKnown:
		th.assumeTotal(e.Detail().Total)
	case keys.IsUnnamed(e.ItemID) && !e.Partial:
		th.markRecovered(e)
	}
}

// assumeTotal takes a thread's total from another source, if that has one. What Codex
// has said since the thread came into sight takes precedence.
func (th *thread) assumeTotal(total *usage.Tokens) {
	_, known := th.meter.Baseline()
	if total != nil && (!known || th.totalUnconfirmed) {
		th.meter.SetBaseline(*total)
		th.totalUnconfirmed = true
	}
}

// unfinishedTypes gives the type of each item whose text is not final at its start, by
// the note of its envelope, or else the kind. The others are known by their text.
var unfinishedTypes = map[string]string{
	string(envelope.AssistantText):     "agentMessage",
	string(envelope.AssistantThinking): "reasoning",
	string(envelope.Plan):              "plan",
	string(envelope.NoteCompaction):    "contextCompaction",
}

// markRecovered marks the open item that e, which has lost its id, is the outcome of.
// Closing it then adds nothing, since neither key nor text would show that to be a repeat.
func (th *thread) markRecovered(e *envelope.Envelope) {
	kind := unfinishedTypes[cmp.Or(string(e.Note), string(e.Kind))]
	for _, it := range slices.Backward(th.items) {
		if it.kind == kind && it.turn.id == e.TurnID && it.began <= e.Time.UnixMilli() && strings.HasPrefix(e.Text, it.streamed().Text) {
			it.recovered = true
			return
		}
	}
}
