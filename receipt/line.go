package receipt

import (
	"strings"
	"time"
	"unicode"
)

// DefaultWait is how long a send waits unless its [Line] says otherwise.
const DefaultWait = 30 * time.Second

// A Line is what to send, and how.
type Line struct {
	// ThreadID is the thread's whole id.
	ThreadID string
	// Text must be valid UTF-8, and not blank.
	Text string
	// From names the sender, visibly to the model. It is a label, and no proof.
	From string
	// Wait bounds the whole send: reaching the server, and waiting for the proof.
	// Zero means [DefaultWait].
	Wait time.Duration
	// MinInterval refuses the line if the thread's last user message is more recent.
	// It is no lock between senders.
	MinInterval time.Duration
}

// Message returns the text that the model is given: "[from NAME] TEXT", or the text
// alone. Whatever the name holds, it stays inside the brackets and on one line.
func (l Line) Message() string {
	if l.From == "" {
		return l.Text
	}
	return "[from " + strings.Map(inLabel, l.From) + "] " + l.Text
}

// inLabel replaces what could end a label, or seem to.
func inLabel(r rune) rune {
	switch {
	case unicode.Is(unicode.Ps, r):
		return '('
	case unicode.Is(unicode.Pe, r):
		return ')'
	case !unicode.IsPrint(r):
		return ' '
	}
	return r
}
