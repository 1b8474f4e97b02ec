package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

// Delete implements [store.Store]. It keeps only the thread's id, and erases the rest.
// If that fails, the error says so, and deleting the thread again completes it.
func (s *Store) Delete(ctx context.Context, threadID string) error {
	err := s.Discard(ctx, threadID)
	if errors.Is(err, store.ErrNotFound) {
		if removed, failed := s.Removed(ctx, threadID); removed.IsZero() {
			return cmp.Or(failed, err)
		}
	} else if err != nil {
		return err
	}
	if err := s.Erase(ctx); err != nil {
		return fmt.Errorf("thread %s is %w: %w", threadID, store.ErrNotErased, err)
	}
	return err
}

// Discard implements [store.Pruner]. It does not decode the summary, so that a damaged
// thread can be removed.
func (s *Store) Discard(ctx context.Context, threadID string) error {
	return s.change(ctx, func(w *writer) error {
		var n int64
		err := w.scan(`DELETE FROM threads WHERE id = ? RETURNING n`, []any{threadID}, &n)
		if errors.Is(err, sql.ErrNoRows) {
			return backend.NotFound(threadID)
		}
		if err != nil {
			return err
		}
		for _, table := range []string{"blocks", "envelopes", "statements"} {
			if err := w.exec(`DELETE FROM `+table+` WHERE thread = ?`, n); err != nil {
				return err
			}
		}
		if err := w.exec(`INSERT INTO deletions (change, id) VALUES (?, ?)`, w.nextChange(), threadID); err != nil {
			return err
		}
		return w.markRemoved(threadID)
	})
}

func (w *writer) markRemoved(threadID string) error {
	return w.exec(`INSERT OR REPLACE INTO removals (id, at) VALUES (?, ?)`, threadID, time.Now().UnixMilli())
}

// Removed implements [store.RemovalLog].
func (s *Store) Removed(ctx context.Context, threadID string) (time.Time, error) {
	return s.timeOf(ctx, `SELECT at FROM removals WHERE id = ?`, threadID)
}

// Restore implements [store.RemovalLog].
func (s *Store) Restore(ctx context.Context, threadID string) error {
	return s.change(ctx, func(w *writer) error { return w.exec(`DELETE FROM removals WHERE id = ?`, threadID) })
}
