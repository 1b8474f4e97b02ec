package history

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/jsontext/lenient"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/mapper"
)

type object = map[string]any

// A turn is one entry of thread/turns/list.
type turn struct {
	fact.Turn
	StartedAt   int64 `json:"startedAt"`
	CompletedAt int64 `json:"completedAt"`
	// Items is filled in only for a legacy thread.
	Items []lenient.Raw `json:"items"`
}

// ended reports whether Codex saw the turn's end. It calls a turn that crashed
// interrupted too, and gives it no time.
func (t *turn) ended() bool {
	return t.Status != "inProgress" && (t.Status != "interrupted" || t.CompletedAt != 0)
}

// An entry is one of thread/items/list. Codex 0.147 gives it no times.
type entry struct {
	TurnID        string      `json:"turnId"`
	Item          lenient.Raw `json:"item"`
	StartedAtMs   int64       `json:"startedAtMs"`
	CompletedAtMs int64       `json:"completedAtMs"`
}

func (e *entry) itemType() string { return e.Item.Get("type").Name() }

// list pages through method until it has no more or take returns false.
func list[T any](ctx context.Context, call Call, method string, params object, take func(T) bool) error {
	for seen := map[string]bool{}; ; {
		var page struct {
			Data       []json.RawMessage
			NextCursor string
		}
		if err := call(ctx, method, params, &page); err != nil {
			return err
		}
		for _, data := range page.Data {
			var v T
			lenient.Decode(lenient.Raw(data), &v)
			if !take(v) {
				return nil
			}
		}
		switch {
		case page.NextCursor == "":
			return nil
		case seen[page.NextCursor]:
			return fmt.Errorf("%s: the pages go in a circle", method)
		}
		params["cursor"] = page.NextCursor
		seen[page.NextCursor] = true
	}
}

// turns lists the thread's own turns from q.From on, oldest first.
func (q *Query) turns(ctx context.Context, call Call) (turns []turn, err error) {
	params := object{"threadId": q.Thread.ID, "sortDirection": "desc", "limit": 50, "itemsView": "notLoaded"}
	if !q.Thread.Paginated() {
		params["itemsView"] = "full"
	}
	err = list(ctx, call, "thread/turns/list", params, func(t turn) bool {
		if !q.Thread.inherited(t.ID) {
			turns = append(turns, t)
		}
		return t.ID != q.From
	})
	slices.Reverse(turns)
	return turns, err
}

// items returns, oldest first, the items of turns and perhaps some more.
func (q *Query) items(ctx context.Context, call Call, turns []turn) (entries []entry, err error) {
	if !q.Thread.Paginated() {
		for _, t := range turns {
			for _, item := range t.Items {
				entries = append(entries, entry{TurnID: t.ID, Item: item})
			}
		}
		return entries, nil
	}
	all := len(turns) == 0 || turns[0].ID != q.From
	err = list(ctx, call, "thread/items/list", object{"threadId": q.Thread.ID, "sortDirection": "desc", "limit": 100}, func(e entry) bool {
		entries = append(entries, e)
		// Other items can end in a later turn, so only a prompt shows that q.From is passed.
		return all || e.TurnID >= q.From || e.itemType() != "userMessage"
	})
	slices.Reverse(entries)
	return entries, err
}

// foldReviews makes one turn of each review, as it is live. Codex lists the reviewer's
// work as a turn of its own that never ends, and the review itself only once it has.
func foldReviews(turns []turn, entries []entry) []turn {
	place := func(id string) int { return slices.IndexFunc(turns, func(t turn) bool { return t.ID == id }) }
	reviews := map[string]string{} // by the id of the reviewer's turn
	var awaited string             // the review whose reviewer has yet to show
	claim := func(id string) {
		if awaited == "" || id <= awaited {
			return
		}
		switch i := place(id); {
		case i < 0:
			reviews[id] = awaited
		case turns[i].ended():
		case place(awaited) < 0:
			reviews[id] = awaited
			turns[i].ID = awaited
		default:
			reviews[id] = awaited
			turns = slices.Delete(turns, i, i+1)
		}
		awaited = ""
	}
	for i := range entries {
		e := &entries[i]
		switch e.itemType() {
		case "enteredReviewMode":
			awaited = e.TurnID
		case "exitedReviewMode":
			awaited = ""
		default:
			claim(e.TurnID)
			e.TurnID = cmp.Or(reviews[e.TurnID], e.TurnID)
		}
	}
	if len(turns) > 0 {
		claim(turns[len(turns)-1].ID)
	}
	return turns
}

// paged returns the turns and items that the server lists, mapped as they would
// have been live. The lists have no bills.
func (q *Query) paged(ctx context.Context, call Call) ([]envelope.Envelope, error) {
	turns, err := q.turns(ctx, call)
	if err != nil {
		return nil, err
	}
	entries, err := q.items(ctx, call, turns)
	if err != nil {
		return nil, err
	}
	turns = foldReviews(turns, entries)
	items := map[string][]entry{}
	for _, e := range entries {
		items[e.TurnID] = append(items[e.TurnID], e)
	}
	return q.mapTurns(turns, items), nil
}

func (q *Query) mapTurns(turns []turn, items map[string][]entry) (all []envelope.Envelope) {
	m := mapper.New(&mapper.Options{NoEphemeral: true, ReuseSlice: true})
	thread := fact.InThread{ThreadID: q.Thread.ID}
	var clock int64 // in ms; it never runs backwards, so that what has no time keeps its place
	for _, t := range turns {
		clock = max(clock, t.StartedAt*1000)
		all = append(all, m.Apply(time.UnixMilli(clock), &fact.TurnStarted{InThread: thread, Turn: t.Turn})...)
		for _, e := range items[t.ID] {
			if e.Item.Get("status").Name() != "inProgress" {
				clock = max(clock, e.StartedAtMs)
				ended := &fact.ItemEnded{InTurn: fact.InTurn{ThreadID: q.Thread.ID, TurnID: t.ID}, Item: fact.Item{JSON: e.Item}}
				all = append(all, m.Apply(time.UnixMilli(cmp.Or(e.CompletedAtMs, clock)), ended)...)
			}
		}
		if t.ended() {
			clock = max(clock, t.CompletedAt*1000+999)
			all = append(all, m.Apply(time.UnixMilli(clock), &fact.TurnEnded{InThread: thread, Turn: t.Turn})...)
		}
	}
	if q.Finished {
		all = append(all, m.End()...)
	}
	all = slices.DeleteFunc(all, func(e envelope.Envelope) bool {
		return e.Kind == envelope.SessionStarted || e.Note == envelope.NoteUsageUnreported
	})
	unname(all)
	return all
}

// unname replaces the ids that Codex makes up for the items of legacy and migrated threads.
func unname(all []envelope.Envelope) {
	type like struct{ turn, kind, text string }
	count := map[like]int{}
	for i := range all {
		if e := &all[i]; codex.IsNumberedItem(e.ItemID) && e.ToolCallID == "" {
			sort := like{e.TurnID, string(e.Kind), keys.Words(e.Text)}
			e.ItemID = keys.Unnamed(e.Kind, e.Text, count[sort])
			e.Key = keys.Item(e.TurnID, e.ItemID, e.Kind)
			count[sort]++
		}
	}
}
