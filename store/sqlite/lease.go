package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/steno/steno/store"
)

// Heartbeat implements [store.Leaser].
func (s *Store) Heartbeat(ctx context.Context, threadIDs []string) error {
	return s.Lease(ctx, threadIDs, time.Now().Add(store.HeartbeatLease))
}

// Lease implements [store.Leaser].
func (s *Store) Lease(ctx context.Context, threadIDs []string, until time.Time) error {
	return s.change(ctx, func(w *writer) error {
		for _, id := range threadIDs {
			if err := w.exec(`INSERT OR REPLACE INTO leases (id, until) VALUES (?, ?)`, id, until.UnixMilli()); err != nil {
				return err
			}
		}
		return w.exec(`DELETE FROM leases WHERE until < ?`, time.Now().UnixMilli())
	})
}

// LeasedUntil implements [store.Leaser].
func (s *Store) LeasedUntil(ctx context.Context, threadID string) (time.Time, error) {
	return s.timeOf(ctx, `SELECT until FROM leases WHERE id = ?`, threadID)
}

// timeOf returns the time that a table of format 2 has for a thread, or the zero time.
func (s *Store) timeOf(ctx context.Context, query, threadID string) (time.Time, error) {
	var millis int64
	err := s.do(ctx, func() error {
		if upgraded, err := s.upgraded(); !upgraded {
			return cmp.Or(err, sql.ErrNoRows)
		}
		return s.db.QueryRow(query, threadID).Scan(&millis)
	})
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return time.Time{}, nil
	case err != nil:
		return time.Time{}, err
	}
	return time.UnixMilli(millis), nil
}
