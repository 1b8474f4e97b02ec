// Package history asks a running app-server what a thread has done, without
// loading the thread, and returns that as recovered envelopes.
//
// The server's lists have the items as they were sent live. The rollout has the
// bills, the times, the true end of a crashed turn, and a legacy thread's
// commands. Either stands in for the other as far as it can.
package history

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/rollout"
	"github.com/steno/steno/usage"
)

// A Call calls a method of the server.
type Call func(ctx context.Context, method string, params, result any) error

// A Thread is what thread/read says of a thread.
type Thread struct {
	ID, Path, Cwd, Model, Preview  string
	ParentThreadID, ForkedFromID   string
	ModelProvider, ReasoningEffort string
	HistoryMode                    string
	Ephemeral                      bool
	CreatedAt                      int64
	Status                         struct{ Type string }
}

// Paginated reports whether the server lists the thread's items as they were sent live.
func (t *Thread) Paginated() bool { return t.HistoryMode == "paginated" }

func (t *Thread) parent() string { return cmp.Or(t.ParentThreadID, t.ForkedFromID) }

// inherited reports whether a turn is the parent's. Ids are UUIDv7, and sort by time.
func (t *Thread) inherited(turnID string) bool { return t.parent() != "" && turnID < t.ID }

// A Query says how much of a thread's history is wanted.
type Query struct {
	Thread Thread
	// From is the first turn that is wanted. If the thread has no such turn, all are.
	From string
	// Rested says that From and its commands are recorded to their end.
	Rested bool
	// HeardWhole says that the running turn, if it is the first after From, has been
	// heard live from before it could run a command.
	HeardWhole bool
	// Finished says that no turn is running, so that one without an end is lost.
	Finished bool
}

// A History is the answer to a [Query].
type History struct {
	// Envelopes are recovered, and begin with a session_started.
	Envelopes []envelope.Envelope
	// Unbilled is why the bills are missing, or nil if they are not.
	Unbilled error
}

// Read returns a thread's history. It fails if the server gives neither the lists
// nor the rollout, or if ctx has ended.
func Read(ctx context.Context, call Call, q Query) (h History, err error) {
	var paged, filed, whole []envelope.Envelope
	var unpaged error
	if q.Thread.Paginated() {
		paged, unpaged = q.paged(ctx, call)
	}
	// A rollout comes only whole, so it is spared where it has nothing to add.
	if !q.Thread.Paginated() || unpaged != nil || !q.justWoken(paged) {
		filed, whole, h.Unbilled = q.filed(ctx, call)
	}
	if !q.Thread.Paginated() && h.Unbilled != nil {
		paged, unpaged = q.paged(ctx, call)
		paged = q.admitLoss(paged)
	}
	switch {
	case ctx.Err() != nil:
		return History{}, context.Cause(ctx)
	case unpaged != nil && h.Unbilled != nil:
		return History{}, errors.Join(unpaged, h.Unbilled)
	case len(filed) == 0:
		h.Envelopes = append([]envelope.Envelope{q.Thread.session()}, paged...)
	default:
		h.Envelopes = append(q.admitReviews(merge(filed, paged)), whole...)
	}
	for i := range h.Envelopes {
		h.Envelopes[i].Recovered = true
	}
	return h, nil
}

// justWoken reports whether all that is new is the prompt of a running turn.
func (q *Query) justWoken(paged []envelope.Envelope) bool {
	return q.Rested && len(paged) > 0 && paged[0].TurnID == q.From && !slices.ContainsFunc(paged, func(e envelope.Envelope) bool {
		return e.TurnID != q.From && e.Kind != envelope.TurnStarted && e.Kind != envelope.UserMessage
	})
}

// filed returns what the rollout has ahead of its turns, and all from the start of q.From on.
// If that leaves no turn out, whole has the note by which the rollout says that it is whole.
func (q *Query) filed(ctx context.Context, call Call) (all, whole []envelope.Envelope, err error) {
	file, err := q.Thread.rollout(ctx, call)
	if err != nil {
		return nil, nil, err
	}
	cut := false
	for e, err := range rollout.Read(file, &rollout.Options{Finished: q.Finished}) {
		if err != nil {
			return nil, nil, err
		}
		if e.ThreadID != q.Thread.ID { // a reviewer's bill is its asker's
			continue
		}
		if e.Kind == envelope.TurnStarted && e.TurnID == q.From {
			if first := slices.IndexFunc(all, func(e envelope.Envelope) bool { return e.TurnID != "" }); first >= 0 {
				all = slices.Delete(all, first, len(all))
				cut = true
			}
		}
		if e.Note != envelope.NoteGapClosed {
			all = append(all, e)
		} else if !cut {
			whole = append(whole, e)
		}
	}
	return all, whole, nil
}

// merge gives the rollout's items the content of their paged copies, and adds the
// items and turns that only the pages have, as when a file is missing.
func merge(filed, paged []envelope.Envelope) []envelope.Envelope {
	place := make(map[string]int, len(filed))
	turns := map[string]bool{}
	for i, e := range filed {
		place[e.Key] = i
		turns[e.TurnID] = true
	}
	for _, e := range paged {
		i, known := place[e.Key]
		switch {
		case e.ItemID == "" && turns[e.TurnID] || e.Provisional():
		case codex.IsNumberedTurn(e.TurnID), keys.IsUnnamed(e.ItemID) && turns[e.TurnID]:
			// The migration made these from rows that the rollout still has, and reads better.
		case known:
			e.Time = filed[i].Time
			e.Truncated = e.Truncated || filed[i].Truncated
			filed[i] = e
		default:
			filed = append(filed, e)
		}
	}
	return filed
}

// admitLoss adds a note to each turn of a legacy list that may lack its commands.
func (q *Query) admitLoss(paged []envelope.Envelope) (all []envelope.Envelope) {
	const text = "Commands that this turn ran while it was not being recorded are missing: " +
		"Codex's legacy history leaves them out, and the rollout could not be read."
	for _, e := range paged {
		all = append(all, e)
		if e.Kind == envelope.TurnStarted && (!q.Rested || e.TurnID != q.From) {
			e.Kind = envelope.SystemNote
			e.Note = envelope.NoteGap
			e.Text = text
			e.Key = keys.Event(e.TurnID, string(e.Note), text)
			all = append(all, e)
		}
	}
	return all
}

// admitReviews adds a note to each legacy review, unless it is running and was heard from its start.
func (q *Query) admitReviews(filed []envelope.Envelope) (all []envelope.Envelope) {
	if q.Thread.Paginated() {
		return filed
	}
	const text = "Commands that this review ran while it was not being recorded are missing: " +
		"they are in the reviewer's own session file, which only an import reads."
	for i, e := range filed {
		all = append(all, e)
		if e.Note != envelope.NoteReviewStarted {
			continue
		}
		if !q.HeardWhole || slices.ContainsFunc(filed[i:], func(e envelope.Envelope) bool { return e.Kind == envelope.TurnEnded }) {
			e.ItemID = ""
			e.Note = envelope.NoteGap
			e.Text = text
			e.Key = keys.Event(e.TurnID, string(e.Note), text)
			e.SetDetail(envelope.Detail{Reason: codex.ReasonReviewCommands})
			all = append(all, e)
		}
	}
	return all
}

// session stands in for the rollout's session_started.
func (t *Thread) session() envelope.Envelope {
	e := envelope.Envelope{
		Kind: envelope.SessionStarted, ThreadID: t.ID, Key: keys.Session, Time: time.Unix(t.CreatedAt, 0).UTC(),
		RawSessionID: t.ID, Cwd: t.Cwd, Model: t.Model, ParentThreadID: t.parent(),
	}
	d := envelope.Detail{Agent: codex.Name, Fork: t.ParentThreadID == "" && t.ForkedFromID != "", Provider: t.ModelProvider, ReasoningEffort: t.ReasoningEffort}
	if t.ForkedFromID == "" {
		d.Total = &usage.Tokens{}
	}
	e.SetDetail(d)
	return e
}
