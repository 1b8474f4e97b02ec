package sqlite

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// settings apply to every connection. Only with fullfsync does macOS sync fully.
const settings = "mode=rw&_txlock=immediate&_pragma=synchronous(full)&_pragma=fullfsync(on)" +
	"&_pragma=secure_delete(on)&_pragma=journal_size_limit(16777216)"

func dsn(absolute, query string) string {
	path := "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/")
	return (&url.URL{Scheme: "file", Path: path, RawQuery: query}).String()
}

// creating keeps SQLite from a file while create has it open, since closing any
// descriptor of a file drops all of the process's locks on it.
var creating sync.Mutex

// claim makes sure that path is a steno store or an empty, private file.
func claim(path string, mustExist bool) error {
	creating.Lock()
	defer creating.Unlock()
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && mustExist:
		return fs.ErrNotExist
	case errors.Is(err, fs.ErrNotExist):
		return create(path)
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%w: it is a folder or a device, not a file", errForeign)
	case info.Size() > 0:
		return identify(path)
	case mustExist:
		return fs.ErrNotExist
	}
	return os.Chmod(path, 0o600)
}

// create makes the file, whose mode SQLite gives to those that it keeps beside it.
func create(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return fmt.Errorf("cannot create its folder: %w", err)
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("cannot create it: %w", err)
	}
	return f.Close()
}

// identify reads the file's header alone. An ordinary connection would replay
// another program's journal into its database. writable_schema lets SQLite accept
// a header that counts pages which another process has yet to write.
func identify(path string) error {
	db, err := sql.Open("sqlite", dsn(path, "mode=ro&immutable=1&_pragma=writable_schema(on)"))
	if err != nil {
		return err
	}
	defer db.Close()
	var id int
	if err := db.QueryRow("PRAGMA application_id").Scan(&id); err != nil || id == applicationID {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Size() == 0 {
		return errBusy // a creation that was cut short has just been undone
	}
	return errForeign
}
