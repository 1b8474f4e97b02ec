package sqlite

import (
	"database/sql"
	"testing"
)

func TestAConnectionThatSawTheFileEmptyFindsItsTablesUnderALock(t *testing.T) {
	path := tempPath(t)
	must(t, create(path))
	connect := func() *sql.DB {
		db, err := sql.Open("sqlite", dsn(path, settings))
		must(t, err)
		t.Cleanup(func() { _ = db.Close() })
		return db
	}
	early, other := connect(), connect()
	_, err := early.Exec(`SELECT 1 FROM sqlite_schema`)
	must(t, err, createTables(other), setUp(early, false))

	// Until its first read in the log's mode, a connection holds nobody back.
	_, err = other.Exec(`PRAGMA locking_mode = exclusive; DELETE FROM leases`)
	must(t, err)
	if _, err := early.Exec(`SELECT 1 FROM threads`); !busy(err) {
		t.Errorf("got %v", err)
	}
}
