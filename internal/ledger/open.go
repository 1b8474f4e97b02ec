package ledger

import (
	"slices"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// An opening is a turn without its end, or a call without its result.
type opening struct {
	kind                   envelope.Kind
	key                    string
	turnID, itemID, callID string
	time                   time.Time
	// abandoned is whether it was loaded from the sink, and this process has not seen it live.
	abandoned bool
}

// Followed reports whether a live source of this process has a turn open in t.
func (t *Thread) Followed() bool {
	return t.live && slices.ContainsFunc(t.open, func(o opening) bool { return o.kind == envelope.TurnStarted })
}

func (t *Thread) recordOpening(e entry, loaded bool) {
	ended := -1
	switch e.Kind {
	case envelope.TurnStarted, envelope.ToolCall:
		t.open = append(t.open, opening{e.Kind, e.Key, e.TurnID, e.ItemID, e.ToolCallID, e.Time, loaded})
	case envelope.TurnEnded:
		ended = t.findOpen(envelope.TurnStarted, e.Envelope)
	case envelope.ToolResult:
		ended = t.findOpen(envelope.ToolCall, e.Envelope)
	}
	if ended >= 0 {
		t.open = slices.Delete(t.open, ended, ended+1)
	}
}

// findOpen returns the index of the opening that end would close, or -1.
func (t *Thread) findOpen(kind envelope.Kind, end *envelope.Envelope) int {
	return slices.IndexFunc(t.open, func(o opening) bool {
		return o.kind == kind && o.turnID == end.TurnID && o.callID == end.ToolCallID
	})
}

// adopt notes that a source of this process is following what e opens.
func (t *Thread) adopt(e entry) {
	for i := range t.open {
		if t.open[i].key == e.Key && !e.Recovered {
			t.open[i].abandoned = false
		}
	}
}

// closeAbandoned gives a provisional end to what an earlier process left open: the
// calls first, since they lie within the turns.
func (t *Thread) closeAbandoned(which func(opening) bool) {
	abandoned := slices.DeleteFunc(slices.Clone(t.open), func(o opening) bool { return !o.abandoned || !which(o) })
	for _, o := range abandoned {
		if o.kind == envelope.ToolCall {
			t.add(envelope.Envelope{
				Kind: envelope.ToolResult, ThreadID: t.id, TurnID: o.turnID, Key: keys.ResultOf(o.key),
				ItemID: o.itemID, ToolCallID: o.callID, ToolIsError: true, Partial: true, Empty: envelope.MemberToolResult,
			})
		}
	}
	for _, o := range abandoned {
		if o.kind == envelope.TurnStarted {
			t.add(keys.LostUsage(t.id, o.turnID))
			t.add(envelope.Envelope{
				Kind: envelope.TurnEnded, ThreadID: t.id, TurnID: o.turnID,
				Key: keys.Turn(o.turnID, envelope.TurnEnded), EndReason: envelope.Lost,
			})
		}
	}
}
