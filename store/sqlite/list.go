package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"iter"
	"strconv"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

// Most listings are cut short, so their pages start small.
const firstListPage, maxListPage = 32, 2048

// List implements [store.Store]. It yields each thread once. One that is written
// to during the listing may come last, out of order, and one created then is left out.
// A damaged summary hides no other thread: its error comes after them all.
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
	var damage error
	emit := func(rows []listed) bool {
		for _, row := range rows {
			switch {
			case seen[row.ID]:
			case row.damage != nil:
				damage = errors.Join(damage, row.damage)
			case !q.Matches(&row.Thread):
			case !yield(row.Thread, nil):
				return false
			}
			seen[row.ID] = true
		}
		return true
	}
	rest := q
	for limit := firstListPage; ; limit = min(4*limit, maxListPage) {
		page, err := s.threads(ctx, pageQuery(rest, newest, limit))
		if err != nil || !emit(page) {
			return err
		}
		if len(page) < limit {
			break
		}
		rest.After = &page[limit-1].Thread
	}
	// A write moves a thread ahead of the pages that are still to come.
	moved, err := s.threads(ctx, movedQuery(q, newest, change))
	if err != nil || !emit(moved) {
		return err
	}
	return s.explain(damage)
}

type query struct {
	text string
	args []any
}

func (q *query) add(text string, args ...any) {
	q.text += " " + text
	q.args = append(q.args, args...)
}

// matching selects the threads up to n = newest that match q. It names the index,
// since the planner has no statistics to choose by.
func matching(q store.Query, index string, newest int64) (m query) {
	m.add(`SELECT id, updated, crc, summary FROM threads INDEXED BY `+index+` WHERE +n <= ?`, newest)
	if q.Prefix != "" {
		m.add(`AND id >= ? AND id < ?`, q.Prefix, q.Prefix+"\xff") // no UTF-8 has that byte
	}
	if q.ParentID != "" {
		m.add(`AND parent = ? AND parent <> ''`, q.ParentID)
	}
	if !q.Since.IsZero() {
		m.add(`AND updated >= ?`, backend.Ticks(q.Since.Add(99)))
	}
	if q.After != nil {
		at := backend.Ticks(q.After.Updated)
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

// A listed is a row of a listing. If its summary is damaged, it has only the ID and
// Updated that give its place.
type listed struct {
	store.Thread
	damage error
}

func (s *Store) threads(ctx context.Context, q query) (page []listed, err error) {
	err = s.do(ctx, func() error {
		page = page[:0]
		return s.each(q.text, q.args, func(rows *sql.Rows) error {
			var id string
			var updated, crc int64
			var summary sql.RawBytes
			if err := rows.Scan(&id, &updated, &crc, &summary); err != nil {
				return err
			}
			t, damage := decodeThread(id, crc, summary)
			if damage != nil {
				t = store.Thread{ID: id, Updated: timeOfTicks(updated)}
			}
			page = append(page, listed{t, damage})
			return nil
		})
	})
	return page, err
}
