package appserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/rollout"
)

// received shows the recorder a message from Codex. Only a child is known to share
// this disk, and so its rollouts.
func (c *Conn) received(message []byte) error {
	if _, local := c.transport.(*process); c.resumes.answered(message) && local {
		if err := healResumed(c.recording, c.rec, message, time.Now(), func(error) {}); err != nil {
			return err
		}
	}
	return c.rec.Received(c.recording, message)
}

// resumes has the ids of the thread/resume requests that await their response. The
// zero value is ready, and safe for concurrent use.
type resumes struct {
	mu  sync.Mutex
	ids map[any]bool
}

// sent is to be shown each of the client's messages.
func (r *resumes) sent(message []byte) {
	if methodOf(message) != "thread/resume" {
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

// answered reports whether a message from Codex is the response to one of them.
func (r *resumes) answered(message []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.ids) == 0 || methodOf(message) != "" { // Codex numbers its own requests
		return false
	}
	id := gjson.GetBytes(message, "id")
	if id.Type == gjson.JSON || !r.ids[id.Value()] {
		return false
	}
	delete(r.ids, id.Value())
	return true
}

// healResumed appends the history of the thread that a response to thread/resume,
// which arrived at the given time, has resumed. Call it before the recorder is shown
// the response, at which it gives up as lost what history could still complete.
//
// The error is the recorder's. A rollout that cannot be read is told to onUnread and
// adds nothing, so that the recorder bills and notes the gap by itself.
func healResumed(ctx context.Context, rec *steno.Recorder, response []byte, arrived time.Time, onUnread func(error)) error {
	thread := gjson.Get(jsontext.String(response), "result.thread")
	if !rec.HasHistory() || !thread.Exists() {
		return nil
	}
	id, active := thread.Get("id").Str, thread.Get("status.type").Str == "active"
	history, err := rolloutBefore(ctx, strings.Clone(thread.Get("path").Str), id, !active, arrived)
	if err != nil {
		onUnread(fmt.Errorf("thread %s is resumed without checking its transcript against its rollout: %w", id, err))
		return nil
	}
	return appendHistory(ctx, rec, history)
}

// appendHistory appends in batches, so that the recorder's buffer stays within its bounds.
func appendHistory(ctx context.Context, rec *steno.Recorder, history []envelope.Envelope) error {
	const batch = 256
	for envelopes := range slices.Chunk(history, batch) {
		if err := rec.Append(ctx, envelopes...); err != nil {
			return err
		}
	}
	return nil
}

// rolloutBefore returns all that a rollout has of a thread, or nothing: a part would
// pass for the whole. It leaves out turns that started after the given time, which
// are still to be seen live and must not be taken for lost.
func rolloutBefore(ctx context.Context, path, threadID string, finished bool, until time.Time) (history []envelope.Envelope, _ error) {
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
