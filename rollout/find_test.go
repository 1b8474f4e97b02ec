//go:build unix

package rollout_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/rollout"
)

func TestFindFollowsLinksOnceAndOpensNoFIFO(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	at := func(name string) string { return filepath.Join(root, name) }
	err := errors.Join(
		os.MkdirAll(at("sessions/2026"), 0o700),
		os.MkdirAll(at("disk/02"), 0o700),
		os.WriteFile(at("disk/02/a.jsonl"), nil, 0o600),
		os.Symlink(at("disk"), at("sessions/2026/01")),
		os.Symlink(at("sessions"), at("disk/loop")),
		os.Symlink(at("unmounted"), at("sessions/2026/02")),
		syscall.Mkfifo(at("sessions/pipe.jsonl"), 0o600),
	)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]error{}
	for path, err := range rollout.Find(at("sessions")) {
		got[strings.TrimPrefix(path, root)] = errors.Unwrap(err)
	}
	want := map[string]error{
		"/sessions/2026/01/02/a.jsonl": nil,
		"/sessions/2026/02":            syscall.ENOENT,
		"/sessions/pipe.jsonl":         rollout.ErrNotRegular,
	}
	if diff := cmp.Diff(want, got, cmp.Comparer(errors.Is)); diff != "" {
		t.Error(diff)
	}
}
