package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

const (
	// scrubPatience is how long Delete waits for others to leave the file and its log.
	scrubPatience = 2 * time.Second
	// maxRebuild is the largest file that Delete rebuilds, since writers wait meanwhile.
	maxRebuild = 64 << 20
)

// Write implements [store.Store]. A batch is one transaction: all of it is
// stored, or none.
func (s *Store) Write(ctx context.Context, batch []envelope.Envelope) error {
	runs, err := backend.Split(batch)
	if err != nil || len(runs) == 0 {
		return err
	}
	return s.change(ctx, func(w *writer, change int64) error {
		for i, run := range runs {
			if err := w.append(run, change+int64(i)); err != nil {
				return err
			}
		}
		return nil
	})
}

// Delete implements [store.Store]. It overwrites what the thread held, and keeps
// only its id, for watchers. In a store of over 64 MiB, stray copies of a few
// envelopes may stay in unused parts of the file until SQLite's VACUUM is run on
// it. So may more, if the disk is full or another program holds a transaction open.
func (s *Store) Delete(ctx context.Context, threadID string) error {
	err := s.change(ctx, func(w *writer, change int64) error { return w.delete(threadID, change) })
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, scrubPatience)
	defer cancel()
	// The thread is deleted whether or not these succeed.
	_ = s.do(ctx, s.rebuild)
	_ = s.withWriter(ctx, s.writer.emptyLog)
	return nil
}

// rebuild removes the copies that SQLite leaves behind when it moves rows between
// pages, which secure_delete does not reach.
func (s *Store) rebuild() error {
	var size int64
	err := s.db.QueryRow("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").Scan(&size)
	if err == nil && size <= maxRebuild {
		_, err = s.db.Exec("VACUUM")
	}
	return err
}

func (w *writer) emptyLog() error {
	var blocked bool
	if err := w.conn.QueryRowContext(context.Background(), "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&blocked, new(int), new(int)); err != nil || !blocked {
		return err
	}
	return errBusy
}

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

func (w *writer) append(run backend.Run, change int64) error {
	n, t, err := scanThread(w.thread.QueryRow(run.ThreadID))
	if err != nil {
		return err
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
		return err
	}
	for _, e := range fresh {
		t.Add(*e.Envelope)
	}
	summary, err := json.Marshal(&t)
	if err != nil {
		return err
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
		return err
	}
	for _, e := range fresh {
		if _, err := w.insertEnvelope.Exec(n, e.Seq, checksum(e.JSON), jsontext.String(e.JSON)); err != nil {
			return err
		}
	}
	return nil
}

// delete does not decode the summary, so that a damaged thread can be removed.
func (w *writer) delete(id string, change int64) error {
	ctx := context.Background()
	var n int64
	err := w.conn.QueryRowContext(ctx, `DELETE FROM threads WHERE id = ? RETURNING n`, id).Scan(&n)
	if errors.Is(err, sql.ErrNoRows) {
		return backend.NotFound(id)
	} else if err != nil {
		return err
	}
	if _, err := w.conn.ExecContext(ctx, `DELETE FROM envelopes WHERE thread = ?`, n); err != nil {
		return err
	}
	_, err = w.conn.ExecContext(ctx, `INSERT INTO deletions (change, id) VALUES (?, ?)`, change, id)
	return err
}
