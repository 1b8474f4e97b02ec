package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Chromium returns the path of the browser that $STENO_CHROMIUM names, or else
// of one in PATH. The Makefile looks for the same names.
func Chromium(t testing.TB) string {
	t.Helper()
	Slow(t)
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	if name := os.Getenv("STENO_CHROMIUM"); name != "" {
		names = []string{name}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	missing(t, names[0]+` is missing; "make tools" installs Chromium, or set STENO_CHROMIUM to its path`)
	return ""
}
