package codex

import (
	"strings"
	"time"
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

// IsNumberedItem reports whether Codex made the item id up, in listing or migrating a
// legacy thread. Such an id is not the one that the item had live.
func IsNumberedItem(id string) bool { return isNumbered(id, "item-") }

// IsNumberedTurn reports whether Codex made the turn id up, in listing or migrating a
// thread from before turns had ids.
func IsNumberedTurn(id string) bool { return isNumbered(id, "rollout-") }

func isNumbered(id, prefix string) bool {
	digits, ok := strings.CutPrefix(id, prefix)
	return ok && digits != "" && strings.Trim(digits, "0123456789") == ""
}

// DatedTurn returns steno's id for a turn that has none: its start, which no migration
// changes. [keys.NthTurn] tells apart the turns of one millisecond.
func DatedTurn(start time.Time) string { return "turn-" + start.UTC().Format("20060102T150405.000") }

// ReasonLoneReview is details.reason on the bill of a review whose asker's file was not
// found, so that its turn is not known.
const ReasonLoneReview = "review"

// isCountedTurn reports whether the first release of steno may have stored a turn without
// an id under this one: its own count of the turns, or the migration's.
func isCountedTurn(id string) bool { return isNumbered(id, "turn-") || IsNumberedTurn(id) }
