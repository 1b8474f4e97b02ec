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

// scrubPatience is how long each step of a scrub waits for others to leave the file
// and its log.
const scrubPatience = 5 * time.Second

// Delete implements [store.Store]. It keeps only the thread's id, and rebuilds the
// file so that none of the rest stays in it; other writers wait meanwhile. If that
// fails, the error says so, and deleting the thread again completes it.
func (s *Store) Delete(ctx context.Context, threadID string) error {
	err := s.change(ctx, func(w *writer, change int64) error { return w.delete(threadID, change) })
	if errors.Is(err, store.ErrNotFound) {
		if removed, failed := s.Removed(ctx, threadID); removed.IsZero() {
			return cmp.Or(failed, err)
		}
	} else if err != nil {
		return err
	}
	if err := s.scrub(ctx); err != nil {
		return fmt.Errorf("thread %s is %w: %w", threadID, store.ErrNotErased, err)
	}
	return err
}

// Removed implements [store.RemovalLog].
func (s *Store) Removed(ctx context.Context, threadID string) (time.Time, error) {
	return s.timeOf(ctx, `SELECT at FROM removals WHERE id = ?`, threadID)
}

// Restore implements [store.RemovalLog].
func (s *Store) Restore(ctx context.Context, threadID string) error {
	return s.change(ctx, func(w *writer, _ int64) error {
		return w.exec(`DELETE FROM removals WHERE id = ?`, threadID)
	})
}

// delete does not decode the summary, so that a damaged thread can be removed.
func (w *writer) delete(id string, change int64) error {
	var n int64
	err := w.conn.QueryRowContext(context.Background(), `DELETE FROM threads WHERE id = ? RETURNING n`, id).Scan(&n)
	if errors.Is(err, sql.ErrNoRows) {
		return backend.NotFound(id)
	} else if err != nil {
		return err
	}
	if err := w.exec(`DELETE FROM envelopes WHERE thread = ?`, n); err != nil {
		return err
	}
	if err := w.exec(`INSERT INTO deletions (change, id) VALUES (?, ?)`, change, id); err != nil {
		return err
	}
	return w.exec(`INSERT OR REPLACE INTO removals (id, at) VALUES (?, ?)`, id, time.Now().UnixMilli())
}

// scrub removes the copies that secure_delete does not reach: those that SQLite
// leaves behind when it moves rows between pages, and those in the log.
func (s *Store) scrub(ctx context.Context) error {
	for _, step := range []func() error{s.writer.rebuild, s.writer.emptyLog} {
		ctx, cancel := context.WithTimeout(ctx, scrubPatience)
		err := s.withWriter(ctx, step)
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) rebuild() error { return w.exec("VACUUM") }

func (w *writer) emptyLog() error {
	var blocked bool
	if err := w.conn.QueryRowContext(context.Background(), "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&blocked, new(int), new(int)); err != nil || !blocked {
		return err
	}
	return errBusy
}
