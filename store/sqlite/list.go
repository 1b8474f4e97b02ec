package sqlite

import (
	"context"
	"database/sql"
	"iter"
	"strconv"

	"github.com/steno/steno/store"
)

// Most listings are cut short, so their pages start small.
const firstListPage, maxListPage = 32, 2048

// List implements [store.Store]. It yields each thread once. One that is written
// to during the listing may come last, out of order, and one created then is left out.
func (s *Store) List(ctx context.Context, q store.Query) iter.Seq2[store.Thread, error] {
	return func(yield func(store.Thread, error) bool) {
		if err := s.list(ctx, q, yield); err != nil {
			yield(store.Thread{}, err)
		}
	}
}

func (s *Store) list(ctx context.Context, q store.Query, yield func(store.Thread, error) bool) error {
	var newest, change int64
	if err := s.do(ctx, func() error {
		return s.db.QueryRow(`SELECT coalesce((SELECT max(n) FROM threads), 0), (`+selectChange+`)`).Scan(&newest, &change)
	}); err != nil {
		return err
	}
	seen := map[string]bool{}
	emit := func(threads []store.Thread) bool {
		for _, t := range threads {
			if !seen[t.ID] && !yield(t, nil) {
				return false
			}
			seen[t.ID] = true
		}
		return true
	}
	for rest, limit := q, firstListPage; ; limit = min(4*limit, maxListPage) {
		page, err := s.threads(ctx, pageQuery(rest, newest, limit))
		if err != nil || !emit(page) {
			return err
		}
		if len(page) < limit {
			break
		}
		rest.After = &page[limit-1]
	}
	// A write moves a thread ahead of the pages that are still to come.
	moved, err := s.threads(ctx, movedQuery(q, newest, change))
	emit(moved)
	return err
}

type query struct {
	text string
	args []any
}

func (q *query) add(text string, args ...any) {
	q.text, q.args = q.text+" "+text, append(q.args, args...)
}

// matching selects the threads up to n = newest that match q. It names the index,
// since the planner has no statistics to choose by.
func matching(q store.Query, index string, newest int64) (m query) {
	m.add(`SELECT id, crc, summary FROM threads INDEXED BY `+index+` WHERE +n <= ?`, newest)
	if q.Prefix != "" {
		m.add(`AND id >= ? AND id < ?`, q.Prefix, q.Prefix+"\xff") // no UTF-8 has that byte
	}
	if q.ParentID != "" {
		m.add(`AND parent = ? AND parent <> ''`, q.ParentID)
	}
	if !q.Since.IsZero() {
		m.add(`AND updated >= ?`, ticks(q.Since.Add(99)))
	}
	if q.After != nil {
		at := ticks(q.After.Updated)
		m.add(`AND updated <= ? AND (updated < ? OR id > ?)`, at, at, q.After.ID)
	}
	return m
}

func pageQuery(q store.Query, newest int64, limit int) query {
	index := "threads_by_time"
	if q.ParentID != "" {
		index = "threads_by_parent"
	} else if q.Prefix != "" {
		index = "sqlite_autoindex_threads_1"
	}
	m := matching(q, index, newest)
	m.add(`ORDER BY updated DESC, id LIMIT ` + strconv.Itoa(limit))
	return m
}

func movedQuery(q store.Query, newest, change int64) query {
	m := matching(q, "threads_by_change", newest)
	m.add(`AND change > ? ORDER BY updated DESC, id`, change)
	return m
}

func (s *Store) threads(ctx context.Context, q query) ([]store.Thread, error) {
	var threads []store.Thread
	err := s.do(ctx, func() error {
		threads = threads[:0]
		return s.each(q.text, q.args, func(rows *sql.Rows) (bool, error) {
			var id string
			var crc int64
			var summary sql.RawBytes
			if err := rows.Scan(&id, &crc, &summary); err != nil {
				return false, err
			}
			t, err := decodeThread(id, crc, summary)
			threads = append(threads, t)
			return true, err
		})
	})
	if err != nil {
		return nil, err
	}
	return threads, nil
}
