package sqlite

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"time"

	lib "modernc.org/sqlite/lib"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

const (
	applicationID = 0x53544e4f // "STNO"
	formatVersion = 2
)

// A thread's n is never used again, so a reader cannot mistake a thread that was
// written anew for the one that it began with. Each write to a thread and each
// deletion takes the next change number, which is what watchers go by. SQLite
// does not notice when the text of a row changes, so each has its CRC-32 (IEEE).
const schema = `
CREATE TABLE threads (
	n       INTEGER PRIMARY KEY AUTOINCREMENT,
	id      TEXT NOT NULL UNIQUE,
	parent  TEXT NOT NULL,
	updated INTEGER NOT NULL, -- in 100 ns since the year 1
	change  INTEGER NOT NULL,
	crc     INTEGER NOT NULL, -- of summary
	summary TEXT NOT NULL     -- JSON
) STRICT;
CREATE INDEX threads_by_time ON threads (updated DESC, id);
CREATE INDEX threads_by_parent ON threads (parent, updated DESC, id) WHERE parent <> '';
CREATE INDEX threads_by_change ON threads (change);
CREATE TABLE envelopes (
	thread INTEGER NOT NULL, -- threads.n
	seq    INTEGER NOT NULL,
	crc    INTEGER NOT NULL, -- of json
	json   TEXT NOT NULL,
	PRIMARY KEY (thread, seq)
) STRICT;
CREATE TABLE deletions (
	change INTEGER PRIMARY KEY,
	id     TEXT NOT NULL
) STRICT;`

// toFormat2 upgrades a file of format 1. That did not keep the time of a deletion,
// and let an import bring the thread back.
const toFormat2 = `
CREATE TABLE removals (
	id TEXT PRIMARY KEY,
	at INTEGER NOT NULL -- in ms since 1970
) STRICT, WITHOUT ROWID;
CREATE TABLE leases (
	id    TEXT PRIMARY KEY,
	until INTEGER NOT NULL -- in ms since 1970
) STRICT, WITHOUT ROWID;
CREATE TABLE bookmarks (
	owner TEXT NOT NULL,
	name  TEXT NOT NULL,
	value BLOB NOT NULL,
	PRIMARY KEY (owner, name)
) STRICT, WITHOUT ROWID;
INSERT INTO removals SELECT DISTINCT id, unixepoch() * 1000 FROM deletions WHERE id NOT IN (SELECT id FROM threads);
PRAGMA user_version = 2;`

const (
	selectVersion = `PRAGMA user_version`
	selectThread  = `SELECT n, id, crc, summary FROM threads WHERE id = ?`
	selectChange  = `SELECT max(coalesce((SELECT max(change) FROM threads), 0), coalesce((SELECT max(change) FROM deletions), 0))`
)

// setUp creates the tables of an empty file, and checks the version of any other.
// The log comes last, so that the application id is in the file itself.
func setUp(db *sql.DB, mustExist bool) error {
	err := checkVersion(db.QueryRow(selectVersion))
	if errors.Is(err, fs.ErrNotExist) && !mustExist {
		err = createTables(db)
	}
	if err != nil {
		return err
	}
	var mode string
	if err := db.QueryRow("PRAGMA journal_mode = wal").Scan(&mode); err != nil || mode == "wal" {
		return err
	}
	return errors.New("its file system does not support a write-ahead log")
}

func createTables(db *sql.DB) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := checkVersion(tx.QueryRow(selectVersion)); !errors.Is(err, fs.ErrNotExist) {
		return err // another process came first
	}
	// The index of an earlier database's log may still be in use by that one's writers.
	var path string
	if err := tx.QueryRow(`SELECT file FROM pragma_database_list WHERE name = 'main'`).Scan(&path); err != nil {
		return err
	}
	if err := os.Remove(path + indexSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := tx.Exec(fmt.Sprintf("PRAGMA application_id = %d; %s %s", applicationID, schema, toFormat2)); err != nil {
		return err
	}
	return tx.Commit()
}

// upgrade brings the file to the present format in one transaction, and returns the
// format that it then has. A read-only file is read as it is.
func upgrade(db *sql.DB) (version int, err error) {
	if err := db.QueryRow(selectVersion).Scan(&version); err != nil || version >= formatVersion {
		return version, err
	}
	err = migrate(db)
	if code(err) == lib.SQLITE_READONLY {
		return version, nil
	}
	return formatVersion, err
}

func migrate(db *sql.DB) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	var version int
	if err := tx.QueryRow(selectVersion).Scan(&version); err != nil || version >= formatVersion {
		return err // another process came first
	}
	if _, err := tx.Exec(toFormat2); err != nil {
		return err
	}
	return tx.Commit()
}

func checkVersion(row *sql.Row) error {
	var version int
	switch err := row.Scan(&version); {
	case err != nil:
		return err
	case version > formatVersion:
		return backend.NewerFormat(version, formatVersion)
	case version < 1:
		return fs.ErrNotExist
	}
	return nil
}

// scanThread reads the result of selectThread. Without one, n is 0.
func scanThread(row *sql.Row) (n int64, t store.Thread, err error) {
	var crc int64
	var summary []byte
	if err = row.Scan(&n, &t.ID, &crc, &summary); errors.Is(err, sql.ErrNoRows) {
		return 0, t, nil
	} else if err == nil {
		t, err = decodeThread(t.ID, crc, summary)
	}
	return n, t, err
}

func decodeThread(id string, crc int64, summary []byte) (t store.Thread, err error) {
	if checksum(summary) != crc || json.Unmarshal(summary, &t) != nil || t.ID != id {
		return store.Thread{}, fmt.Errorf("%w: the summary of thread %q is not as it was written", store.ErrDamaged, id)
	}
	return t, nil
}

func checksum(text []byte) int64 { return int64(crc32.ChecksumIEEE(text)) }

// An envelopeRow is a row of the table envelopes.
type envelopeRow struct {
	seq, crc int64
	json     []byte
}

func (r *envelopeRow) check(threadID string) error {
	if checksum(r.json) != r.crc {
		return fmt.Errorf("%w: seq %d of thread %q is not as it was written", store.ErrDamaged, r.seq, threadID)
	}
	return nil
}

// ticks is t for the column updated, rounded down, and held to just outside the
// years that an envelope can have.
func ticks(t time.Time) int64 {
	const first, last = -62135596800, 253402300799
	return (min(max(t.Unix(), first-1), last+1)-first)*1e7 + int64(t.Nanosecond()/100)
}

func timeOfTicks(n int64) time.Time { return time.Unix(time.Time{}.Unix()+n/1e7, n%1e7*100) }
