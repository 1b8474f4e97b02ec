package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/steno/steno/internal/testkit/corpus"
)

func TestImportOfAMistypedPathMakesNoStore(t *testing.T) {
	where := newStorePath(t)
	status, _, stderr := invoke(t, "", "import", "--store", where, "nowhere")
	if status != exitFailure || !strings.HasPrefix(stderr, "steno: nowhere: ") || strings.Count(stderr, "\n") != 1 || exists(where) {
		t.Errorf("status %d, stderr %q, a store: %t", status, stderr, exists(where))
	}
}

func TestImportOfAHome(t *testing.T) {
	home, where := t.TempDir(), newStorePath(t)
	t.Setenv("CODEX_HOME", home)
	expect := func(wantStatus int, want string, paths ...string) {
		t.Helper()
		status, stdout, stderr := invoke(t, "", append([]string{"import", "--store", where}, paths...)...)
		if status != wantStatus || stdout != "" || !strings.Contains(stderr, want) {
			t.Fatalf("status %d, stdout %q, stderr %q; want %d and %q", status, stdout, stderr, wantStatus, want)
		}
	}
	place := func(name, from string) string {
		t.Helper()
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		data, err := os.ReadFile(from)
		if err == nil {
			err = os.WriteFile(path, data, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		return path
	}
	expect(1, "there are no session files in "+home)
	expect(1, "is a folder with no session files", home)

	hello := corpus.Get(t, "0.147.0/hello")
	place("archived_sessions/rollout-a.jsonl", hello.RolloutPath)
	bad := place("sessions/2026/01/02/rollout-b.jsonl", hello.StreamPath)
	open := place("sessions/2026/01/02/rollout-c.jsonl", corpus.Get(t, "0.177.3/killed-command").RolloutPath)
	expect(1, bad+": not a Codex rollout: it looks like a capture")
	expect(1, "of 2 threads; stored 0 new envelopes")
	expect(1, "nowhere.jsonl: ", "nowhere.jsonl")
	expect(1, "read 1 file of 1 thread", "nowhere.jsonl", open)

	expect(0, "stored 0 new envelopes", open)
	long := time.Now().Add(-2 * time.Hour)
	if err := os.Chtimes(open, long, long); err != nil {
		t.Fatal(err)
	}
	expect(0, "read 1 file of 1 thread", open)
	if _, stdout, _ := invoke(t, "", "verify", "--store", where); !strings.Contains(stdout, "lost_turn") {
		t.Errorf("the abandoned turn is not lost:\n%s", stdout)
	}
}
