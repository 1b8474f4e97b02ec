package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
)

// ReadFile is [Read] for the file at path, together with the others that its
// thread is made of. It looks for them in the same Codex home, else the same folder.
// The thread's name comes from the session_index.jsonl there.
//
// A revert begins a new file, so the thread's earlier files are read first. A
// review is done by a thread with a file of its own, but belongs to the thread that
// asked for it: reading either file yields that thread, with the review's bills.
// Only a review whose asker has no file is a thread of its own.
func ReadFile(path string, opts *Options) iter.Seq2[envelope.Envelope, error] {
	return envelopes(opts, func(rd *reader) error {
		rd.shelf = newShelf(cmp.Or(rd.opts.Index, new(Index)), path)
		parts := rd.shelf.parts
		// That a review's file is finished says nothing of the thread that asked for it.
		rd.opts.Finished = rd.opts.Finished && parts[len(parts)-1].path == path
		for i, part := range parts {
			finished := rd.opts.Finished || i < len(parts)-1
			if err := withFile(part.path, func(f *os.File) error { return rd.read(f, part.path, finished) }); err != nil {
				return err
			}
		}
		return nil
	})
}

// withFile runs use on the file at path, which it names in any error.
func withFile(path string, use func(*os.File) error) error {
	f, err := os.Open(path)
	if err == nil {
		err = use(f)
		_ = f.Close() // nothing was written
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func scanFile(path string, take func(*row) error, bad func(int, error)) error {
	return withFile(path, func(f *os.File) error { return scan(f, false, take, bad) })
}

// reviewOf returns the thread whose review the one in the file at path did. It
// returns "" also for a file that cannot be read, or only once.
func reviewOf(path string) (asker string) {
	if !isRegular(path) {
		return ""
	}
	_ = scanFile(path, func(r *row) error { // whoever reads all of it reports its faults
		if gjson.Get(string(r.Payload.Source), "subagent").Str == "review" {
			asker = strings.Clone(r.Payload.Parent)
		}
		return errStopped
	}, func(int, error) {})
	return asker
}
