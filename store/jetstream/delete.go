package jetstream

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

// Delete implements [store.Store].
func (s *Store) Delete(ctx context.Context, threadID string) error {
	err := s.Discard(ctx, threadID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if err := s.Erase(ctx); err != nil {
		return fmt.Errorf("thread %s is %w: %w", threadID, store.ErrNotErased, err)
	}
	return err
}

// Erase implements [store.Pruner], for this machine's catalog and search index. Those of
// another machine forget at their next use.
func (s *Store) Erase(ctx context.Context) error {
	if err := s.catalog.UseIfMade(ctx, func(db *sql.DB) error { return s.catchUp(ctx, db) }); err != nil {
		return err
	}
	return s.index.Forget(ctx)
}

// Discard implements [store.Pruner]. One message ends the thread, so that no reader
// finds half of it. That tombstone stays, with the id alone: watchers see it, and it
// fences those who were writing. All before it is then overwritten on the servers' disks.
func (s *Store) Discard(ctx context.Context, threadID string) error {
	s.heads.take(threadID)
	s.relay.forget(threadID)
	for found := false; ; found = true {
		head, err := s.last(ctx, s.runsOf(threadID))
		if err != nil {
			return err
		}
		if head.exists() {
			head = run{Thread: store.Thread{ID: threadID}, Prev: head.at}
			found = true
			err = s.commit(ctx, threadID, &head)
			if errors.Is(err, errFenced) {
				continue
			}
			if err != nil {
				return fmt.Errorf("deleting thread %s from stream %s: %w", threadID, s.name, err)
			}
		}
		// With an old tombstone, this completes a Delete that was killed.
		if err := s.erase(ctx, &head); err != nil {
			return err
		}
		if !found {
			return backend.NotFound(threadID)
		}
		return nil
	}
}

// erase overwrites a thread's messages before its tombstone, or the run that rewrites it.
// A rollup or a purge would leave their text in the server's files. It does nothing with the zero run.
func (s *Store) erase(ctx context.Context, first *run) error {
	id := first.Thread.ID
	for _, subject := range []string{s.runsOf(id), s.partsOf(id, "*", "*")} {
		if err := s.eraseBefore(ctx, subject, first); err != nil {
			return fmt.Errorf("thread %s is %w: stream %s: %w", id, store.ErrNotErased, s.name, err)
		}
	}
	return nil
}

// eraseBefore goes from the newest message to the oldest, so that a reader who misses
// one also finds its head gone, and knows a deletion from damage.
func (s *Store) eraseBefore(ctx context.Context, subject string, first *run) error {
	end := first.at
	var doomed []uint64
	for at := uint64(1); at < end; {
		msg, err := s.get(ctx, func(ctx context.Context) (*natsjs.RawStreamMsg, error) {
			return s.stream.GetMsg(ctx, at, natsjs.WithGetMsgSubject(subject))
		})
		if err != nil {
			return err
		}
		if msg == nil || msg.Sequence >= end {
			break
		}
		if msg.Subject != first.Parts {
			doomed = append(doomed, msg.Sequence)
		}
		at = msg.Sequence + 1
	}
	for _, at := range slices.Backward(doomed) {
		err := s.retry(ctx, func(ctx context.Context) error {
			err := s.stream.SecureDeleteMsg(ctx, at)
			if !errors.Is(err, natsjs.ErrMsgDeleteUnsuccessful) {
				return err
			}
			// Another process, or an attempt whose answer was lost, may have erased it.
			_, lookup := s.stream.GetMsg(ctx, at)
			if errors.Is(lookup, natsjs.ErrMsgNotFound) {
				return nil
			}
			return cmp.Or(lookup, err)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Removed implements [store.RemovalLog].
func (s *Store) Removed(ctx context.Context, threadID string) (time.Time, error) {
	head, err := s.last(ctx, s.runsOf(threadID))
	if err != nil || head.Removed.IsZero() {
		return time.Time{}, err
	}
	lifted, err := s.timeOf(ctx, s.restoredOf(threadID))
	if err != nil || lifted.Equal(head.Removed) {
		return time.Time{}, err
	}
	return head.Removed, nil
}

// Restore implements [store.RemovalLog]. It stores the time of the removal that it
// lifts, so that a later one stands.
func (s *Store) Restore(ctx context.Context, threadID string) error {
	removed, err := s.Removed(ctx, threadID)
	if err != nil || removed.IsZero() {
		return err
	}
	return s.setTime(ctx, s.restoredOf(threadID), removed)
}

func (s *Store) restoredOf(threadID string) string { return s.subject("restored", key(threadID)) }
