// Package golden keeps what a test expects in files, and compares transcripts.
//
// Use [Text] to hold any text against a file. Use [Line] to write an envelope for
// review, and [Diff] to say how two transcripts of such lines differ. With
// STENO_UPDATE=1 in the environment, the files are rewritten.
package golden

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// UpdateVariable is the environment variable that, set to 1, rewrites golden
// files. It is no flag, since a library's flag collides with a test's own.
const UpdateVariable = "STENO_UPDATE"

// Text fails the test unless the file at path holds got.
func Text(t testing.TB, path, got string) {
	t.Helper()
	if err := Compare(path, got, func(want, got string) string { return cmp.Diff(want, got) }); err != nil {
		t.Error(err)
	}
}

// Compare returns an error unless diff finds no difference between the file at
// path and got. When updating, it writes got there first.
func Compare(path, got string, diff func(want, got string) string) error {
	if os.Getenv(UpdateVariable) == "1" {
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			return err
		}
	}
	want, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is missing (run the test with %s=1 to write it)", path, UpdateVariable)
	}
	if err != nil {
		return err
	}
	if d := diff(string(want), got); d != "" {
		return fmt.Errorf("%s differs (-want +got; run the test with %s=1 to accept the change):\n%s", path, UpdateVariable, d)
	}
	return nil
}
