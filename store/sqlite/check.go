package sqlite

import (
	"context"
	"fmt"

	"github.com/steno/steno/store"
)

// Check reads the whole file for the damage that reading each thread cannot find:
// a broken page or index, and envelopes whose thread is gone. Its error for those
// wraps [store.ErrDamaged].
func (s *Store) Check(ctx context.Context) error {
	return s.do(ctx, func() error {
		var verdict string
		if err := s.db.QueryRowContext(ctx, `PRAGMA integrity_check(1)`).Scan(&verdict); err != nil {
			return err
		}
		if verdict != "ok" {
			return fmt.Errorf("%w: %s", store.ErrDamaged, verdict)
		}
		var orphans int64
		err := s.db.QueryRowContext(ctx, `SELECT count(*) FROM envelopes WHERE thread NOT IN (SELECT n FROM threads)`).Scan(&orphans)
		if err == nil && orphans > 0 {
			err = fmt.Errorf("%w: the table threads lacks the thread of %d of the envelopes", store.ErrDamaged, orphans)
		}
		return err
	})
}
