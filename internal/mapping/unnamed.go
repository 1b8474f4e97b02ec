package mapping

import (
	"cmp"
	"slices"
	"strings"

	"github.com/steno/steno/envelope"
)

// unnamedTypes gives the type of each item that legacy history may have without its
// id, by the note of its envelope, or else the kind.
var unnamedTypes = map[string]string{
	string(envelope.UserMessage):       "userMessage",
	string(envelope.AssistantText):     "agentMessage",
	string(envelope.AssistantThinking): "reasoning",
	string(envelope.Plan):              "plan",
	string(envelope.NoteHookPrompt):    "hookPrompt",
	string(envelope.NoteCompaction):    "contextCompaction",
	string(envelope.NoteReviewStarted): "enteredReviewMode",
	string(envelope.NoteReviewEnded):   "exitedReviewMode",
}

// markRecovered marks the open items that e, which has lost its id, is the outcome of.
// Closing one then adds nothing, since no key would show that to be a repeat.
func (th *thread) markRecovered(e *envelope.Envelope) {
	kind := unnamedTypes[cmp.Or(string(e.Note), string(e.Kind))]
	for _, it := range th.items {
		if it.kind == kind && it.turn.id == e.TurnID && it.began <= e.Time.UnixMilli() && strings.HasPrefix(e.Text, it.streamed().Text) {
			it.recovered = true
		}
	}
}

// retract takes back an item's envelopes from those that follow the first n of m.out.
func (m *Mapper) retract(it *item, n int) {
	kept := slices.DeleteFunc(m.out[n:], func(e envelope.Envelope) bool { return e.ItemID == it.id })
	m.out = m.out[:n+len(kept)]
}
