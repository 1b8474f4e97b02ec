package sqlite

import (
	"context"
	"database/sql"
	"encoding/binary"
	"slices"
	"time"
)

const (
	// logPatience is how long to wait for others to leave the log.
	logPatience = 5 * time.Second
	// pagesAtOnce is how many pages one transaction of an erasure writes.
	pagesAtOnce = 256
)

// Erase implements [store.Pruner]. With secure_delete, SQLite overwrites what it frees.
// That leaves the log, and the copies that stay in the unused middle of a page when rows
// move to another. Erase finds those as a reader, and clears them a few pages at a time.
// The file keeps its size, and later writes use the room.
func (s *Store) Erase(ctx context.Context) error {
	if err := s.clearPages(ctx); err != nil {
		return err
	}
	emptying, cancel := context.WithTimeout(ctx, logPatience)
	defer cancel()
	if err := s.withWriter(emptying, s.writer.emptyLog); err != nil {
		return err
	}
	return s.index.Forget(ctx)
}

func (s *Store) clearPages(ctx context.Context) error {
	var recognisable bool
	var stale []int64
	err := s.do(ctx, func() error {
		stale = nil
		err := s.db.QueryRow(selectRecognisable).Scan(&recognisable)
		if err != nil || !recognisable {
			return err
		}
		return s.each(`SELECT pgno, data FROM sqlite_dbpage WHERE pgno > 1`, nil, func(rows *sql.Rows) error {
			var number int64
			var data sql.RawBytes
			if err := rows.Scan(&number, &data); err != nil {
				return err
			}
			if slices.ContainsFunc(unusedPart(data), func(b byte) bool { return b != 0 }) {
				stale = append(stale, number)
			}
			return ctx.Err()
		})
	})
	if err != nil {
		return err
	}
	if !recognisable {
		return s.withWriter(ctx, func() error { return s.writer.exec(`VACUUM`) })
	}
	for some := range slices.Chunk(stale, pagesAtOnce) {
		if err := s.change(ctx, func(w *writer) error { return w.clearPages(some) }); err != nil {
			return err
		}
	}
	return nil
}

// clearPages reads each page again, since a writer may have changed it.
func (w *writer) clearPages(numbers []int64) error {
	var recognisable bool
	if err := w.scan(selectRecognisable, nil, &recognisable); err != nil || !recognisable {
		return err
	}
	for _, number := range numbers {
		var data []byte
		if err := w.scan(`SELECT (SELECT data FROM sqlite_dbpage WHERE pgno = ?)`, []any{number}, &data); err != nil {
			return err
		}
		clear(unusedPart(data))
		if err := w.exec(`UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?`, data, number); err != nil {
			return err
		}
	}
	return nil
}

// selectRecognisable tells whether a page's first byte shows that it is a b-tree's. The
// other pages begin with a page number, whose first byte is 0 or 1 below 2^25 (128 GiB),
// unless someone has turned auto_vacuum on.
const selectRecognisable = `SELECT page_count < 1 << 25 AND auto_vacuum = 0 FROM pragma_page_count, pragma_auto_vacuum`

// headerSizes has the size of a b-tree page's header, by the page's first byte.
var headerSizes = map[byte]int{0x02: 12, 0x05: 12, 0x0a: 8, 0x0d: 8}

// unusedPart returns the bytes of a b-tree page between its cell pointers and its cells,
// and none for any other page. See https://sqlite.org/fileformat2.html#b_tree_pages.
func unusedPart(page []byte) []byte {
	if len(page) == 0 || headerSizes[page[0]] == 0 {
		return nil
	}
	cells := int(binary.BigEndian.Uint16(page[3:]))
	start := headerSizes[page[0]] + 2*cells
	end := int(binary.BigEndian.Uint16(page[5:]))
	if start > end || end > len(page) {
		return nil
	}
	return page[start:end]
}

func (w *writer) emptyLog() error {
	var blocked bool
	if err := w.scan(`PRAGMA wal_checkpoint(TRUNCATE)`, nil, &blocked, new(int), new(int)); err != nil || !blocked {
		return err
	}
	return errBusy
}
