package sqlite

import (
	"errors"
	"fmt"

	"modernc.org/sqlite"
	lib "modernc.org/sqlite/lib"

	"github.com/steno/steno"
	"github.com/steno/steno/store"
)

var (
	errForeign = errors.New("not a steno store")
	errBusy    = errors.New("the database is locked")
)

// causes puts SQLite's primary result codes into a user's terms.
var causes = map[int]string{
	lib.SQLITE_FULL:     "the disk is full",
	lib.SQLITE_IOERR:    "the disk failed, is full, or limits the file's size",
	lib.SQLITE_READONLY: "the file or its folder is read-only",
	lib.SQLITE_CANTOPEN: "the file and its folder must be readable and writable",
	lib.SQLITE_NOTADB:   errForeign.Error(),
}

func code(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return lib.SQLITE_OK
}

func busy(err error) bool {
	return code(err) == lib.SQLITE_BUSY || code(err) == lib.SQLITE_PROTOCOL || errors.Is(err, errBusy)
}

// explain names the file and the cause, unless err is about a thread.
func (s *Store) explain(err error) error {
	if err == nil || errors.Is(err, store.ErrNotFound) || errors.Is(err, steno.ErrConflict) {
		return err
	}
	if code(err) == lib.SQLITE_CORRUPT {
		err = fmt.Errorf("%w: %w", store.ErrDamaged, err)
	}
	if cause, ok := causes[code(err)]; ok {
		return fmt.Errorf("store %s: %s: %w", s.path, cause, err)
	}
	return fmt.Errorf("store %s: %w", s.path, err)
}
