package jetstream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

// Delete implements [store.Store]. One message replaces all the thread's runs, so
// that no reader finds half a thread. It stays, with the id alone: watchers see it,
// and it fences those who were writing.
func (s *Store) Delete(ctx context.Context, threadID string) error {
	s.heads.take(threadID)
	s.relay.forget(threadID)
	for found := false; ; found = true {
		head, err := s.last(ctx, s.runsOf(threadID))
		if err != nil {
			return err
		}
		if head.exists() {
			head, found = run{Thread: store.Thread{ID: threadID}, Prev: head.at}, true
			err = s.commit(ctx, threadID, &head, nats.Header{natsjs.MsgRollup: {natsjs.MsgRollupSubject}})
			if errors.Is(err, errFenced) {
				continue
			}
		}
		// Parts after the tombstone may belong to a thread that has begun anew. Those
		// before it go even if the tombstone is old, which completes a Delete that was killed.
		if err == nil && head.at != 0 {
			err = s.retry(ctx, func(ctx context.Context) error {
				return s.stream.Purge(ctx, natsjs.WithPurgeSubject(s.partsOf(threadID, "*", "*")), natsjs.WithPurgeSequence(head.at))
			})
		}
		if err != nil {
			return fmt.Errorf("deleting thread %s from stream %s: %w", threadID, s.name, err)
		}
		if !found {
			return backend.NotFound(threadID)
		}
		return nil
	}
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
