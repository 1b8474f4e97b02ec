// Package stall holds a store, and only the store, to a stall timeout. It is for
// a command that can have no timeout of its own, because it prints to a reader
// that may rest as long as it likes.
package stall

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// Guard returns s with calls that fail with [steno.ErrStalled] once they have made
// no progress for limit. Watch may still wait for as long as it likes. If s is
// guarded already, limit takes the place of its own. A [store.Relay] stays one.
func Guard(s store.Store, limit time.Duration) Store {
	switch g := s.(type) {
	case *guard:
		s = g.Store
	case relayGuard:
		s = g.Store
	}
	if relay, ok := s.(store.Relay); ok {
		return relayGuard{&guard{s, limit}, relay}
	}
	return &guard{s, limit}
}

type relayGuard struct {
	*guard
	store.Relay
}

type guard struct {
	store.Store
	limit time.Duration
}

func (g *guard) Write(ctx context.Context, batch []envelope.Envelope) error {
	return g.call(ctx, func(ctx context.Context) error { return g.Store.Write(ctx, batch) })
}

// Delete may need longer than the limit to erase a long thread. It goes on from where
// it was for as long as the store answers that the thread is gone.
func (g *guard) Delete(ctx context.Context, threadID string) error {
	for resumed := false; ; resumed = true {
		err := g.call(ctx, func(ctx context.Context) error { return g.Store.Delete(ctx, threadID) })
		if resumed && errors.Is(err, store.ErrNotFound) {
			return nil
		}
		if !errors.Is(err, store.ErrNotErased) || !errors.Is(err, steno.ErrStalled) {
			return err
		}
		if _, answer := g.Thread(ctx, threadID); !errors.Is(answer, store.ErrNotFound) {
			return err
		}
	}
}

func (g *guard) Thread(ctx context.Context, threadID string) (t store.Thread, err error) {
	err = g.call(ctx, func(ctx context.Context) (err error) {
		t, err = g.Store.Thread(ctx, threadID)
		return err
	})
	return t, err
}

func (g *guard) History(ctx context.Context, threadID string, from int64) iter.Seq2[envelope.Envelope, error] {
	return each(ctx, g, func(ctx context.Context) iter.Seq2[envelope.Envelope, error] {
		return g.Store.History(ctx, threadID, from)
	})
}

func (g *guard) List(ctx context.Context, q store.Query) iter.Seq2[store.Thread, error] {
	return each(ctx, g, func(ctx context.Context) iter.Seq2[store.Thread, error] { return g.Store.List(ctx, q) })
}

func (g *guard) call(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, g.limit, steno.ErrStalled)
	defer cancel()
	return g.explain(ctx, do(ctx))
}

// each times the wait for each value, but not what the reader does with it.
func each[T any](ctx context.Context, g *guard, read func(context.Context) iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		timer := time.AfterFunc(g.limit, func() { cancel(steno.ErrStalled) })
		defer timer.Stop()
		for value, err := range read(ctx) {
			timer.Stop()
			if !yield(value, g.explain(ctx, err)) {
				return
			}
			timer.Reset(g.limit)
		}
	}
}

func (g *guard) explain(ctx context.Context, err error) error {
	if err != nil && errors.Is(context.Cause(ctx), steno.ErrStalled) {
		return stalled{fmt.Errorf("stalled: the store did not answer for %v: %w", g.limit, err)}
	}
	return err
}

// stalled is a [steno.ErrStalled] without its words, which are about a recorder.
type stalled struct{ error }

func (e stalled) Unwrap() []error { return []error{steno.ErrStalled, e.error} }
