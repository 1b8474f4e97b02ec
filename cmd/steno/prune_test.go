//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/store"
)

type hitList struct{ Hits []store.Hit }

// storeThread writes a thread of one prompt for each time, so many days ago.
func storeThread(t *testing.T, where, id, text string, daysAgo ...int) {
	t.Helper()
	s, err := new(storeFlag(where)).create(t.Context())
	check(t, err)
	for seq, days := range daysAgo {
		e := envelope.Envelope{ThreadID: id, Seq: int64(seq), Kind: envelope.UserMessage, Text: text, Time: time.Now().AddDate(0, 0, -days)}
		check(t, s.Write(t.Context(), []envelope.Envelope{e}))
	}
	check(t, s.Close())
}

func storedIDs(t *testing.T, where string) (ids string) {
	t.Helper()
	for _, thread := range succeedJSON[listing](t, "list", "--store", where).Threads {
		ids += thread.ID + " "
	}
	return ids
}

func TestSearchMarksItsMatchesAndCannotDriveTheTerminal(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, fresh func() string) {
		where := fresh()
		storeThread(t, where, "old", "Fix the flaky migration \x1b]0;title\a\u202e test", 100)
		storeThread(t, where, "new", "A flaky build", 1)
		got := succeed(t, "search", "--store", where, "test", "FLAKY")
		if !strings.Contains(got, "Fix the «flaky» migration") || strings.Contains(got, "build") || strings.ContainsAny(got, "\x1b\a\u202e") {
			t.Errorf("got %q", got)
		}
		want := []store.Hit{{ThreadID: "new", Kind: envelope.UserMessage, Snippet: "A flaky build", Matches: [][2]int{{2, 7}}}}
		if diff := cmp.Diff(want, succeedJSON[hitList](t, "search", "--store", where, "--since", "7d", "flaky").Hits); diff != "" {
			t.Error(diff)
		}
		wantStatus(t, 0, "nothing has", "search", "--store", where, "absent")
		wantStatus(t, 0, "no thread matches", "usage", "--store", where, "--project", "absent")
		wantStatus(t, 2, "no letter or digit", "search", "--store", where, "*")
	})
}

func TestRmByTimeAsksAndSparesWhatWasUsedSince(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, fresh func() string) {
		where := fresh()
		storeThread(t, where, "new", "Kept.", 1)
		storeThread(t, where, "resumed", "Kept.", 200, 2)
		storeThread(t, where, "old", "Forgotten.", 200, 100)
		wantStatus(t, 2, "either one THREAD or a filter", "rm", "--store", where, "--yes")
		for _, answer := range []string{"", "n\n", "\n"} {
			status, _, stderr := invoke(t, answer, "rm", "--store", where, "--before", "90d")
			if status != exitFailure || !strings.Contains(stderr, "deletes 1 thread") || storedIDs(t, where) != "new resumed old " {
				t.Errorf("after the answer %q: status %d: %s", answer, status, stderr)
			}
		}
		if status, _, stderr := invoke(t, "y\r\n", "rm", "--store", where, "--until", "90d"); status != 0 || storedIDs(t, where) != "new resumed " {
			t.Errorf("status %d: %s", status, stderr)
		}
		wantStatus(t, 0, "deleted 1 thread", "rm", "--store", where, "--since", "30d", "--yes")
		if got := storedIDs(t, where); got != "resumed " {
			t.Errorf("left: %s", got)
		}
	})
}

func TestKeptBillsAreTheSameAndNoContentReturns(t *testing.T) {
	t.Parallel()
	eachBackEnd(t, func(t *testing.T, fresh func() string) {
		for _, name := range []string{"0.147.0/multi-turn", "0.177.3/multi-turn", "0.177.3/update-plan"} {
			where := fresh()
			r := corpus.Get(t, name)
			id := r.Truth(t).Threads[0].ID
			succeed(t, replayArgs(r, "--store", where)...)
			prompt := succeedJSON[listing](t, "list", "--store", where).Threads[0].Prompt
			phrase := `"` + prompt + `"`
			if len(succeedJSON[hitList](t, "search", "--store", where, phrase).Hits) == 0 {
				t.Fatalf("%s: %s is not found", name, phrase)
			}
			bill := func() string { return succeed(t, "usage", "--store", where, "--by", "day,project,model", "--csv") }
			before := bill()

			wantStatus(t, 0, "deleted the content of 1 thread", "rm", "--store", where, "--agent", "codex", "--keep-bills", "--yes")
			kept := succeed(t, "show", "--store", where, id)
			succeed(t, "import", "--store", where, r.RolloutPath)
			succeed(t, replayArgs(r, "--store", where)...)
			wantStored(t, where, kept)
			succeed(t, "verify", "--store", where)
			if hits := succeedJSON[hitList](t, "search", "--store", where, phrase).Hits; bill() != before || len(hits) > 0 {
				t.Errorf("%s: found %v, and the bill went from\n%sto\n%s", name, hits, before, bill())
			}
			for place, text := range everythingOf(t, where, id) {
				if strings.Contains(text, prompt) {
					t.Errorf("%s: the prompt is in %s", name, place)
				}
			}
		}
	})
}

func TestRedactTakesOutWhatWasStoredAndNoImportBringsItBack(t *testing.T) {
	t.Parallel()
	token := "ghp" + "_" + strings.Repeat("ab3de6gh9", 4)
	eachBackEnd(t, func(t *testing.T, fresh func() string) {
		for _, name := range []string{"0.147.0/hello", "0.177.3/hello"} {
			where := fresh()
			r := corpus.Get(t, name)
			id := r.Truth(t).Threads[0].ID
			plain := fresh()
			succeed(t, "import", "--store", plain, r.RolloutPath)
			prompt := succeedJSON[listing](t, "list", "--store", plain).Threads[0].Prompt
			rollout := copyRollout(t, name, t.TempDir(), time.Now())
			text, err := os.ReadFile(rollout)
			check(t, err)
			leaky := strings.ReplaceAll(string(text), prompt, token+" acme12345 "+prompt)
			check(t, os.WriteFile(rollout, []byte(leaky), 0o600))
			succeed(t, "import", "--store", where, "--no-redact", rollout)
			if len(succeedJSON[hitList](t, "search", "--store", where, token).Hits) != 1 {
				t.Fatal("the secret was not stored")
			}

			wantStatus(t, 0, "redacted 1 envelope in 1 of 1", "redact", "--store", where, "--redact", `acme\d+`)
			wantStatus(t, 0, "redacted 0 envelopes", "redact", "--store", where)
			for place, text := range everythingOf(t, where, id) {
				if strings.Contains(text, token[6:]) || strings.Contains(text, "cme12345") {
					t.Errorf("%s: a secret is in %s", name, place)
				}
			}
			redacted := succeed(t, "show", "--store", where, id)
			moved := filepath.Join(t.TempDir(), filepath.Base(rollout))
			check(t, os.Rename(rollout, moved))
			succeed(t, "import", "--store", where, "--no-redact", moved)
			wantStored(t, where, redacted)
			succeed(t, "verify", "--store", where)
		}
	})
}
