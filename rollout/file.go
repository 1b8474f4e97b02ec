package rollout

import (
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
//
// A revert begins a new file, so the thread's earlier files are read first. A
// review is done by a thread with a file of its own, but belongs to the thread that
// asked for it: reading either file yields that thread, with the review's bills.
func ReadFile(path string, opts *Options) iter.Seq2[envelope.Envelope, error] {
	return envelopes(opts, func(rd *reader) error {
		rd.shelf = &shelf{near: path}
		parts := rd.shelf.parts(path)
		// That a review's file is finished says nothing of the thread that asked for it.
		rd.opts.Finished = rd.opts.Finished && parts[len(parts)-1] == path
		for _, part := range parts {
			if err := withFile(part, func(f *os.File) error { return rd.read(f, part) }); err != nil {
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
	return withFile(path, func(f *os.File) error { return scan(f, take, bad) })
}

// A header is what a file's first row says of its place among the others.
type header struct {
	thread   string
	reviewOf string // the thread whose review it did
}

// headerOf returns the zero header for a file that cannot be read, or only once.
func headerOf(path string) (h header) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return h
	}
	_ = scanFile(path, func(r *row) error { // whoever reads all of it reports its faults
		h.thread = r.Payload.ID
		if gjson.Get(string(r.Payload.Source), "subagent").Str == "review" {
			h.reviewOf = strings.Clone(r.Payload.Parent)
		}
		return errStopped
	}, func(int, error) {})
	return h
}
