package watch

import (
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// A sink is the store, with [Options.Busy] held during each call.
type sink struct {
	store store.Store
	busy  *sync.RWMutex
}

func (s *sink) use(call func() error) error {
	s.busy.RLock()
	defer s.busy.RUnlock()
	return call()
}

func (s *sink) Write(ctx context.Context, batch []envelope.Envelope) error {
	return s.use(func() error { return s.store.Write(ctx, batch) })
}

func (s *sink) History(ctx context.Context, threadID string, from int64) iter.Seq2[envelope.Envelope, error] {
	return func(yield func(envelope.Envelope, error) bool) {
		s.busy.RLock()
		defer s.busy.RUnlock()
		s.store.History(ctx, threadID, from)(yield)
	}
}

func (s *sink) Removed(ctx context.Context, threadID string) (time.Time, error) {
	s.busy.RLock()
	defer s.busy.RUnlock()
	return s.removed(ctx, threadID)
}

func (s *sink) removed(ctx context.Context, threadID string) (time.Time, error) {
	if log, ok := s.store.(store.RemovalLog); ok {
		return log.Removed(ctx, threadID)
	}
	return time.Time{}, nil
}

func (s *sink) restore(ctx context.Context, threadID string) error {
	log, ok := s.store.(store.RemovalLog)
	if !ok {
		return nil
	}
	return s.use(func() error { return log.Restore(ctx, threadID) })
}

// lease has those of the threads that are running count as recorded until a time.
func (s *sink) lease(ctx context.Context, threadIDs []string, until time.Time) error {
	leaser, ok := s.store.(store.Leaser)
	if !ok {
		return nil
	}
	return s.use(func() error {
		for _, id := range threadIDs {
			t, err := s.store.Thread(ctx, id)
			if err == nil && t.Running() {
				err = leaser.Lease(ctx, []string{id}, until)
			}
			if err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrDamaged) {
				return err
			}
		}
		return nil
	})
}

func (s *sink) setBookmarks(ctx context.Context, owner string, marks map[string][]byte) error {
	bookmarker, ok := s.store.(store.Bookmarker)
	if !ok || len(marks) == 0 {
		return nil
	}
	return s.use(func() error { return bookmarker.SetBookmarks(ctx, owner, marks) })
}
