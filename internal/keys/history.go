package keys

import (
	"strings"

	"github.com/steno/steno/envelope"
)

// ReasonEarlierFile is details.reason on the gap note of history that lacks its
// thread's beginning. A transcript that has the beginning does without the note.
const ReasonEarlierFile = "earlier_file"

const scriptPrefix = "script-"

// Script returns the item id for a script that the model ran, in history that has
// lost the commands that it was made of.
func Script(callID string) string { return scriptPrefix + callID }

// IsScript reports whether the item id is from [Script].
func IsScript(item string) bool { return strings.HasPrefix(item, scriptPrefix) }

// InScript reports whether Codex gave the item id to a call that a script made.
func InScript(item string) bool { return strings.HasPrefix(item, "exec-") }

// IsUUID reports whether id has the shape of those that Codex makes up itself.
func IsUUID(id string) bool {
	return len(id) == 36 && id[8] == '-' && id[13] == '-' && id[18] == '-' && id[23] == '-'
}

// ReasonReviewCommands is the reason of a gap note that says that the commands of a
// legacy review, which are in the reviewer's own file, were not read.
const ReasonReviewCommands = "review_commands"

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
