package heal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver/internal/rpc"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/mapper"
	"github.com/steno/steno/rollout"
	"github.com/steno/steno/usage"
)

// Resumes has the ids of the thread/resume requests that await their response. The
// zero value is ready, and safe for concurrent use.
type Resumes struct {
	mu  sync.Mutex
	ids map[any]bool
}

// Sent is to be shown each of the client's messages.
func (r *Resumes) Sent(message []byte) {
	if rpc.Method(message) != "thread/resume" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ids == nil {
		r.ids = map[any]bool{}
	}
	if id := gjson.GetBytes(message, "id"); id.Type == gjson.Number || id.Type == gjson.String {
		r.ids[id.Value()] = true
	}
}

// Answered reports whether a message from Codex is the response to one of them.
func (r *Resumes) Answered(message []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.ids) == 0 || rpc.Method(message) != "" { // Codex numbers its own requests
		return false
	}
	id := gjson.GetBytes(message, "id")
	if id.Type == gjson.JSON || !r.ids[id.Value()] {
		return false
	}
	delete(r.ids, id.Value())
	return true
}

// Resumed appends the history of the thread that a response to thread/resume,
// which arrived at the given time, has resumed. Call it before the recorder is shown
// the response, at which it gives up as lost what history could still complete.
//
// The error is the recorder's. A rollout that cannot be read is told to onUnread.
func Resumed(ctx context.Context, rec *steno.Recorder, response []byte, arrived time.Time, onUnread func(error)) error {
	thread := gjson.Get(jsontext.String(response), "result.thread")
	if !rec.HasHistory() || !thread.Exists() {
		return nil
	}
	id, active := thread.Get("id").Str, thread.Get("status.type").Str == "active"
	history, err := RolloutBefore(ctx, strings.Clone(thread.Get("path").Str), id, !active, arrived)
	if err != nil {
		onUnread(fmt.Errorf("thread %s is resumed without checking its transcript against its rollout: %w", id, err))
		return ResumedUnread(ctx, rec, response)
	}
	return Append(ctx, rec, history)
}

// ResumedUnread accounts for the past of a thread that was never recorded, and is resumed
// without its rollout. For one that was, the recorder bills and notes the gap by itself.
func ResumedUnread(ctx context.Context, rec *steno.Recorder, response []byte) error {
	result := gjson.GetBytes(response, "result")
	if !rec.HasHistory() || !HasPast(result.Get("thread")) {
		return nil
	}
	if err := rec.Flush(ctx); err != nil {
		return err
	}
	for _, err := range rec.History(ctx, result.Get("thread.id").Str, 0) {
		if errors.Is(err, steno.ErrDamaged) {
			return nil // the recorder names it, and goes on
		}
		return err // nil for a thread that was recorded
	}
	return rec.Append(ctx, UnreadPast([]byte(result.Raw), "")...)
}

// HasPast reports whether Codex describes a thread that has had a turn, or whose parent has.
func HasPast(thread gjson.Result) bool {
	return thread.Get("preview").Str != "" || thread.Get("turns.0").Exists() || hasParent(thread)
}

func hasParent(thread gjson.Result) bool {
	return thread.Get("forkedFromId").Str != "" || thread.Get("parentThreadId").Str != ""
}

// UnreadPast stands in for the rollout of the thread in a resume's result, up to a turn
// if that is known. It has a gap note, and a start from which the next total is billed.
func UnreadPast(result []byte, lastTurn string) []envelope.Envelope {
	const text = "What this thread did while it was not being recorded is missing, as its session file could not be read."
	thread := gjson.GetBytes(result, "thread")
	m := mapper.New(&mapper.Options{NoEphemeral: true})
	past, _ := m.Called("thread/resume", nil, result) // the recorder reports a bad one
	if len(past) == 0 {
		return nil
	}
	start := &past[0]
	start.Recovered = true
	if !hasParent(thread) { // else its total begins with one that is not known
		detail := start.Detail()
		detail.Total = &usage.Tokens{}
		start.SetDetail(detail)
	}
	at := time.Now()
	if updated := thread.Get("updatedAt").Int(); updated > 0 && lastTurn == "" {
		at = time.Unix(updated, 0) // a rollout closes only the gaps from before its last row
	}
	gap := Gap(start.ThreadID, text+lastTurn, text, at)
	gap.Recovered = !thread.Get("ephemeral").Bool() // an import can close it
	return append(past[:1], gap)
}

// RolloutBefore returns all that a rollout has of a thread, or nothing: a part would
// pass for the whole. It leaves out turns that started after the given time, which
// are still to be seen live and must not be taken for lost.
func RolloutBefore(ctx context.Context, path, threadID string, finished bool, until time.Time) (history []envelope.Envelope, _ error) {
	if path == "" {
		return nil, errors.New("the response names none")
	} else if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file", path)
	}
	until = until.Truncate(time.Millisecond) // as a rollout's times are
	for e, err := range rollout.ReadFile(path, &rollout.Options{Finished: finished}) {
		switch {
		case err != nil:
			return nil, err
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case e.ThreadID != threadID:
		case e.Kind == envelope.TurnStarted && !e.Time.Before(until):
			return history, nil
		default:
			history = append(history, e)
		}
	}
	if len(history) == 0 {
		return nil, fmt.Errorf("%s has nothing of the thread", path)
	}
	return history, nil
}
