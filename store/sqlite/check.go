package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

// Check implements [store.Checker]. It reads the whole file, for a broken page or index
// and for envelopes whose thread is gone.
func (s *Store) Check(ctx context.Context) error {
	if err := s.do(ctx, s.checkFile); err != nil {
		return err
	}
	return errors.Join(backend.CheckDerived(ctx, s), s.index.Check(ctx))
}

func (s *Store) checkFile() error {
	var verdict string
	if err := s.db.QueryRow(`PRAGMA integrity_check(1)`).Scan(&verdict); err != nil {
		return err
	}
	if verdict != "ok" {
		return fmt.Errorf("%w: %s", store.ErrDamaged, verdict)
	}
	upgraded, err := s.upgraded()
	if err != nil {
		return err
	}
	query := `SELECT (SELECT count(*) FROM envelopes WHERE thread NOT IN (SELECT n FROM threads))`
	if upgraded {
		query += ` + (SELECT coalesce(sum(next - first), 0) FROM blocks WHERE thread NOT IN (SELECT n FROM threads))`
	}
	var orphans int64
	if err := s.db.QueryRow(query).Scan(&orphans); err != nil || orphans == 0 {
		return err
	}
	return fmt.Errorf("%w: the table threads lacks the thread of %d of the envelopes", store.ErrDamaged, orphans)
}

// Rebuild implements [store.Checker], with a transaction for each thread. It also
// brings back a thread of which only the envelopes are left.
func (s *Store) Rebuild(ctx context.Context) error {
	if err := s.change(ctx, func(w *writer) error { return w.exec(`DELETE FROM statements`) }); err != nil {
		return err
	}
	var numbers []int64
	err := s.do(ctx, func() error {
		numbers = nil
		return s.each(`SELECT thread FROM blocks UNION SELECT thread FROM envelopes`, nil, func(rows *sql.Rows) error {
			numbers = append(numbers, 0)
			return rows.Scan(&numbers[len(numbers)-1])
		})
	})
	if err != nil {
		return err
	}
	for _, n := range numbers {
		err := s.change(ctx, func(w *writer) error { return w.rebuild(n) })
		if err != nil && !errors.Is(err, store.ErrDamaged) {
			return err
		}
	}
	return s.index.Drop(ctx)
}

// rebuild takes even the id of thread n from its envelopes.
func (w *writer) rebuild(n int64) error {
	p, err := w.pageFrom(&threadRow{n: n}, 0)
	if err != nil || len(p.lines) == 0 {
		return err
	}
	var first envelope.Envelope
	if err := first.UnmarshalJSON(p.lines[0]); err != nil {
		return fmt.Errorf("%w: %w", store.ErrDamaged, err)
	}
	t, err := w.thread(first.ThreadID)
	if err != nil && !errors.Is(err, store.ErrDamaged) {
		return err
	}
	if t.n != 0 && t.n != n {
		return fmt.Errorf("%w: thread %q was stored twice", store.ErrDamaged, t.ID)
	}
	t.n = n
	if err := w.exec(`DELETE FROM threads WHERE n = ?`, n); err != nil {
		return err
	}
	_, err = w.rewrite(t, nil)
	return err
}
