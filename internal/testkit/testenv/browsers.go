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
	return browser(t, "STENO_CHROMIUM", "chromium", "chromium-browser", "google-chrome")
}

// Firefox is [Chromium] for Firefox, which $STENO_FIREFOX may name.
func Firefox(t testing.TB) string {
	t.Helper()
	return browser(t, "STENO_FIREFOX", "firefox-esr", "firefox")
}

func browser(t testing.TB, variable string, names ...string) string {
	t.Helper()
	Slow(t)
	if name := os.Getenv(variable); name != "" {
		names = []string{name}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	missing(t, names[0]+` is missing; "make tools" installs it, or set `+variable+" to its path")
	return ""
}
