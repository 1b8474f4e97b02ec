package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

// Write implements [store.Store]. A batch is one transaction: all of it is
// stored, or none.
func (s *Store) Write(ctx context.Context, batch []envelope.Envelope) error {
	runs, err := backend.Split(batch)
	if err != nil || len(runs) == 0 {
		return err
	}
	var added int
	err = s.change(ctx, func(w *writer, change int64) error {
		added = 0
		for i, run := range runs {
			n, err := w.append(run, change+int64(i))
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

// withWriter runs use while nothing else of this Store uses the writer.
func (s *Store) withWriter(ctx context.Context, use func() error) error {
	select {
	case s.writer.turn <- struct{}{}:
		defer func() { <-s.writer.turn }()
	case <-ctx.Done():
		return s.explain(ctx.Err())
	}
	err := s.do(ctx, use)
	if errors.Is(err, store.ErrReplaced) {
		s.inUse.RLock()
		defer s.inUse.RUnlock()
		s.rescueLog() // does nothing on a writer that is closed
	}
	return err
}

// change runs apply in a transaction, with the next change number.
func (s *Store) change(ctx context.Context, apply func(w *writer, change int64) error) error {
	w := s.writer
	defer signal(s.poller.wake)
	return s.withWriter(ctx, func() (err error) {
		if _, err := w.begin.Exec(); err != nil {
			return err
		}
		defer func() {
			if err != nil {
				_, _ = w.rollback.Exec() // fails if SQLite has rolled back already
			}
		}()
		// A later release may have upgraded the file since Open.
		if err := checkVersion(w.version.QueryRow()); err != nil {
			return err
		}
		var last int64
		if err := w.lastChange.QueryRow().Scan(&last); err != nil {
			return err
		}
		if err := apply(w, last+1); err != nil {
			return err
		}
		if err := w.lastChange.QueryRow().Scan(&last); err != nil {
			return err
		}
		if _, err := w.commit.Exec(); err != nil {
			return err
		}
		w.committed = last
		return s.files.check()
	})
}

// A writer is the one connection of a Store that writes.
type writer struct {
	turn chan struct{} // held for a transaction
	conn *sql.Conn
	// committed is the last change number as of this writer's last transaction.
	committed int64

	begin, commit, rollback, version, lastChange *sql.Stmt
	thread, insertThread, updateThread           *sql.Stmt
	envelope, insertEnvelope                     *sql.Stmt
}

func (w *writer) statements() map[**sql.Stmt]string {
	return map[**sql.Stmt]string{
		&w.begin: `BEGIN IMMEDIATE`, &w.commit: `COMMIT`, &w.rollback: `ROLLBACK`,
		&w.version: selectVersion, &w.lastChange: selectChange, &w.thread: selectThread,
		&w.insertThread:   `INSERT INTO threads (parent, updated, change, crc, summary, id) VALUES (?, ?, ?, ?, ?, ?)`,
		&w.updateThread:   `UPDATE threads SET parent = ?, updated = ?, change = ?, crc = ?, summary = ? WHERE n = ?`,
		&w.envelope:       `SELECT crc, json FROM envelopes WHERE thread = ? AND seq = ?`,
		&w.insertEnvelope: `INSERT INTO envelopes (thread, seq, crc, json) VALUES (?, ?, ?, ?)`,
	}
}

func newWriter(db *sql.DB) (*writer, error) {
	conn, err := db.Conn(context.Background())
	if err != nil {
		return nil, err
	}
	w := &writer{turn: make(chan struct{}, 1), conn: conn}
	for stmt, query := range w.statements() {
		if *stmt, err = conn.PrepareContext(context.Background(), query); err != nil {
			return nil, errors.Join(err, w.close())
		}
	}
	// A first read also opens the log, which then stays for as long as conn.
	if err := w.lastChange.QueryRow().Scan(&w.committed); err != nil {
		return nil, errors.Join(err, w.close())
	}
	return w, nil
}

func (w *writer) close() (err error) {
	for stmt := range w.statements() {
		if *stmt != nil {
			err = errors.Join(err, (*stmt).Close())
		}
	}
	return errors.Join(err, w.conn.Close())
}

func (w *writer) append(run backend.Run, change int64) (added int, err error) {
	n, t, err := scanThread(w.thread.QueryRow(run.ThreadID))
	if err != nil {
		return 0, err
	}
	fresh, err := run.Fresh(t.NextSeq, func(seq int64) ([]byte, error) {
		row := envelopeRow{seq: seq}
		err := w.envelope.QueryRow(n, seq).Scan(&row.crc, &row.json)
		if errors.Is(err, sql.ErrNoRows) {
			err = fmt.Errorf("%w: thread %q lacks seq %d", store.ErrDamaged, run.ThreadID, seq)
		} else if err == nil {
			err = row.check(run.ThreadID)
		}
		return row.json, err
	})
	if err != nil || len(fresh) == 0 {
		return 0, err
	}
	for _, e := range fresh {
		t.Add(*e.Envelope)
	}
	summary, err := json.Marshal(&t)
	if err != nil {
		return 0, err
	}
	if n != 0 {
		_, err = w.updateThread.Exec(t.ParentID, ticks(t.Updated), change, checksum(summary), jsontext.String(summary), n)
	} else {
		var inserted sql.Result
		if inserted, err = w.insertThread.Exec(t.ParentID, ticks(t.Updated), change, checksum(summary), jsontext.String(summary), t.ID); err == nil {
			n, err = inserted.LastInsertId()
		}
	}
	if err != nil {
		return 0, err
	}
	for _, e := range fresh {
		if _, err := w.insertEnvelope.Exec(n, e.Seq, checksum(e.JSON), jsontext.String(e.JSON)); err != nil {
			return 0, err
		}
	}
	return len(fresh), nil
}

func (w *writer) exec(statement string, args ...any) error {
	_, err := w.conn.ExecContext(context.Background(), statement, args...)
	return err
}
