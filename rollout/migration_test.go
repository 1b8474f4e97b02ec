package rollout_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/stenotest"
)

// migrate has the new Codex migrate a copy of some files, and returns the copies in the same order.
func migrate(t *testing.T, paths []string) (migrated []string) {
	t.Helper()
	codex := stenotest.NewCodex(t, testenv.Codex(t, testenv.NewCodex), stenotest.Script())
	for _, path := range paths {
		data := must(os.ReadFile(path))
		_, rest, _ := strings.Cut(string(data), `"id":"`)
		folder := filepath.Join(codex.Home, "sessions", "2026", "01", "01")
		target := filepath.Join(folder, "rollout-2026-01-01T00-00-00-"+rest[:36]+".jsonl")
		if err := os.MkdirAll(folder, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(target, data, 0o600); err != nil {
			t.Fatal(err)
		}
		migrated = append(migrated, target)
	}
	cmd := exec.Command(codex.Binary, "migrate-rollouts", "--apply")
	cmd.Env = codex.Env
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), fmt.Sprintf(": %d migrated", len(paths))) {
		t.Fatalf("migrating: %v\n%s", err, out)
	}
	return migrated
}

// content lists what a reader is shown of each thread, in order.
func content(all []envelope.Envelope) map[string][]string {
	threads := map[string][]string{}
	for _, e := range all {
		threads[e.ThreadID] = append(threads[e.ThreadID], fmt.Sprintln(
			e.Key, e.Kind, e.Note, e.Text, e.ToolName, e.ToolInputJSON, e.ToolResult, e.ToolIsError, e.Partial, e.Truncated,
			e.EndReason, e.Model, e.Tokens()))
	}
	return threads
}

func tokens(all []envelope.Envelope) int64 { return tally(all)["tokens"] }

// survives fails unless files give the same transcript before their migration, after it,
// and both ways round, and add the same to a recording.
func survives(t *testing.T, before, after []string, live []envelope.Envelope) {
	t.Helper()
	var old, migrated memory
	old.importFiles(t, before...)
	migrated.importFiles(t, after...)
	// How full the context was may seem to change, where the turn before is dropped.
	added := slices.DeleteFunc(slices.Clone(old.importFiles(t, after...)), func(e envelope.Envelope) bool { return e.Kind == envelope.Usage })
	if len(added) > 0 {
		t.Errorf("the migrated files added %+v", added)
	}
	if tally(old.all)["turn_reverted"] > 0 {
		// The migration drops the turns that were taken back. Their bill is left in the total.
		alone := tokens(migrated.all)
		migrated.importFiles(t, before...)
		if want := tokens(old.all); alone != want || tokens(migrated.all) != want {
			t.Errorf("%d tokens after, and %d after and before; want %d", alone, tokens(migrated.all), want)
		}
		migrated.isSound(t)
		return
	}
	migrated.importFiles(t, before...)
	if diff := cmp.Diff(content(old.all), content(migrated.all)); diff != "" {
		t.Errorf("(-before +after):\n%s", diff)
	}
	withOld := memory{all: slices.Clone(live)}
	withOld.importFiles(t, before...)
	withBoth := memory{all: slices.Clone(live)}
	withBoth.importFiles(t, slices.Concat(after, before)...)
	if diff := cmp.Diff(content(withOld.all), content(withBoth.all)); diff != "" {
		t.Errorf("added to the recording (-before +both):\n%s", diff)
	}
}

func TestTheCorpusSurvivesAMigration(t *testing.T) {
	t.Parallel()
	recordings := slices.DeleteFunc(corpus.All(t), func(r corpus.Recording) bool {
		return !strings.HasPrefix(r.Name, testenv.OldCodex) || !strings.HasSuffix(r.RolloutPath, ".jsonl") || strings.HasSuffix(r.Name, "-first")
	})
	var before []string
	for _, r := range recordings {
		before = append(before, r.RolloutPath)
	}
	after := migrate(t, before)
	for i, r := range recordings {
		t.Run(r.Name, func(t *testing.T) {
			var live memory
			live.replay(t, r)
			survives(t, before[i:i+1], after[i:i+1], live.all)
		})
	}
}

func TestOldVersionsSurviveAMigration(t *testing.T) {
	t.Parallel()
	for _, home := range must(fs.Glob(os.DirFS(homes(t)), "codex-*")) {
		if home != "codex-0.23.0" { // Codex cannot migrate it
			t.Run(home, func(t *testing.T) {
				before := filesOf(t, filepath.Join(homes(t), home))
				survives(t, before, migrate(t, before), nil)
			})
		}
	}
}

func TestARealHomeSurvivesAMigration(t *testing.T) {
	t.Parallel()
	bin := testenv.Codex(t, testenv.OldCodex)
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			codex, _, live := scenario.record(t, testenv.OldCodex, bin)
			before := filesOf(t, codex.Home)
			survives(t, before, migrate(t, before), live.all)
		})
	}
}
