package rollout

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
)

// Find yields the path of each file under folder, whatever its name, in lexical
// order. As Codex does, it follows symbolic links, and it enters no folder twice.
//
// Only regular files come with a nil error. A folder that cannot be listed, a link
// that leads nowhere and a FIFO, socket or device ([ErrNotRegular]) come with an
// [fs.PathError], and the search goes on.
func Find(folder string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		walk(folder, map[string]bool{}, yield)
	}
}

// ErrNotRegular is wrapped by the error for a FIFO, a socket or a device, which is
// not opened, since that may wait for ever.
var ErrNotRegular = errors.New("not a regular file")

// walk reports whether yield wants more. entered has the real paths of folders.
func walk(path string, entered map[string]bool, yield func(string, error) bool) bool {
	info, err := os.Stat(path)
	switch {
	case err != nil || info.Mode().IsRegular():
		return yield(path, err)
	case !info.IsDir():
		return yield(path, &fs.PathError{Op: "open", Path: path, Err: ErrNotRegular})
	}
	resolved, err := filepath.Abs(path)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return yield(path, err)
	}
	if entered[resolved] {
		return true
	}
	entered[resolved] = true
	entries, err := os.ReadDir(path)
	if err != nil && !yield(path, err) {
		return false
	}
	for _, entry := range entries {
		if !walk(filepath.Join(path, entry.Name()), entered, yield) {
			return false
		}
	}
	return true
}
