package stall

import (
	"context"
	"time"

	"github.com/steno/steno/store"
)

// A Store has the optional interfaces that both of steno's back ends have. Where
// the guarded store lacks one, its methods do nothing.
type Store interface {
	store.Store
	store.RemovalLog
	store.Leaser
	store.Counter
	store.Bookmarker
}

func (g *guard) Removed(ctx context.Context, threadID string) (at time.Time, err error) {
	err = callIf(ctx, g, func(ctx context.Context, s store.RemovalLog) (err error) {
		at, err = s.Removed(ctx, threadID)
		return err
	})
	return at, err
}

func (g *guard) Restore(ctx context.Context, threadID string) error {
	return callIf(ctx, g, func(ctx context.Context, s store.RemovalLog) error { return s.Restore(ctx, threadID) })
}

func (g *guard) Heartbeat(ctx context.Context, threadIDs []string) error {
	return callIf(ctx, g, func(ctx context.Context, s store.Leaser) error { return s.Heartbeat(ctx, threadIDs) })
}

func (g *guard) Lease(ctx context.Context, threadIDs []string, until time.Time) error {
	return callIf(ctx, g, func(ctx context.Context, s store.Leaser) error { return s.Lease(ctx, threadIDs, until) })
}

func (g *guard) LeasedUntil(ctx context.Context, threadID string) (until time.Time, err error) {
	err = callIf(ctx, g, func(ctx context.Context, s store.Leaser) (err error) {
		until, err = s.LeasedUntil(ctx, threadID)
		return err
	})
	return until, err
}

func (g *guard) Added() int64 {
	if counter, ok := g.Store.(store.Counter); ok {
		return counter.Added()
	}
	return 0
}

// callIf calls do if the guarded store is a T.
func callIf[T any](ctx context.Context, g *guard, do func(context.Context, T) error) error {
	s, ok := g.Store.(T)
	if !ok {
		return nil
	}
	return g.call(ctx, func(ctx context.Context) error { return do(ctx, s) })
}

func (g *guard) Bookmarks(ctx context.Context, owner string) (marks map[string][]byte, err error) {
	err = callIf(ctx, g, func(ctx context.Context, s store.Bookmarker) (err error) {
		marks, err = s.Bookmarks(ctx, owner)
		return err
	})
	return marks, err
}

func (g *guard) SetBookmarks(ctx context.Context, owner string, marks map[string][]byte) error {
	return callIf(ctx, g, func(ctx context.Context, s store.Bookmarker) error { return s.SetBookmarks(ctx, owner, marks) })
}
