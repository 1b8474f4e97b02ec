package testenv

import (
	"os/exec"
	"testing"
)

// The pinned versions of Codex. The Makefile installs the same ones.
const (
	OldCodex = "0.147.0"
	NewCodex = "0.177.3"
)

// EachCodex runs f as a subtest for each pinned version of Codex, with the
// path of its native binary.
func EachCodex(t *testing.T, f func(t *testing.T, version, bin string)) {
	t.Helper()
	for _, version := range []string{OldCodex, NewCodex} {
		t.Run(version, func(t *testing.T) { f(t, version, Codex(t, version)) })
	}
}

// Codex returns the path of the native binary of a pinned version.
func Codex(t testing.TB, version string) string {
	t.Helper()
	return Tool(t, "codex-"+version+"/node_modules/@openai/codex-*/vendor/*/bin/codex")
}

// CodexLauncher returns the path of the script that npm installs as "codex",
// which runs the native binary as its child.
func CodexLauncher(t testing.TB, version string) string {
	t.Helper()
	if _, err := exec.LookPath("node"); err != nil {
		missing(t, "Codex's launcher needs Node.js: "+err.Error())
	}
	return Tool(t, "codex-"+version+"/node_modules/.bin/codex")
}
