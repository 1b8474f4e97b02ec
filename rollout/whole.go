package rollout

import (
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// markWhole tells a recorder that it has had all of the thread up to the last row, so
// that it can close the gaps that an earlier reading or an outage left.
func (th *thread) markWhole() {
	if th.lacking || th.noted || th.now.IsZero() {
		return
	}
	th.rd.emit(envelope.Envelope{
		Kind: envelope.SystemNote, ThreadID: th.id, Key: keys.Whole, Time: th.now, Recovered: true,
		Note: envelope.NoteGapClosed, Text: "The history is whole up to here.",
	})
}
