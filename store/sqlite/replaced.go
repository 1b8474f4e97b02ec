package sqlite

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/steno/steno/store"
)

// SQLite keeps two files beside a database, and finds them by its name.
const (
	logSuffix   = "-wal"
	indexSuffix = "-shm"
)

// openFiles are the database and the log that a Store has open. SQLite goes on
// writing to them after they have lost their names, where nobody would read it.
type openFiles struct {
	path          string // of the database, without links
	database, log fs.FileInfo
	replaced      atomic.Bool
}

func statFiles(path string) (*openFiles, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	f := &openFiles{path: path}
	f.database, err = os.Stat(path)
	if err != nil {
		return nil, err
	}
	f.log, err = os.Stat(path + logSuffix)
	return f, err
}

// check returns [store.ErrReplaced] once either file has lost its name, even if it
// gets it back.
func (f *openFiles) check() error {
	if !f.replaced.Load() && isAt(f.database, f.path) && isAt(f.log, f.path+logSuffix) {
		return nil
	}
	f.replaced.Store(true)
	return store.ErrReplaced
}

// isAt reports whether path still names file. A path that cannot be looked at, as
// when a folder's mode has changed, is taken to.
func isAt(file fs.FileInfo, path string) bool {
	now, err := os.Stat(path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return os.SameFile(file, now)
}

// rescueLog empties the log into the database that was moved, and takes the log from
// its path, where SQLite would apply it to another database. The caller has the writer.
func (s *Store) rescueLog() {
	f := s.files
	w := s.writer
	if isAt(f.database, f.path) && isAt(f.log, f.path+logSuffix) {
		return
	}
	atPath := isAt(f.log, f.path+logSuffix)
	if _, err := os.Stat(f.path); err == nil && atPath {
		var last int64
		if err := w.scan(selectChange, nil, &last); err != nil || last != w.committed {
			return // the log may hold what was written to the database that took the name
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), logPatience)
	defer cancel()
	if err := whileBusy(ctx, nil, w.emptyLog); err == nil && atPath {
		// If these stay, they are empty, and SQLite resets them once nobody has them open.
		_ = os.Remove(f.path + indexSuffix)
		_ = os.Remove(f.path + logSuffix)
	}
}
