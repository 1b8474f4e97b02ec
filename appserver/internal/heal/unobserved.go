package heal

import (
	"slices"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// A Turn is a turn as history has it. Its end is zero while it runs.
type Turn struct {
	ID         string
	Start, End time.Time
}

// WithUnobserved returns history with a note in each turn that missed picks. It asks
// about the turns in their order.
func WithUnobserved(history []envelope.Envelope, missed func(Turn) bool) []envelope.Envelope {
	const text = "This turn was not watched throughout, so approvals or warnings may be missing."
	ends := map[string]time.Time{}
	for _, e := range history {
		if e.Kind == envelope.TurnEnded && !e.Provisional() {
			ends[e.TurnID] = e.Time
		}
	}
	noted := make([]envelope.Envelope, 0, len(history))
	var due []envelope.Envelope // the notes of the turns that have yet to end
	for _, e := range history {
		if e.Kind == envelope.TurnStarted && missed(Turn{e.TurnID, e.Time, ends[e.TurnID]}) {
			due = append(due, envelope.Envelope{
				Kind: envelope.SystemNote, ThreadID: e.ThreadID, TurnID: e.TurnID, Recovered: true,
				Note: envelope.NoteUnobserved, Text: text, Key: keys.Event(e.TurnID, string(envelope.NoteUnobserved), text),
			})
		}
		if i := slices.IndexFunc(due, func(note envelope.Envelope) bool { return note.TurnID == e.TurnID }); i >= 0 {
			due[i].Time = e.Time
			if e.Kind == envelope.TurnEnded {
				noted = append(noted, due[i])
				due = slices.Delete(due, i, i+1)
			}
		}
		noted = append(noted, e)
	}
	return append(noted, due...)
}
