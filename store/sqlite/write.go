package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

// Write implements [store.Store]. A batch is one transaction: all of it is
// stored, or none.
func (s *Store) Write(ctx context.Context, batch []envelope.Envelope) error {
	return backend.Split(batch, func(runs []backend.Run) error { return s.write(ctx, runs) })
}

func (s *Store) write(ctx context.Context, runs []backend.Run) error {
	if len(runs) == 0 {
		return nil
	}
	var added int
	err := s.change(ctx, func(w *writer) error {
		added = 0
		for _, run := range runs {
			n, err := w.append(run)
			if err != nil {
				return err
			}
			added += n
		}
		return nil
	})
	if err == nil {
		s.added.Add(int64(added))
	}
	return err
}

// Added implements [store.Counter].
func (s *Store) Added() int64 { return s.added.Load() }

// A threadRow is a row of the table threads. One that is not stored has n = 0.
type threadRow struct {
	store.Thread
	n, change, edition int64
	loose              int
}

// thread returns the row of a thread. If its summary is damaged, it returns the rest too.
func (w *writer) thread(id string) (*threadRow, error) {
	t := &threadRow{Thread: store.Thread{ID: id}}
	var crc int64
	var summary []byte
	err := w.scan(`SELECT n, change, edition, loose, crc, summary FROM threads WHERE id = ?`, []any{id},
		&t.n, &t.change, &t.edition, &t.loose, &crc, &summary)
	if errors.Is(err, sql.ErrNoRows) {
		return t, nil
	}
	if err != nil {
		return t, err
	}
	t.Thread, err = decodeThread(id, crc, summary)
	t.ID = id
	return t, err
}

// save stores t under its change number, and gives it its n if it is new.
func (w *writer) save(t *threadRow) error {
	summary, err := json.Marshal(&t.Thread)
	if err != nil {
		return err
	}
	return w.scan(`
		INSERT INTO threads (n, id, parent, updated, change, edition, loose, crc, summary)
		VALUES (nullif(?1, 0), ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
		ON CONFLICT (n) DO UPDATE SET parent = ?3, updated = ?4, change = ?5, edition = ?6, loose = ?7, crc = ?8, summary = ?9
		RETURNING n`,
		[]any{t.n, t.ID, t.ParentID, backend.Ticks(t.Updated), t.change, t.edition, t.loose, checksum(summary), jsontext.String(summary)}, &t.n)
}

func (w *writer) append(run backend.Run) (added int, err error) {
	t, err := w.thread(run.ThreadID)
	if err != nil {
		return 0, err
	}
	var stored page
	fresh, err := run.Fresh(t.NextSeq, func(seq int64) (line []byte, err error) {
		if !stored.has(seq) {
			if stored, err = w.page(t, seq); err != nil {
				return nil, err
			}
		}
		return stored.lines[seq-stored.first], nil
	})
	if err != nil || len(fresh) == 0 {
		return 0, err
	}

	before := t.change
	t.change = w.nextChange()
	if t.n == 0 {
		t.edition = t.change
	}
	resting := false
	for _, e := range fresh {
		t.Add(*e.Envelope)
		t.loose += len(e.JSON)
		resting = resting || e.Kind == envelope.TurnEnded || e.Kind == envelope.SessionEnded
	}
	sealing := resting || t.loose >= looseBytes
	if sealing {
		t.loose = 0
	}
	if err := w.save(t); err != nil {
		return 0, err
	}
	if err := w.insert(t, fresh, sealing); err != nil {
		return 0, err
	}
	return len(fresh), w.keepTally(t, before, fresh)
}

// insert stores fresh. After damage it stays loose, so that the thread can still grow.
func (w *writer) insert(t *threadRow, fresh []backend.Entry, sealing bool) error {
	if sealing {
		if err := w.seal(t, fresh[0].Seq, fresh); !errors.Is(err, store.ErrDamaged) {
			return err
		}
	}
	for _, e := range fresh {
		err := w.exec(`INSERT INTO envelopes (thread, seq, crc, json) VALUES (?, ?, ?, ?)`, t.n, e.Seq, checksum(e.JSON), jsontext.String(e.JSON))
		if err != nil {
			return err
		}
	}
	return nil
}
