// Package stall holds a store, and only the store, to a stall timeout. It is for
// a recorder whose own timeout is off because it also prints to a reader that
// may rest as long as it likes.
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

// Guard returns s with a Write and a History that fail with [steno.ErrStalled]
// once they have made no progress for limit.
func Guard(s store.Store, limit time.Duration) store.Store { return &guard{s, limit} }

type guard struct {
	store.Store
	limit time.Duration
}

func (g *guard) Write(ctx context.Context, batch []envelope.Envelope) error {
	ctx, cancel := context.WithTimeoutCause(ctx, g.limit, steno.ErrStalled)
	defer cancel()
	return g.explain(ctx, g.Store.Write(ctx, batch))
}

func (g *guard) History(ctx context.Context, threadID string, from int64) iter.Seq2[envelope.Envelope, error] {
	return func(yield func(envelope.Envelope, error) bool) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		timer := time.AfterFunc(g.limit, func() { cancel(steno.ErrStalled) })
		defer timer.Stop()
		for e, err := range g.Store.History(ctx, threadID, from) {
			timer.Stop()
			if !yield(e, g.explain(ctx, err)) {
				return
			}
			timer.Reset(g.limit)
		}
	}
}

func (g *guard) explain(ctx context.Context, err error) error {
	if err != nil && errors.Is(context.Cause(ctx), steno.ErrStalled) {
		return fmt.Errorf("%w: the store did not answer for %v: %w", steno.ErrStalled, g.limit, err)
	}
	return err
}
