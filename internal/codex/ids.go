package codex

import "strings"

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
