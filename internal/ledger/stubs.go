package ledger

import (
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// stubs has a turn's latest partial item of each sort, tools aside, so that history
// that has the item whole but has lost its id can supersede it.
type stubs map[identity]stub

type stub struct {
	key, itemID string
	closed      time.Time
	// length and text are the size and the identity of its text.
	length int
	text   identity
}

func sortOf(e *envelope.Envelope) identity {
	return identify([...]string{e.TurnID, string(e.Kind), string(e.Note)})
}

func (s stubs) record(e *envelope.Envelope) {
	if e.Partial && e.ToolCallID == "" && !keys.IsUnnamed(e.ItemID) {
		s[sortOf(e)] = stub{e.Key, e.ItemID, e.Time, len(e.Text), identify(e.Text)}
	}
}

// became reports whether e, which is of the stub's sort, is its outcome.
func (s stub) became(e *envelope.Envelope) bool {
	switch {
	case e.Time.Before(s.closed.Add(-lateness)): // an earlier item that was missed
		return false
	case e.Note == envelope.NoteCompaction: // the stub's text says that it did not finish
		return true
	case e.Kind == envelope.UserMessage, e.Kind == envelope.SystemNote: // these do not stream
		return identify(e.Text) == s.text
	}
	return len(e.Text) >= s.length && identify(e.Text[:s.length]) == s.text
}

// name returns e under the id and the key of the partial item that it completes, or nil.
func (t *Thread) name(e *envelope.Envelope) *envelope.Envelope {
	if e.Partial || !keys.IsUnnamed(e.ItemID) {
		return nil
	}
	s, ok := t.stubs[sortOf(e)]
	if !ok || t.seen[identify(s.key)] != provisional || !s.became(e) {
		return nil
	}
	named := *e
	named.Key, named.ItemID, named.Recovered = s.key, s.itemID, true
	return &named
}
