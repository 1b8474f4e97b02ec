package rpc

import (
	"regexp"
	"strings"
)

const tailSize = 8 << 10

// controlCodes matches the colours of Codex's log, and what else could act on a terminal.
var controlCodes = regexp.MustCompile(`\x1b\[[0-9;]*m|[^\P{Cc}\n\t]`)

// A tail keeps the last tailSize bytes written to it.
type tail struct{ kept []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	if extra := len(t.kept) - tailSize; extra > 0 {
		t.kept = append(t.kept[:0], t.kept[extra:]...)
	}
	return len(p), nil
}

func (t *tail) String() string {
	return strings.TrimSpace(controlCodes.ReplaceAllString(strings.ToValidUTF8(string(t.kept), ""), ""))
}
