package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

// A writer is the one connection of a Store that writes.
type writer struct {
	turn     chan struct{} // held for a transaction
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
	// lastChange is the highest change number that is taken, and committed is that as of
	// this writer's last transaction.
	lastChange, committed int64

	text    []byte // a sealer's buffer
	tallies tallies
}

func newWriter(db *sql.DB) (*writer, error) {
	conn, err := db.Conn(context.Background())
	if err != nil {
		return nil, err
	}
	w := &writer{turn: make(chan struct{}, 1), conn: conn, prepared: map[string]*sql.Stmt{}}
	// A first read also opens the log, which then stays for as long as conn.
	if err := w.scan(selectChange, nil, &w.committed); err != nil {
		return nil, errors.Join(err, w.close())
	}
	return w, nil
}

func (w *writer) close() (err error) {
	for _, stmt := range w.prepared {
		err = errors.Join(err, stmt.Close())
	}
	return errors.Join(err, w.conn.Close())
}

// withWriter runs use while nothing else of this Store uses the writer.
func (s *Store) withWriter(ctx context.Context, use func() error) error {
	err := backend.Bounded(ctx, s.stallTimeout, func(ctx context.Context) error {
		select {
		case s.writer.turn <- struct{}{}:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	if err != nil {
		return s.explain(err)
	}
	defer func() { <-s.writer.turn }()
	err = s.do(ctx, use)
	if errors.Is(err, store.ErrReplaced) {
		s.inUse.RLock()
		defer s.inUse.RUnlock()
		s.rescueLog() // does nothing on a writer that is closed
	}
	return err
}

// change runs apply in a transaction.
func (s *Store) change(ctx context.Context, apply func(w *writer) error) error {
	w := s.writer
	defer signal(s.poller.wake)
	return s.withWriter(ctx, func() error {
		if err := w.exec(`BEGIN IMMEDIATE`); err != nil {
			return err
		}
		if err := w.commit(apply); err != nil {
			_ = w.exec(`ROLLBACK`) // fails if SQLite has rolled back already
			w.tallies = nil
			return err
		}
		return s.files.check()
	})
}

func (w *writer) commit(apply func(w *writer) error) error {
	// A later release may have upgraded the file since Open.
	if err := w.requireFormat(); err != nil {
		return err
	}
	if err := w.scan(selectChange, nil, &w.lastChange); err != nil {
		return err
	}
	if err := apply(w); err != nil {
		return err
	}
	if err := w.exec(`COMMIT`); err != nil {
		return err
	}
	w.committed = w.lastChange
	return nil
}

// nextChange takes a change number. The numbers follow the clock, so that a backup which
// is put in the file's place does not use one again for something else.
func (w *writer) nextChange() int64 {
	w.lastChange = max(w.lastChange+1, time.Now().UnixMicro())
	return w.lastChange
}

func (w *writer) prepare(statement string) (*sql.Stmt, error) {
	if stmt := w.prepared[statement]; stmt != nil {
		return stmt, nil
	}
	stmt, err := w.conn.PrepareContext(context.Background(), statement)
	if err == nil {
		w.prepared[statement] = stmt
	}
	return stmt, err
}

func (w *writer) exec(statement string, args ...any) error {
	stmt, err := w.prepare(statement)
	if err != nil {
		return err
	}
	_, err = stmt.Exec(args...)
	return err
}

func (w *writer) query(statement string, args ...any) (*sql.Rows, error) {
	stmt, err := w.prepare(statement)
	if err != nil {
		return nil, err
	}
	return stmt.Query(args...)
}

// scan reads the first row of a query.
func (w *writer) scan(statement string, args []any, dest ...any) error {
	stmt, err := w.prepare(statement)
	if err != nil {
		return err
	}
	return stmt.QueryRow(args...).Scan(dest...)
}
