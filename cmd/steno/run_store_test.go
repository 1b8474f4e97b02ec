//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/report"
	"github.com/steno/steno/stenotest"
)

func TestARunAndItsResumeAreOneStoredTranscript(t *testing.T) {
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		codex := stenotest.NewCodex(t, bin, stenotest.Script(
			stenotest.Reply{stenotest.Say("Unkept."), stenotest.Bill{Input: 7, Output: 7}},
			stenotest.Reply{stenotest.Say("Hello."), stenotest.Bill{Input: 900, Cached: 100, Output: 12, Reasoning: 5}},
			stenotest.Reply{stenotest.Say("Again."), stenotest.Bill{Input: 950, Cached: 800, Output: 3}},
			stenotest.Reply{stenotest.Say("Labelled.")},
		))
		where := filepath.Join(t.TempDir(), "new", "steno.db")
		codex.Env = append(codex.Env, "STENO_STORE="+where)
		startLiveRun(t, codex, "--no-store", "Hi.").wantExit(0, "")
		if _, err := os.Stat(where); err == nil {
			t.Fatal("--no-store made a store")
		}

		first := startLiveRun(t, codex, "--model", "gpt-5.4", "Hi.")
		first.wantExit(0, "")
		id := first.wantStory("Hi.", "Hello.", "gpt-5.4 900 12", "completed").ThreadID
		second := startLiveRun(t, codex, "--resume", id[:8], "--model", "gpt-5.4", "More.")
		second.wantExit(0, "")

		printed := strings.Join(append(first.lines, second.lines...), "\n") + "\n"
		wantStored(t, where, printed)
		if faults := corpus.Faults(corpus.Decode(t, []byte(printed))); len(faults) > 0 {
			t.Error(faults)
		}
		want := corpus.Bill{Input: 1850, Cached: 900, Output: 15, Reasoning: 5}
		if got := succeedJSON[report.Usage](t, "usage", "--store", where).Total; billOf(got.Tokens) != want || got.Unreported != 0 {
			t.Errorf("billed %+v, want %+v", got, want)
		}
		succeed(t, "verify", "--store", where)

		startLiveRun(t, codex, "--resume", id, "--label", "tenant=acme", "Last.").wantExit(0, "")
		if listed := succeed(t, "list", "--store", where, "--json", "--label", "tenant=acme"); !strings.Contains(listed, id) {
			t.Errorf("the resumed thread has no label: %s", listed)
		}
	})
}
