package jetstream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

// Rewrite implements [store.Pruner]. One run takes the place of all of the thread's, so it
// holds the thread in memory. Those before it are then overwritten on the servers' disks.
func (s *Store) Rewrite(ctx context.Context, threadID string, edit store.Edit) (changed int, err error) {
	s.heads.take(threadID)
	var head run
	for err = errFenced; errors.Is(err, errFenced); {
		head, err = s.last(ctx, s.runsOf(threadID))
		if err != nil {
			return 0, err
		}
		if !head.exists() {
			return 0, backend.NotFound(threadID)
		}
		changed, err = s.rewrite(ctx, &head, edit)
	}
	if err != nil || head.Base == 0 {
		return changed, err
	}
	// Without a change, this completes a Rewrite that was killed.
	first, err := s.next(ctx, s.runsOf(threadID), head.Base+1)
	if err != nil || !first.Rewrites {
		return changed, err
	}
	return changed, s.erase(ctx, &first)
}

// rewrite stores the run that follows head, if there is need of one, and makes it the head.
func (s *Store) rewrite(ctx context.Context, head *run, edit store.Edit) (changed int, err error) {
	id := head.Thread.ID
	r := run{Prev: head.at, Base: head.at, Rewrites: true, Removed: head.Removed}
	for line, err := range s.read(ctx, id, head, 0) {
		if err != nil {
			return 0, err
		}
		e, edited, err := backend.Edit(line, id, r.Thread.NextSeq, edit.Change)
		if err != nil {
			return 0, err
		}
		if edited != nil {
			line = edited
			changed++
		}
		r.Thread.Add(e)
		r.body = append(append(r.body, line...), '\n')
	}
	if changed == 0 && !edit.Removes {
		return 0, nil
	}
	if edit.Removes {
		r.Removed = time.Now().UTC()
	}
	r.compress()
	if err := s.fit(ctx, &r); err != nil {
		return 0, err
	}
	if err := s.commit(ctx, id, &r); err != nil {
		return 0, fmt.Errorf("rewriting thread %s in stream %s: %w", id, s.name, err)
	}
	*head = r
	return changed, nil
}
