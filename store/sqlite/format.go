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
const format1Tables = `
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

// format2 is what format 2 adds to those tables.
const format2 = `
ALTER TABLE threads ADD COLUMN edition INTEGER NOT NULL DEFAULT 0; -- the change that began or rewrote it
ALTER TABLE threads ADD COLUMN loose INTEGER NOT NULL DEFAULT 0;   -- the bytes of its rows in envelopes
CREATE TABLE blocks (
	thread INTEGER NOT NULL, -- threads.n
	first  INTEGER NOT NULL, -- the seq of its first envelope
	next   INTEGER NOT NULL, -- the seq after its last
	size   INTEGER NOT NULL, -- of its text
	crc    INTEGER NOT NULL, -- of zstd
	zstd   BLOB NOT NULL,    -- JSON lines
	PRIMARY KEY (thread, next)
) STRICT;
CREATE TABLE statements (
	thread  INTEGER PRIMARY KEY, -- threads.n
	change  INTEGER NOT NULL,    -- it holds while this is threads.change
	charges BLOB NOT NULL
) STRICT;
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
PRAGMA user_version = 2;`

const (
	selectVersion = `PRAGMA user_version`
	selectThread  = `SELECT n, id, crc, summary FROM threads WHERE id = ?`
	selectChange  = `SELECT max(coalesce((SELECT max(change) FROM threads), 0), coalesce((SELECT max(change) FROM deletions), 0))`
)

// setUp creates the tables of an empty file, and checks the version of any other.
// The log comes last, so that the application id is in the file itself.
func setUp(db *sql.DB, mustExist bool) error {
	err := scanVersion(db.QueryRow(selectVersion))
	if errors.Is(err, fs.ErrNotExist) && !mustExist {
		err = createTables(db)
	}
	if err != nil {
		return err
	}
	// The connection may remember the file as empty. While another process has the lock,
	// SQLite would then answer "no such table" where it means "busy".
	if _, err := db.Exec(`SELECT 1 FROM sqlite_schema`); err != nil {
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
	if err := scanVersion(tx.QueryRow(selectVersion)); !errors.Is(err, fs.ErrNotExist) {
		return err // another process came first
	}
	// The index of an earlier database's log may still be in use by that one's writers,
	// and its search index has its words.
	var path string
	if err := tx.QueryRow(`SELECT file FROM pragma_database_list WHERE name = 'main'`).Scan(&path); err != nil {
		return err
	}
	for _, suffix := range []string{indexSuffix, searchSuffix} {
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if _, err := tx.Exec(fmt.Sprintf("PRAGMA application_id = %d; %s %s", applicationID, format1Tables, format2)); err != nil {
		return err
	}
	return tx.Commit()
}

func scanVersion(row *sql.Row) error {
	var version int
	if err := row.Scan(&version); err != nil {
		return err
	}
	return checkVersion(version)
}

func checkVersion(version int) error {
	switch {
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
	if t.Agent == "" && t.Cwd != "" { // only format 1 has a session without an agent
		backend.FillIn(&t)
	}
	return t, nil
}

func checksum(text []byte) int64 { return int64(crc32.ChecksumIEEE(text)) }

func timeOfTicks(n int64) time.Time { return time.Unix(time.Time{}.Unix()+n/1e7, n%1e7*100) }
