package feed

import (
	"cmp"
	"slices"

	"github.com/steno/steno/envelope"
)

// An openItem is the latest snapshot of an item that has not ended.
type openItem struct {
	snapshot envelope.Envelope
	relayed  bool
}

// addSnapshot publishes and keeps e, which was made when its thread had at
// canonical envelopes, unless it is out of date.
func (t *topic) addSnapshot(e *envelope.Envelope, at int64, relayed bool) error {
	same := func(snapshot *envelope.Envelope) bool { return snapshot.Kind == e.Kind && sameItem(snapshot, e) }
	i := slices.IndexFunc(t.open, func(item openItem) bool { return same(&item.snapshot) })
	growth := e.Size()
	repeat := false
	if i >= 0 {
		// A writer that is teed and relayed is heard twice, and the relay may lag.
		was := &t.open[i]
		if relayed && !was.relayed {
			return nil
		}
		growth -= was.snapshot.Size()
		repeat = was.relayed && !relayed && sameContent(&was.snapshot, e)
	} else if ended, err := t.endedSince(e, at, relayed); ended || err != nil {
		return err
	}
	if !repeat && t.emit(e) != nil {
		return nil // an ephemeral may be dropped
	}
	switch item := (openItem{*e, relayed}); {
	case !t.topics.reserve(t, growth):
		t.closeItems(same)
	case i >= 0:
		t.open[i] = item
	default:
		t.open = append(t.open, item)
	}
	return nil
}

// endedSince reports whether what was published from seq at on ends e's item.
func (t *topic) endedSince(e *envelope.Envelope, at int64, relayed bool) (bool, error) {
	// The tee is never that late; it has only not seen what other writers added.
	if relayed && t.next-at > lookback {
		return true, nil
	}
	for later, err := range span(t.topics.ctx, t.topics.store, t.id, max(at, t.next-lookback, 0), t.next) {
		if err != nil || ends(later, e) {
			return true, err
		}
	}
	return false, nil
}

func (t *topic) closeItems(closed func(snapshot *envelope.Envelope) bool) {
	freed := 0
	t.open = slices.DeleteFunc(t.open, func(item openItem) bool {
		if !closed(&item.snapshot) {
			return false
		}
		freed += item.snapshot.Size()
		return true
	})
	if freed > 0 {
		t.topics.reserve(t, -freed)
	}
}

// ends reports whether the canonical envelope e puts an end to a snapshot.
func ends(e, snapshot *envelope.Envelope) bool {
	switch e.Kind {
	case envelope.TurnReverted:
		return e.TurnID == snapshot.TurnID
	case envelope.TurnEnded: // a command may outlive its turn
		return e.TurnID == snapshot.TurnID && snapshot.Kind != envelope.ToolResult
	case envelope.ToolResult:
		return isTool(snapshot) && sameItem(e, snapshot)
	default:
		return e.Kind == snapshot.Kind && sameItem(e, snapshot)
	}
}

func isTool(e *envelope.Envelope) bool {
	return e.Kind == envelope.ToolCall || e.Kind == envelope.ToolResult
}

func sameItem(a, b *envelope.Envelope) bool {
	return a.TurnID == b.TurnID && cmp.Or(a.ToolCallID, a.ItemID) == cmp.Or(b.ToolCallID, b.ItemID)
}

func sameContent(a, b *envelope.Envelope) bool {
	return a.Text == b.Text && a.ToolResult == b.ToolResult && a.ToolInputJSON == b.ToolInputJSON
}
