package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

var steno struct {
	once sync.Once
	path string
	err  error
}

// Steno returns the path of the steno command, which it builds once per test
// binary. It needs only Go, and never skips.
func Steno(t testing.TB) string {
	t.Helper()
	root := Root(t)
	steno.once.Do(func() {
		steno.path = filepath.Join(root, ".tools", "build", "steno")
		steno.err = build(root, "./cmd/steno", steno.path)
	})
	if steno.err != nil {
		t.Fatalf("testenv: building steno: %v", steno.err)
	}
	return steno.path
}

// build compiles pkg, relative to dir, to out. It replaces out in one step,
// because the tests of another package may be running it.
func build(dir, pkg, out string) error {
	if err := os.MkdirAll(filepath.Dir(out), 0o755); err != nil {
		return err
	}
	tmp := fmt.Sprintf("%s.%d", out, os.Getpid())
	cmd := exec.Command("go", "build", "-o", tmp, pkg)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return os.Rename(tmp, out)
}
