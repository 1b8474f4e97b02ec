package keys

import (
	"github.com/steno/steno/envelope"
)

// Whole is the key of the gap_closed note with which a source says that it has given a
// thread's whole history, up to the note's time. The note itself is never stored.
const Whole = "whole"

// ReasonRemoved is details.reason on the gap note of a thread that goes on after it
// was deleted.
const ReasonRemoved = "removed"

// LostUsage is the note that goes with a lost turn, the same whoever closes the turn.
func LostUsage(threadID, turnID string) envelope.Envelope {
	e := envelope.Envelope{
		Kind: envelope.SystemNote, ThreadID: threadID, TurnID: turnID, Note: envelope.NoteUsageUnreported,
		Text: "No usage was reported for what the model did before the recording of this turn ended.",
	}
	e.Key = Event(turnID, string(e.Note), e.Text)
	e.SetDetail(envelope.Detail{Reason: string(envelope.Lost)})
	return e
}
