package jetstream

import (
	"context"
	"database/sql"
	"errors"
	"iter"
	"slices"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
	"github.com/steno/steno/store/internal/derived"
)

// Statements implements [store.Accountant]. It reads only the threads that have changed
// since this machine last asked about them.
func (s *Store) Statements(ctx context.Context, threads []store.Thread) iter.Seq2[store.Statement, error] {
	return func(yield func(store.Statement, error) bool) {
		for some := range slices.Chunk(threads, threadsAtOnce) {
			statements, err := s.statements(ctx, some)
			if err != nil {
				yield(store.Statement{}, err)
				return
			}
			for _, statement := range statements {
				if !yield(statement, nil) {
					return
				}
			}
		}
	}
}

func (s *Store) statements(ctx context.Context, threads []store.Thread) ([]store.Statement, error) {
	heads := make([]uint64, len(threads))
	kept := make([][]byte, len(threads))
	err := s.withCatalog(ctx, func(db *sql.DB) error {
		for i := range threads {
			err := db.QueryRow(`SELECT at, charges FROM heads WHERE id = ?`, threads[i].ID).Scan(&heads[i], &kept[i])
			if err != nil && !errors.Is(err, sql.ErrNoRows) {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	statements, made, err := backend.Statements(ctx, s, threads, kept)
	if err != nil || len(made) == 0 {
		return statements, err
	}
	return statements, s.catalog.Use(ctx, func(db *sql.DB) error {
		return derived.Update(db, func(tx *sql.Tx) error {
			for i, charges := range made {
				if _, err := tx.Exec(`UPDATE heads SET charges = ? WHERE id = ? AND at = ?`, charges, threads[i].ID, heads[i]); err != nil {
					return err
				}
			}
			return nil
		})
	})
}
