package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Backup copies the store as it is at one moment to a new file, for the user alone
// to read. Writers go on meanwhile. The file appears only once it is whole, and the
// error for a path that is taken wraps [fs.ErrExist].
func (s *Store) Backup(ctx context.Context, path string) error {
	// SQLite would apply another database's log to the copy.
	for _, name := range []string{path, path + logSuffix} {
		if _, err := os.Lstat(name); err == nil {
			return fmt.Errorf("%s: %w", name, fs.ErrExist)
		}
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(folder, ".steno-backup-*")
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", path, cause.Err)
	} else if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }() // it is gone if all went well
	err = s.do(ctx, func() error {
		_, err := s.db.ExecContext(ctx, `VACUUM INTO ?`, draft.Name())
		return err
	})
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return fmt.Errorf("copying to %s: %w", path, err)
	}
	return os.Rename(draft.Name(), path)
}
