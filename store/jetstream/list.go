package jetstream

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"iter"
	"slices"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

// threadsAtOnce is how many threads are taken from the catalog at a time.
const threadsAtOnce = 128

// List implements [store.Store]. It reads only the summaries that have changed since this
// machine last did.
func (s *Store) List(ctx context.Context, q store.Query) iter.Seq2[store.Thread, error] {
	return func(yield func(store.Thread, error) bool) {
		if err := s.list(ctx, &q, yield); err != nil {
			yield(store.Thread{}, err)
		}
	}
}

func (s *Store) list(ctx context.Context, q *store.Query, yield func(store.Thread, error) bool) error {
	var ids []string
	err := s.withCatalog(ctx, func(db *sql.DB) (err error) {
		ids, err = candidates(db, q)
		return err
	})
	if err != nil {
		return err
	}
	for some := range slices.Chunk(ids, threadsAtOnce) {
		var threads []store.Thread
		err := s.catalog.Use(ctx, func(db *sql.DB) (err error) {
			threads, err = s.summaries(ctx, db, some)
			return err
		})
		if err != nil {
			return err
		}
		for _, t := range threads {
			if q.Matches(&t) && !yield(t, nil) {
				return nil
			}
		}
	}
	return nil
}

// candidates returns the ids of the threads that may match q, in the order of a listing.
func candidates(db *sql.DB, q *store.Query) (ids []string, err error) {
	query := `SELECT id FROM heads WHERE id >= ? AND id < ? AND updated >= ?`
	args := []any{q.Prefix, q.Prefix + "\xff", backend.Ticks(q.Since)} // no UTF-8 has that byte
	if q.ParentID != "" {
		query += ` AND parent = ? AND parent <> ''`
		args = append(args, q.ParentID)
	}
	if q.After != nil {
		at := backend.Ticks(q.After.Updated)
		query += ` AND updated <= ? AND (updated < ? OR id > ?)`
		args = append(args, at, at, q.After.ID)
	}
	rows, err := db.Query(query+` ORDER BY updated DESC, id`, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var id string
		if err := rows.Scan(&id); err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, rows.Err()
}

// summaries leaves out the threads that are gone. It asks the stream about one that the
// catalog has lost, as when another process has dropped that meanwhile.
func (s *Store) summaries(ctx context.Context, db *sql.DB, ids []string) (threads []store.Thread, err error) {
	for _, id := range ids {
		var t store.Thread
		var summary []byte
		err := db.QueryRow(`SELECT (SELECT summary FROM heads WHERE id = ?)`, id).Scan(&summary)
		if err == nil && json.Unmarshal(summary, &t) != nil {
			t, err = s.Thread(ctx, id)
		}
		if err == nil {
			threads = append(threads, t)
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return threads, nil
}

// Watch implements [store.Store]. It carries on across reconnections and changes
// of leader, and holds nothing on the server until it is iterated.
func (s *Store) Watch(ctx context.Context) (iter.Seq2[store.Thread, error], error) {
	end, err := s.last(ctx, s.allRuns())
	if err != nil {
		return nil, err
	}
	return backend.Once(func(yield func(store.Thread, error) bool) {
		for r, err := range s.scan(withoutStall(ctx), span{subject: s.allRuns(), after: end.at, until: forever}) {
			if !yield(r.Thread, err) {
				return
			}
		}
	}), nil
}
