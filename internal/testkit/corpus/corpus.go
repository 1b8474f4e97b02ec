// Package corpus gives tests the recordings under testdata, and judges a
// transcript by the contract and by a recording's ground truth.
//
// Use [All] or [Get] to find recordings, [Decode] to read steno's output,
// [Faults] to hold any transcript against the contract, and [Recording.Check] to
// hold it against the truth as well.
package corpus

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const truthSuffix = ".truth.json"

// A Recording is the traffic of one connection, with what really happened on it.
type Recording struct {
	// Name is the folder and the scenario: "0.177.3/hello", "cases/huge-line".
	Name string
	// StreamPath is the file of what the server wrote. It may be compressed.
	StreamPath string
	// ClientPath is the file of what the client wrote, or "" if there is none.
	ClientPath string
	// RolloutPath is Codex's own session file of the first thread, or "" if there is
	// none. It may be compressed.
	RolloutPath string
	// Projects is the folder of Claude Code's session files, in a recording of that.
	Projects string

	truthPath string
}

// Real reports whether real Codex wrote the stream.
func (r Recording) Real() bool { return !strings.HasPrefix(r.Name, "cases/") }

// Stream returns what the server wrote, uncompressed, or nil if that was not recorded.
func (r Recording) Stream(t testing.TB) []byte {
	t.Helper()
	if r.StreamPath == "" {
		return nil
	}
	return read(t, r.StreamPath)
}

// Client returns what the client wrote, or nil if that was not recorded.
func (r Recording) Client(t testing.TB) []byte {
	t.Helper()
	if r.ClientPath == "" {
		return nil
	}
	return read(t, r.ClientPath)
}

// All returns every recording, sorted by name.
func All(t testing.TB) []Recording {
	t.Helper()
	var all []Recording
	for _, folder := range []string{"corpus", "cases"} {
		err := filepath.WalkDir(filepath.Join(Dir(t), folder), func(path string, _ fs.DirEntry, err error) error {
			if stem, ok := strings.CutSuffix(path, truthSuffix); ok {
				all = append(all, at(stem))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return all
}

// Get returns the recording with the given [Recording.Name].
func Get(t testing.TB, name string) Recording {
	t.Helper()
	for _, folder := range []string{"corpus", "."} {
		if r := at(filepath.Join(Dir(t), folder, name)); r.StreamPath != "" {
			return r
		}
	}
	t.Fatalf("no recording is named %q", name)
	return Recording{}
}

// Dir returns the testdata folder at the root of the module that the test runs in.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for existing(filepath.Join(dir, "go.mod")) == "" {
		if dir == filepath.Dir(dir) {
			t.Fatal("the test does not run inside a module")
		}
		dir = filepath.Dir(dir)
	}
	return filepath.Join(dir, "testdata")
}

func at(stem string) Recording {
	return Recording{
		Name:        filepath.Base(filepath.Dir(stem)) + "/" + filepath.Base(stem),
		StreamPath:  existing(stem+".jsonl", stem+".jsonl.gz"),
		ClientPath:  existing(stem + ".client.jsonl"),
		RolloutPath: existing(stem+".rollout.jsonl", stem+".rollout.jsonl.gz"),
		truthPath:   stem + truthSuffix,
	}
}

// existing returns the first of paths that exists, or "".
func existing(paths ...string) string {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err == nil && strings.HasSuffix(path, ".gz") {
		var unzipped io.Reader
		if unzipped, err = gzip.NewReader(bytes.NewReader(data)); err == nil {
			data, err = io.ReadAll(unzipped)
		}
	}
	if err != nil {
		t.Fatalf("reading %s: %v", path, err)
	}
	return data
}
