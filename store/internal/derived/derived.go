// Package derived keeps an SQLite database that holds nothing but what can be made
// again. One that is damaged, or of another version, is simply replaced.
package derived

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
	lib "modernc.org/sqlite/lib"

	"github.com/steno/steno/store"
)

// A rollback journal, unlike a log, leaves no copy of a page behind.
const settings = "_txlock=immediate&_pragma=busy_timeout(100)&_pragma=synchronous(normal)&_pragma=secure_delete(on)"

var errOutdated = errors.New("it is of another version")

// A DB is such a database. It is opened at its first use, and is safe for concurrent use.
type DB struct {
	path, schema string

	turn   chan struct{} // held by the one user of the fields below
	db     *sql.DB
	file   fs.FileInfo
	closed bool
}

// New returns the database at an absolute path or, for "", one that lasts until Close.
// Any change to the text of its schema makes it another version.
func New(path, schema string) *DB {
	return &DB{path: path, schema: schema, turn: make(chan struct{}, 1)}
}

// Use calls use with the database. It does so again after another process's lock, and
// after it has replaced a damaged file.
func (d *DB) Use(ctx context.Context, use func(*sql.DB) error) error {
	return d.use(ctx, true, use)
}

// UseIfMade is Use, but does nothing if the database has never been made.
func (d *DB) UseIfMade(ctx context.Context, use func(*sql.DB) error) error {
	return d.use(ctx, false, use)
}

func (d *DB) use(ctx context.Context, create bool, use func(*sql.DB) error) error {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if d.closed {
		return store.ErrClosed
	}
	replaced := false
	for ctx.Err() == nil {
		err := d.open(create)
		if d.db != nil && err == nil {
			err = use(d.db)
		}
		// An error of the store that is being read is wrapped, and says nothing of this file.
		own, _ := err.(*sqlite.Error) //nolint:errorlint // see above
		code := lib.SQLITE_OK
		if own != nil {
			code = own.Code() & 0xff
		}
		unusable := code == lib.SQLITE_CORRUPT || code == lib.SQLITE_NOTADB || errors.Is(err, errOutdated)
		switch {
		case code == lib.SQLITE_BUSY:
		case unusable && !replaced:
			replaced = true
			if err := d.remove(); err != nil {
				return err
			}
		case own != nil:
			return fmt.Errorf("%s: %w", d.path, err)
		default:
			return err
		}
	}
	return ctx.Err()
}

func (d *DB) open(create bool) error {
	file, missing := os.Stat(d.path)
	if d.db != nil && (d.path == "" || os.SameFile(d.file, file)) {
		return nil
	}
	if err := d.release(); err != nil || missing != nil && !create {
		return err
	}
	name := "file:"
	if d.path != "" {
		name = (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(d.path), "/")}).String()
		if err := createPrivate(d.path); err != nil {
			return err
		}
		d.file, _ = os.Stat(d.path) // without it, the next use only opens the file again
	}
	db, err := sql.Open("sqlite", name+"?"+settings)
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1)
	if err := d.setUp(db); err != nil {
		_ = db.Close() // nothing was written
		return err
	}
	d.db = db
	return nil
}

// createPrivate never opens a file that exists, since closing any descriptor of a
// file drops all of the process's locks on it.
func createPrivate(path string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return f.Close()
}

func (d *DB) setUp(db *sql.DB) error {
	want := crc32.ChecksumIEEE([]byte(d.schema))>>1 | 1
	var version uint32
	if err := db.QueryRow(`PRAGMA user_version`).Scan(&version); err != nil || version == want {
		return err
	}
	return Update(db, func(tx *sql.Tx) error {
		if err := tx.QueryRow(`PRAGMA user_version`).Scan(&version); err != nil || version == want {
			return err // another process came first
		}
		if version != 0 {
			return errOutdated
		}
		_, err := tx.Exec(fmt.Sprintf("%s; PRAGMA user_version = %d", d.schema, want))
		return err
	})
}

// Update runs change in a transaction that no other process can write during.
func Update(db *sql.DB, change func(*sql.Tx) error) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// Check reads the whole database, and drops it if it is damaged.
func (d *DB) Check(ctx context.Context) error {
	return d.UseIfMade(ctx, func(db *sql.DB) error {
		var verdict string
		if err := db.QueryRow(`PRAGMA integrity_check(1)`).Scan(&verdict); err != nil || verdict == "ok" {
			return err
		}
		return d.remove()
	})
}

// Drop deletes the database. The next use makes it anew.
func (d *DB) Drop(ctx context.Context) error {
	return d.UseIfMade(ctx, func(*sql.DB) error { return d.remove() })
}

func (d *DB) remove() error {
	if err := d.release(); err != nil || d.path == "" {
		return err
	}
	for _, path := range []string{d.path + "-journal", d.path} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (d *DB) release() error {
	db := d.db
	d.db = nil
	if db == nil {
		return nil
	}
	return db.Close()
}

// Close waits for the use in progress, and releases the database.
func (d *DB) Close() error {
	d.turn <- struct{}{}
	defer func() { <-d.turn }()
	d.closed = true
	return d.release()
}
