package index

import (
	"database/sql"
	"hash/crc32"
	"iter"

	"github.com/steno/steno/envelope"
)

// A writer adds envelopes to an index, in one transaction.
type writer struct {
	tx                       *sql.Tx
	insertPlace, insertWords *sql.Stmt
	words                    []byte
	written                  int
}

func newWriter(tx *sql.Tx) (w *writer, err error) {
	w = &writer{tx: tx}
	w.insertPlace, err = tx.Prepare(`INSERT INTO places (thread, seq, weight, time) VALUES (?, ?, ?, ?)`)
	if err != nil {
		return nil, err
	}
	w.insertWords, err = tx.Prepare(`INSERT INTO words (rowid, text) VALUES (?, ?)`)
	return w, err
}

// addThread indexes the rest of a thread. If that cannot be read, it keeps what it has
// and returns the reader's error.
func (w *writer) addThread(t entry, rest iter.Seq2[envelope.Envelope, error]) error {
	if t.n == 0 {
		err := w.tx.QueryRow(`INSERT INTO threads (id, edition, change, next, last) VALUES (?, ?, -1, 0, 0) RETURNING n`, t.id, t.Edition).Scan(&t.n)
		if err != nil {
			return err
		}
	}
	var unread error
	var last envelope.Envelope
	for e, err := range rest {
		if err != nil {
			unread = err
			t.Change = -1
			break
		}
		if err := w.add(t.n, &e); err != nil {
			return err
		}
		last = e
	}
	if last.ThreadID != "" {
		t.next = last.Seq + 1
		t.last = checksum(&last)
	}
	if _, err := w.tx.Exec(`UPDATE threads SET change = ?, next = ?, last = ? WHERE n = ?`, t.Change, t.next, t.last, t.n); err != nil {
		return err
	}
	return unread
}

func checksum(e *envelope.Envelope) int64 {
	line, _ := e.AppendSparseJSON(nil) // it was decoded from JSON
	return int64(crc32.ChecksumIEEE(line))
}

func (w *writer) add(thread int64, e *envelope.Envelope) error {
	weight := weights[e.Kind]
	if weight == 0 {
		return nil
	}
	w.words = appendWords(w.words[:0], textOf(e))
	if len(w.words) == 0 {
		return nil
	}
	w.written += len(w.words)
	inserted, err := w.insertPlace.Exec(thread, e.Seq, weight, e.Time.UnixMicro())
	if err != nil {
		return err
	}
	id, err := inserted.LastInsertId()
	if err != nil {
		return err
	}
	_, err = w.insertWords.Exec(id, string(w.words))
	return err
}
