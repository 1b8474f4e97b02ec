package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/store"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantStatus runs a command line, whose output must hold text.
func wantStatus(t *testing.T, want int, text string, args ...string) {
	t.Helper()
	if status, stdout, stderr := invoke(t, "", args...); status != want || !strings.Contains(stdout+stderr, text) {
		t.Fatalf("%q: status %d, want %d and %q:\n%s%s", args, status, want, text, stdout, stderr)
	}
}

// wantState checks the state of the newest thread, and returns its id.
func wantState(t *testing.T, where, want string) string {
	t.Helper()
	thread := succeedJSON[listing](t, "list", "--store", where).Threads[0]
	if thread.State != want {
		t.Fatalf("the state is %q, want %q", thread.State, want)
	}
	return thread.ID
}

// copyRollout puts a recording's rollout in folder, last written at the given time.
func copyRollout(t *testing.T, name, folder string, written time.Time) string {
	t.Helper()
	path := filepath.Join(folder, "rollout-"+strings.ReplaceAll(name, "/", "-")+".jsonl")
	data, err := os.ReadFile(corpus.Get(t, name).RolloutPath)
	check(t, err)
	check(t, os.MkdirAll(folder, 0o700))
	check(t, os.WriteFile(path, data, 0o600))
	check(t, os.Chtimes(path, written, written))
	return path
}

func TestAnImportedTurnRunsUntilItsFileIsSilentForAnHour(t *testing.T) {
	t.Parallel()
	eachBackEnd(t, func(t *testing.T, fresh func() string) {
		where, written := storeFlag(fresh()), time.Now().Add(-50*time.Minute).Truncate(time.Second)
		flag := "--store=" + string(where)
		succeed(t, "import", flag, copyRollout(t, "0.177.3/killed-command", t.TempDir(), written))
		id := wantState(t, string(where), "running")
		wantStatus(t, 0, "still_running", "verify", flag)
		wantStatus(t, exitFailure, "is being recorded", "rm", flag, id)

		check(t, where.read(t.Context(), func(s store.Store) error {
			until, err := s.(store.Leaser).LeasedUntil(t.Context(), id)
			if check(t, err); !until.Equal(written.Add(time.Hour)) {
				t.Errorf("the file was written at %v, and its lease ends at %v", written, until)
			}
			return s.(store.Leaser).Lease(t.Context(), []string{id}, written) // as if that time had come
		}))
		wantState(t, string(where), "unrecorded")
		wantStatus(t, exitFailure, "(unrecorded)", "verify", flag)
		wantStatus(t, exitFailure, "the bill may be short", "usage", flag)
		succeed(t, "rm", flag, id)
	})
}
