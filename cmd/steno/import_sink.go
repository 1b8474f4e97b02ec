package main

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/steno/steno/cmd/steno/internal/stall"
	"github.com/steno/steno/envelope"
)

// An importSink is the store as an import's recorder sees it. Ctrl-Z waits until the
// store is idle: a process that stopped in a write would keep SQLite's lock from all
// others, and take its own pause for a stall.
type importSink struct {
	store stall.Store
	busy  sync.RWMutex // shared by the calls in progress
}

func (s *importSink) open(ctx context.Context, where *storeFlag) error {
	s.busy.RLock()
	defer s.busy.RUnlock()
	opened, err := where.create(ctx)
	if err != nil {
		return err
	}
	s.store = stall.Guard(opened, storeStall)
	return nil
}

func (s *importSink) Write(ctx context.Context, batch []envelope.Envelope) error {
	s.busy.RLock()
	defer s.busy.RUnlock()
	return s.store.Write(ctx, batch)
}

func (s *importSink) History(ctx context.Context, threadID string, from int64) iter.Seq2[envelope.Envelope, error] {
	return func(yield func(envelope.Envelope, error) bool) {
		s.busy.RLock()
		defer s.busy.RUnlock()
		s.store.History(ctx, threadID, from)(yield)
	}
}

func (s *importSink) Removed(ctx context.Context, threadID string) (time.Time, error) {
	s.busy.RLock()
	defer s.busy.RUnlock()
	return s.store.Removed(ctx, threadID)
}

// use runs any other call of the store.
func (s *importSink) use(call func(stall.Store) error) error {
	s.busy.RLock()
	defer s.busy.RUnlock()
	return call(s.store)
}
