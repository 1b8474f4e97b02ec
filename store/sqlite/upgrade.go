package sqlite

import (
	"context"
	"database/sql"
	"errors"

	lib "modernc.org/sqlite/lib"

	"github.com/steno/steno/store"
)

// An upgrade first adds the tables of format 2, which stops the writers of format 1.
// It then rewrites each thread, and last makes the file small. Each step is a
// transaction, and the file is a whole store after any of them. The table upgrading
// lists the threads that are left, and is dropped at the end.
//
// Format 1 did not keep the time of a deletion, and let an import bring the thread back.
const beginUpgrade = format2 + `
INSERT INTO removals SELECT DISTINCT id, unixepoch() * 1000 FROM deletions WHERE id NOT IN (SELECT id FROM threads);
CREATE TABLE upgrading (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
INSERT INTO upgrading SELECT id FROM threads;`

const selectUpgrading = `SELECT count(*) FROM sqlite_schema WHERE name = 'upgrading'`

// requireFormat makes sure that the transaction writes to a file of the present format.
func (w *writer) requireFormat() error {
	var version int
	if err := w.scan(selectVersion, nil, &version); err != nil {
		return err
	}
	if version != 1 {
		return checkVersion(version)
	}
	_, err := w.conn.ExecContext(context.Background(), beginUpgrade)
	return err
}

// upgraded reports whether the file has the tables of format 2.
func (s *Store) upgraded() (bool, error) {
	if s.current.Load() {
		return true, nil
	}
	var version int
	err := s.db.QueryRow(selectVersion).Scan(&version)
	s.current.Store(version >= formatVersion)
	return version >= formatVersion, err
}

// upgrade carries an upgrade out, or on. A file that cannot be written is read as it is,
// so that a full disk keeps nobody from their transcripts.
func (s *Store) upgrade(ctx context.Context, progress func(done, total int)) error {
	var upgraded, unfinished bool
	err := s.do(ctx, func() (err error) {
		upgraded, err = s.upgraded()
		return errors.Join(err, s.db.QueryRow(selectUpgrading).Scan(&unfinished))
	})
	if err != nil || upgraded && !unfinished {
		return err
	}
	err = s.upgradeThreads(ctx, progress)
	switch code(err) {
	case lib.SQLITE_READONLY, lib.SQLITE_FULL, lib.SQLITE_IOERR, lib.SQLITE_CORRUPT:
		return nil
	}
	return err
}

func (s *Store) upgradeThreads(ctx context.Context, progress func(done, total int)) error {
	var total, left int
	err := s.whileUpgrading(ctx, func(w *writer) error {
		return w.scan(`SELECT (SELECT count(*) FROM threads), (SELECT count(*) FROM upgrading)`, nil, &total, &left)
	})
	for err == nil {
		var id sql.NullString
		err = s.whileUpgrading(ctx, func(w *writer) error {
			if err := w.scan(`SELECT min(id) FROM upgrading`, nil, &id); err != nil || !id.Valid {
				return err
			}
			return w.upgradeThread(id.String)
		})
		if err == nil && !id.Valid {
			return s.finishUpgrade(ctx)
		}
		left--
		if err == nil && progress != nil {
			progress(max(total-left, 0), total)
		}
	}
	if errors.Is(err, errUpgraded) {
		return nil
	}
	return err
}

var errUpgraded = errors.New("another process has finished the upgrade")

func (s *Store) whileUpgrading(ctx context.Context, apply func(w *writer) error) error {
	return s.change(ctx, func(w *writer) error {
		var unfinished bool
		if err := w.scan(selectUpgrading, nil, &unfinished); err != nil {
			return err
		}
		if !unfinished {
			return errUpgraded
		}
		return apply(w)
	})
}

// upgradeThread leaves a damaged thread as it is, for its readers to find.
func (w *writer) upgradeThread(id string) error {
	if err := w.exec(`DELETE FROM upgrading WHERE id = ?`, id); err != nil {
		return err
	}
	if err := w.exec(`SAVEPOINT thread`); err != nil {
		return err
	}
	t, err := w.thread(id)
	if err == nil && t.n != 0 {
		_, err = w.rewrite(t, nil)
	}
	if errors.Is(err, store.ErrDamaged) {
		return w.exec(`ROLLBACK TO thread`)
	}
	return err
}

func (s *Store) finishUpgrade(ctx context.Context) error {
	// Without room for a copy the file stays large, and later writes fill its free pages.
	_ = s.withWriter(ctx, func() error { return s.writer.exec(`VACUUM`) })
	return s.change(ctx, func(w *writer) error { return w.exec(`DROP TABLE IF EXISTS upgrading`) })
}
