package transcript

import "github.com/steno/steno/envelope"

// addItem folds in a canonical envelope of an item. If e supersedes another,
// superseded is that one's item.
func (t *Thread) addItem(e *envelope.Envelope, superseded *Item) (item *Item, vanished []*Item) {
	id := idOf(e)
	draft := t.drafts[id]
	if draft != nil {
		delete(t.drafts, id)
		delete(draft.turn.live, id)
	}

	if item = superseded; item == nil {
		item = t.otherHalf(id, e)
	}
	switch {
	case item == nil:
		if item = draft; item == nil {
			item = new(Item)
		}
		t.open(id, item, e)
	case draft != nil:
		vanished = []*Item{draft}
	}
	if e.Kind == envelope.ToolResult {
		item.Result = new(owned(e))
		delete(item.turn.live, id)
	} else {
		item.Envelope = owned(e)
	}
	return item, vanished
}

// otherHalf returns the call that e answers, or the result that e is the
// recovered call of, or nil.
func (t *Thread) otherHalf(id itemID, e *envelope.Envelope) *Item {
	if waiting := t.calls[id]; e.Kind == envelope.ToolResult && len(waiting) > 0 {
		t.calls[id] = waiting[1:]
		if len(waiting) == 1 {
			delete(t.calls, id)
		}
		return waiting[0]
	}
	if item := t.orphans[id]; e.Kind == envelope.ToolCall && e.Recovered && item != nil {
		delete(t.orphans, id)
		item.orphan = false
		return item
	}
	return nil
}

// open gives item, whose first canonical envelope is e, its place.
func (t *Thread) open(id itemID, item *Item, e *envelope.Envelope) {
	item.turn = t.listedTurn(e)
	item.turn.items = append(item.turn.items, item)
	switch e.Kind {
	case envelope.ToolCall:
		t.calls[id] = append(t.calls[id], item)
		if item.Result != nil {
			item.turn.live[id] = item
		}
	case envelope.ToolResult:
		item.Envelope = callOf(e)
		item.orphan = true
		t.orphans[id] = item
	default:
	}
}

func (t *Thread) addEphemeral(e *envelope.Envelope) Change {
	id := idOf(e)
	item := t.drafts[id]
	switch e.Kind {
	case envelope.AssistantText, envelope.AssistantThinking, envelope.Plan:
	case envelope.ToolCall, envelope.ToolResult:
		if waiting := t.calls[id]; len(waiting) > 0 {
			if item = waiting[0]; e.Kind == envelope.ToolCall {
				return Change{Skipped: true}
			}
		}
	default:
		return Change{Skipped: true}
	}
	if item == nil {
		item = &Item{turn: t.turn(e), Envelope: callOf(e)}
	}
	if item.turn.Reverted || item.turn.over() && !item.command() {
		return Change{Skipped: true}
	}

	if item.turn.live[id] == nil {
		t.arrivals++
		item.arrival = t.arrivals
		item.turn.live[id] = item
	}
	if e.Kind == envelope.ToolResult {
		item.Result = new(owned(e))
	} else {
		item.Envelope = owned(e)
	}
	if item.Envelope.Ephemeral {
		t.drafts[id] = item
	}
	return Change{Turn: item.turn, Item: item}
}

// sweep drops what is still streaming in a turn that ended or was reverted, and
// returns the items that vanish with it.
func (t *Thread) sweep(turn *Turn) (vanished []*Item) {
	for _, item := range byArrival(turn.live) {
		if item.command() && !turn.Reverted {
			continue
		}
		id := idOf(&item.Envelope)
		delete(turn.live, id)
		if item.Envelope.Ephemeral {
			delete(t.drafts, id)
			vanished = append(vanished, item)
		} else {
			item.Result = nil
		}
	}
	return vanished
}
