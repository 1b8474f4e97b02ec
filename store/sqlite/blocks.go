package sqlite

import (
	"bytes"
	"database/sql"
	"fmt"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

// A thread's envelopes are in blocks, but for the latest, which are loose rows: appending
// one must be quick. Those are sealed into a block when their turn ends, or when there
// are many.
const (
	// blockBytes is how much text makes a block full. zstd is quicker below 128 KiB.
	blockBytes = 112 << 10
	// looseBytes is how much text stays loose. A block with less is filled up later.
	looseBytes = 48 << 10
	// pageRows bounds a page of loose rows, as a thread of format 1 has nothing else.
	pageRows = 256
)

// One statement reads both tables, since a writer moves envelopes from one to the other.
const (
	selectLoose = `SELECT seq, 0, crc, json FROM envelopes WHERE thread = ?1 AND seq >= ?2 ORDER BY seq`
	selectPage  = `
SELECT * FROM (SELECT first, next, crc, zstd FROM blocks WHERE thread = ?1 AND next > ?2 ORDER BY next LIMIT 1)
UNION ALL SELECT * FROM (` + selectLoose + `)`
)

// A page is consecutive envelopes of a thread, as JSON: a block, or some loose rows.
type page struct {
	first int64
	lines [][]byte
}

func (p *page) next() int64 { return p.first + int64(len(p.lines)) }

func (p *page) has(seq int64) bool { return p.first <= seq && seq < p.next() }

// scanPage reads and closes the result of selectPage: the page that has a seq, else
// the first after it, else an empty one.
func scanPage(rows *sql.Rows, threadID string) (p page, err error) {
	defer rows.Close()
	size := 0
	for len(p.lines) < pageRows && size < blockBytes && rows.Next() {
		var first, next, crc int64
		var data sql.RawBytes
		if err := rows.Scan(&first, &next, &crc, &data); err != nil {
			return page{}, err
		}
		sound := checksum(data) == crc
		switch {
		case len(p.lines) > 0 && (!sound || first != p.next()):
			return p, nil // what comes before a fault is still read
		case !sound:
			return page{}, changed(threadID, first)
		case next > 0:
			return decodeBlock(threadID, first, next, data)
		case len(p.lines) == 0:
			p.first = first
		}
		p.lines = append(p.lines, bytes.Clone(data))
		size += len(data)
	}
	return p, rows.Err()
}

func decodeBlock(threadID string, first, next int64, frame []byte) (page, error) {
	text, err := backend.Decompress(frame)
	p := page{first: first, lines: backend.Lines(text)}
	if err != nil || p.next() != next {
		return page{}, changed(threadID, first)
	}
	return p, nil
}

func changed(threadID string, seq int64) error {
	return fmt.Errorf("%w: seq %d of thread %q is not as it was written", store.ErrDamaged, seq, threadID)
}

// page returns the page that has a seq which the thread must have.
func (w *writer) page(t *threadRow, seq int64) (page, error) {
	p, err := w.pageFrom(t, seq)
	if err == nil && !p.has(seq) {
		err = fmt.Errorf("%w: thread %q lacks seq %d", store.ErrDamaged, t.ID, seq)
	}
	return p, err
}

func (w *writer) pageFrom(t *threadRow, seq int64) (page, error) {
	rows, err := w.query(selectPage, t.n, seq)
	if err != nil {
		return page{}, err
	}
	return scanPage(rows, t.ID)
}

// A sealer puts a thread's lines, from a seq on, into blocks. They take the place of
// the blocks and loose rows that held them, so it must be given whole pages.
type sealer struct {
	*writer
	thread      int64
	first, next int64
}

func (w *writer) sealFrom(thread, seq int64) *sealer {
	w.text = w.text[:0]
	return &sealer{writer: w, thread: thread, first: seq, next: seq}
}

func (s *sealer) add(lines ...[]byte) error {
	for _, line := range lines {
		s.text = append(append(s.text, line...), '\n')
		s.next++
	}
	if len(s.text) < blockBytes {
		return nil
	}
	return s.flush()
}

func (s *sealer) flush() error {
	if s.next == s.first {
		return nil
	}
	if err := s.exec(`DELETE FROM blocks WHERE thread = ? AND next > ? AND next <= ?`, s.thread, s.first, s.next); err != nil {
		return err
	}
	if err := s.exec(`DELETE FROM envelopes WHERE thread = ? AND seq < ?`, s.thread, s.next); err != nil {
		return err
	}
	frame := backend.Compress(s.text)
	err := s.exec(`INSERT INTO blocks (thread, first, next, size, crc, zstd) VALUES (?, ?, ?, ?, ?, ?)`,
		s.thread, s.first, s.next, len(s.text), checksum(frame), frame)
	s.first = s.next
	s.text = s.text[:0]
	if cap(s.text) > 4*blockBytes {
		s.text = nil // a huge envelope must not stay in memory
	}
	return err
}

// seal puts a thread's loose rows, up to seq next, and then fresh into blocks. It fails
// with [store.ErrDamaged] before it has changed anything.
func (w *writer) seal(t *threadRow, next int64, fresh []backend.Entry) error {
	var from int64
	err := w.scan(`SELECT coalesce((SELECT iif(size < ?, first, next) FROM blocks WHERE thread = ? ORDER BY next DESC LIMIT 1), 0)`,
		[]any{looseBytes, t.n}, &from)
	if err != nil {
		return err
	}
	var stored [][]byte
	for seq := from; seq < next; {
		p, err := w.page(t, seq)
		if err != nil {
			return err
		}
		stored = append(stored, p.lines...)
		seq = p.next()
	}
	s := w.sealFrom(t.n, from)
	if err := s.add(stored...); err != nil {
		return err
	}
	for _, e := range fresh {
		if err := s.add(e.JSON); err != nil {
			return err
		}
	}
	return s.flush()
}
