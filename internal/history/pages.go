package history

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/internal/mapping"
)

type object = map[string]any

// A turn is one entry of thread/turns/list.
type turn struct {
	ID          string          `json:"id"`
	Status      string          `json:"status"`
	Error       json.RawMessage `json:"error"`
	DurationMs  *int64          `json:"durationMs"`
	StartedAt   int64           `json:"startedAt"`
	CompletedAt int64           `json:"completedAt"`
	// Items is filled in only for a legacy thread.
	Items []json.RawMessage `json:"items,omitempty"`
}

// ended reports whether Codex saw the turn's end. It calls a turn that crashed
// interrupted too, and gives it no time.
func (t *turn) ended() bool {
	return t.Status != "inProgress" && (t.Status != "interrupted" || t.CompletedAt != 0)
}

// An entry is one of thread/items/list. Codex 0.147 gives it no times.
type entry struct {
	TurnID                     string
	Item                       json.RawMessage
	StartedAtMs, CompletedAtMs int64
}

// list pages through method until it has no more or take returns false.
func list[T any](ctx context.Context, call Call, method string, params object, take func(T) bool) error {
	for {
		var page struct {
			Data       []T
			NextCursor string
		}
		if err := call(ctx, method, params, &page); err != nil {
			return err
		}
		for _, v := range page.Data {
			if !take(v) {
				return nil
			}
		}
		if page.NextCursor == "" || page.NextCursor == params["cursor"] {
			return nil
		}
		params["cursor"] = page.NextCursor
	}
}

// turns lists the thread's own turns from q.From on, oldest first.
func (q *Query) turns(ctx context.Context, call Call) (turns []turn, err error) {
	params := object{"threadId": q.Thread.ID, "sortDirection": "desc", "limit": 50, "itemsView": "notLoaded"}
	if !q.Thread.paginated() {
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

// items returns the items of turns, by turn.
func (q *Query) items(ctx context.Context, call Call, turns []turn) (map[string][]entry, error) {
	items := map[string][]entry{}
	take := func(e entry) bool {
		items[e.TurnID] = append(items[e.TurnID], e)
		return true
	}
	if q.From == "" && q.Thread.paginated() {
		return items, list(ctx, call, "thread/items/list", object{"threadId": q.Thread.ID, "limit": 100}, take)
	}
	for _, t := range turns {
		if !q.Thread.paginated() {
			for _, item := range t.Items {
				take(entry{TurnID: t.ID, Item: item})
			}
		} else if err := list(ctx, call, "thread/items/list", object{"threadId": q.Thread.ID, "turnId": t.ID, "limit": 100}, take); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// paged returns the turns and items that the server lists, mapped as they would
// have been live. The lists have no bills.
func (q *Query) paged(ctx context.Context, call Call) ([]envelope.Envelope, error) {
	turns, err := q.turns(ctx, call)
	if err != nil {
		return nil, err
	}
	items, err := q.items(ctx, call, turns)
	if err != nil {
		return nil, err
	}
	m := mapping.New(mapping.Options{NoEphemeral: true})
	var at int64 // in ms; it never runs backwards, so that what has no time keeps its place
	notify := func(method string, ms int64, params object) {
		params["threadId"], at = q.Thread.ID, max(at, ms)
		data, marshalErr := json.Marshal(params)
		err = cmp.Or(err, marshalErr, m.Notified(method, data, time.UnixMilli(at)))
	}
	for _, t := range turns {
		t.Items = nil
		notify("turn/started", t.StartedAt*1000, object{"turn": t})
		for _, e := range items[t.ID] {
			if gjson.GetBytes(e.Item, "status").Str != "inProgress" {
				notify("item/completed", e.StartedAtMs, object{"turnId": t.ID, "item": e.Item, "completedAtMs": e.CompletedAtMs})
			}
		}
		if t.ended() {
			notify("turn/completed", t.CompletedAt*1000+999, object{"turn": t})
		}
	}
	if q.Finished {
		m.End()
	}
	all := slices.DeleteFunc(m.Take(), func(e envelope.Envelope) bool {
		return e.Kind == envelope.SessionStarted || e.Note == envelope.NoteUsageUnreported
	})
	if !q.Thread.paginated() {
		unname(all)
	}
	return all, err
}

// unname replaces the ids that legacy history makes up.
func unname(all []envelope.Envelope) {
	type like struct{ turn, kind, text string }
	count := map[like]int{}
	for i := range all {
		if e := &all[i]; strings.HasPrefix(e.ItemID, "item-") && e.ToolCallID == "" {
			sort := like{e.TurnID, string(e.Kind), e.Text}
			e.ItemID = keys.Unnamed(e.Kind, e.Text, count[sort])
			e.Key = keys.Item(e.TurnID, e.ItemID, e.Kind)
			count[sort]++
		}
	}
}
