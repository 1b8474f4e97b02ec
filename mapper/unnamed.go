package mapper

import (
	"cmp"
	"slices"
	"strings"

	"github.com/steno/steno/envelope"
)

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

// retract takes back an item's envelopes from those that follow the first n of m.out.
func (m *Mapper) retract(it *item, n int) {
	kept := slices.DeleteFunc(m.out[n:], func(e envelope.Envelope) bool { return e.ItemID == it.id })
	m.out = m.out[:n+len(kept)]
}
