// Package testenv finds the programs that this project's tests run: the pinned
// tools that "make tools" installs into .tools, and steno's own command.
//
// A test whose tool is missing is skipped. With STENO_INTEGRATION=1, which
// "make test" sets, it fails instead.
package testenv

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// Root returns the folder that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	for dir := startDir; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			t.Fatalf("testenv: no go.mod in or above %q", startDir)
		}
	}
}

// startDir is read before any test can change the working directory.
var startDir, _ = os.Getwd()

// Tool returns the absolute path of the first file in .tools that matches
// pattern, a slash-separated glob such as "bin/golangci-lint".
func Tool(t testing.TB, pattern string) string {
	t.Helper()
	Slow(t)
	tools := filepath.Join(Root(t), ".tools")
	matches, err := fs.Glob(os.DirFS(tools), pattern)
	if err != nil {
		t.Fatalf("testenv: %q: %v", pattern, err)
	}
	if len(matches) == 0 {
		missing(t, ".tools/"+pattern+` is missing; "make tools" installs it`)
	}
	return filepath.Join(tools, matches[0])
}

// missing ends a test that lacks a program.
func missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("STENO_INTEGRATION") == "1" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Slow skips the test under -short, which runs only what is quick and needs Go alone.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("it is slow, or runs another program")
	}
}
