package transcript

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/steno/steno/envelope"
)

// A Turn is one prompt and all the work on it.
type Turn struct {
	// ID is "" for a run of items outside any turn.
	ID string
	// Time is when the turn began; zero if unknown.
	Time time.Time
	// Started reports whether its turn_started was seen. A tool call can come
	// before it, or belong to a turn that never has one.
	Started bool
	// End is its turn_ended, with the reason and any error; nil until then.
	End *envelope.Envelope
	// Recovered marks a turn that was first seen in history.
	Recovered bool
	// Reverted marks a turn that was taken back.
	Reverted bool
	// Bill is what the turn took, reverted or not.
	Bill Bill

	items     []*Item          // canonical, in order of arrival
	live      map[itemID]*Item // drafts, and calls with output so far
	seq       int64            // of its first canonical envelope
	forgotten int              // how many of its items an outline has let go of
	listed    bool             // in Thread.turns
	found     bool             // was lost, and its real end turned up
}

// Running reports whether the turn has started and not ended.
func (t *Turn) Running() bool { return t.Started && t.End == nil }

// Items returns the turn's items in order of arrival, with recovered ones placed
// by their time. Those known only from ephemerals come last.
func (t *Turn) Items() []*Item {
	if t.Reverted {
		return nil
	}
	items := t.standing()
	for _, item := range byArrival(t.live) {
		if item.Envelope.Ephemeral {
			items = append(items, item)
		}
	}
	return items
}

// standing returns the canonical items, but for the notes of a loss that has been
// made good.
func (t *Turn) standing() []*Item {
	items := place(t.items, func(item *Item) (time.Time, bool) { return item.Envelope.Time, item.Envelope.Recovered })
	return slices.DeleteFunc(items, func(item *Item) bool {
		return item.hidden || t.found && item.Envelope.Note == envelope.NoteUsageUnreported && item.Envelope.Detail().Reason == string(envelope.Lost)
	})
}

// over reports whether nothing more can stream in t, but for a command's output.
func (t *Turn) over() bool { return t.End != nil && !t.End.Provisional() }

// An Item is a message, a thought, a plan, a note, or a tool call with its result.
type Item struct {
	// Envelope is the item's latest state, which is Ephemeral while it streams.
	// For a result whose call was not seen, it is a tool_call with ids alone.
	Envelope envelope.Envelope
	// Result is a tool call's result, or if Ephemeral its output so far; else nil.
	Result *envelope.Envelope

	turn    *Turn
	arrival int
	orphan  bool
	hidden  bool
}

// An itemID names an item while it is open. A call and its result have the same.
type itemID struct {
	turn, id string
	kind     envelope.Kind
}

func idOf(e *envelope.Envelope) itemID {
	if e.Kind == envelope.ToolCall || e.Kind == envelope.ToolResult {
		return itemID{e.TurnID, cmp.Or(e.ToolCallID, e.ItemID), envelope.ToolCall}
	}
	return itemID{e.TurnID, e.ItemID, e.Kind}
}

// callOf stands in for the call that a result or some output belongs to.
func callOf(result *envelope.Envelope) envelope.Envelope {
	return envelope.Envelope{
		Kind: envelope.ToolCall, Seq: result.Seq, Time: result.Time,
		Ephemeral: result.Ephemeral, Recovered: result.Recovered,
		ThreadID: result.ThreadID, TurnID: result.TurnID, ItemID: result.ItemID,
		ToolCallID: result.ToolCallID, ToolName: result.ToolName,
	}
}

// command reports whether the item may outlive its turn.
func (i *Item) command() bool { return i.Envelope.ToolName == "shell" }

func (i *Item) unanswered() bool {
	return i.Envelope.Kind == envelope.ToolCall && (i.Result == nil || i.Result.Ephemeral)
}

// forget drops a finished item. Of one that the verdict names, it drops the content.
func (i *Item) forget() {
	if i.Envelope.Ephemeral || i.unanswered() || noteFindings[i.Envelope.Note].Code != "" {
		return
	}
	flawed := func(e *envelope.Envelope) bool { return e != nil && (e.Partial || e.Truncated) }
	if !i.orphan && !flawed(&i.Envelope) && !flawed(i.Result) {
		i.turn.drop(i)
		return
	}
	i.Envelope.Text = ""
	i.Envelope.Details = nil
	i.Envelope.Unknown = nil
	if i.Result == nil || !i.Result.Provisional() && !i.Result.Truncated { // else the real result may yet need its call
		i.Envelope.ToolInputJSON = ""
	}
	if r := i.Result; r != nil {
		r.Text = ""
		r.ToolInputJSON = ""
		r.ToolResult = ""
		r.Details = nil
		r.Unknown = nil
	}
}

func (t *Turn) drop(item *Item) {
	for i, other := range slices.Backward(t.items) {
		if other == item {
			t.items = slices.Delete(t.items, i, i+1)
			t.forgotten++
			return
		}
	}
}

func byArrival(items map[itemID]*Item) []*Item {
	return slices.SortedFunc(maps.Values(items), func(a, b *Item) int { return a.arrival - b.arrival })
}

// place returns a copy of arrived in which each recovered element stands before
// the first other one that is later. One with no time stays where it arrived.
func place[T any](arrived []T, when func(T) (at time.Time, recovered bool)) []T {
	var fixed, moving []T
	for _, x := range arrived {
		if at, recovered := when(x); recovered && !at.IsZero() {
			moving = append(moving, x)
		} else {
			fixed = append(fixed, x)
		}
	}
	if len(moving) == 0 {
		return fixed
	}
	compare := func(a, b T) int {
		atA, _ := when(a)
		atB, _ := when(b)
		return atA.Compare(atB)
	}
	slices.SortStableFunc(moving, compare)
	placed := make([]T, 0, len(arrived))
	for _, x := range fixed {
		for len(moving) > 0 && compare(moving[0], x) < 0 {
			placed = append(placed, moving[0])
			moving = moving[1:]
		}
		placed = append(placed, x)
	}
	return append(placed, moving...)
}
