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
	// The whole item's text begins with length bytes that have the identity text.
	length int
	text   identity
	// after is the earliest that the whole item may be dated, where no text tells.
	after time.Time
}

func sortOf(e *envelope.Envelope) identity {
	return identify([...]string{e.TurnID, string(e.Kind), string(e.Note)})
}

func (s stubs) record(e *envelope.Envelope) {
	switch {
	case !e.Partial || e.ToolCallID != "" || keys.IsUnnamed(e.ItemID):
	case e.Note == envelope.NoteCompaction: // its text says that it did not finish
		s[sortOf(e)] = stub{key: e.Key, itemID: e.ItemID, text: identify(""), after: e.Time.Add(-lateness)}
	default:
		s[sortOf(e)] = stub{key: e.Key, itemID: e.ItemID, length: len(e.Text), text: identify(e.Text)}
	}
}

// name returns e under the id and the key of the partial item that it completes, or nil.
func (t *Thread) name(e *envelope.Envelope) *envelope.Envelope {
	if e.Partial || !keys.IsUnnamed(e.ItemID) {
		return nil
	}
	s, ok := t.stubs[sortOf(e)]
	if !ok || t.seen[identify(s.key)] != provisional || e.Time.Before(s.after) || len(e.Text) < s.length || identify(e.Text[:s.length]) != s.text {
		return nil
	}
	named := *e
	named.Key, named.ItemID, named.Recovered = s.key, s.itemID, true
	return &named
}
