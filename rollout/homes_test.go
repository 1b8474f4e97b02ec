package rollout_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/rollout"
	"github.com/steno/steno/transcript"
)

// A truth is what a home of testdata/homes holds.
type truth struct {
	Threads      int      `json:"threads"`
	Prompts      []string `json:"prompts"`
	Answers      []string `json:"answers"`
	ToolResults  int      `json:"tool_results"`
	InputTokens  int64    `json:"input_tokens"`
	OutputTokens int64    `json:"output_tokens"`
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func homes(t *testing.T) string { return filepath.Join(corpus.Dir(t), "homes") }

// holdsTruth fails unless m has just what the named home does, and every thread is sound.
func (m *memory) holdsTruth(t *testing.T, name string) {
	t.Helper()
	var got, want truth
	if err := json.Unmarshal(must(os.ReadFile(filepath.Join(homes(t), name, "expect.json"))), &want); err != nil {
		t.Fatal(err)
	}
	for _, e := range m.all {
		switch e.Kind {
		case envelope.SessionStarted:
			got.Threads++
		case envelope.UserMessage:
			got.Prompts = append(got.Prompts, e.Text)
		case envelope.AssistantText:
			got.Answers = append(got.Answers, e.Text)
		case envelope.ToolResult:
			got.ToolResults++
		default:
			got.InputTokens += e.InputTokens
			got.OutputTokens += e.OutputTokens
		}
	}
	for _, texts := range [][]string{got.Prompts, got.Answers, want.Prompts, want.Answers} {
		slices.Sort(texts)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	m.isSound(t)
}

func (m *memory) isSound(t *testing.T) {
	t.Helper()
	for _, thread := range m.threads() {
		for _, f := range thread.Verdict() {
			if f.Severity != transcript.Warning {
				t.Errorf("%s: %+v", thread.ID, f)
			}
		}
	}
}

func (m *memory) threads() map[string]*transcript.Thread {
	threads := map[string]*transcript.Thread{}
	for _, e := range m.all {
		if threads[e.ThreadID] == nil {
			threads[e.ThreadID] = new(transcript.Thread)
		}
		threads[e.ThreadID].Add(e)
	}
	return threads
}

func filesOf(t *testing.T, home string) (paths []string) {
	t.Helper()
	for path, err := range new(rollout.Files).Find(home) {
		if err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	return paths
}

// importFiles adds finished files to m, of which every row must be known, and returns what was new.
func (m *memory) importFiles(t *testing.T, paths ...string) (added []envelope.Envelope) {
	t.Helper()
	for _, path := range paths {
		added = append(added, m.add(t, rollout.ReadFile(path, &rollout.Options{
			Finished:  true,
			OnBadLine: func(err error) { t.Error(err) },
			OnDrift:   func(kind string) { t.Errorf("%s has drift: %s", path, kind) },
		}))...)
	}
	return added
}

func TestEveryHomeIsImportedExactly(t *testing.T) {
	for _, home := range must(os.ReadDir(homes(t))) {
		t.Run(home.Name(), func(t *testing.T) {
			paths := filesOf(t, filepath.Join(homes(t), home.Name()))
			for range 2 {
				var m memory
				m.importFiles(t, paths...)
				m.holdsTruth(t, home.Name())
				if again := m.importFiles(t, paths...); len(again) > 0 {
					t.Errorf("importing again added %+v", again)
				}
				slices.Reverse(paths)
			}
		})
	}
}

func TestTheCorpusHasNoDrift(t *testing.T) {
	for _, r := range corpus.All(t) {
		if r.RolloutPath != "" {
			new(memory).importFiles(t, r.RolloutPath)
		}
	}
}

func TestWhatTheFirstReleaseStoredGainsOnlyWhatItLacked(t *testing.T) {
	for _, path := range must(filepath.Glob("testdata/release/*.jsonl")) {
		name := strings.TrimSuffix(filepath.Base(path), ".jsonl")
		t.Run(name, func(t *testing.T) {
			home := strings.TrimSuffix(strings.TrimSuffix(name, ".before"), ".after")
			m := memory{all: corpus.Decode(t, must(os.ReadFile(path)))}
			m.importFiles(t, filesOf(t, filepath.Join(homes(t), home))...)
			m.holdsTruth(t, home)
			var fresh memory
			fresh.importFiles(t, filesOf(t, filepath.Join(homes(t), home))...)
			if got, want := tally(m.all)["turn_started"], tally(fresh.all)["turn_started"]; got != want {
				t.Errorf("%d turns, want %d", got, want)
			}
		})
	}
}

func TestAForkThatTheFirstReleaseBilledToItsParentIsNotBilledAgain(t *testing.T) {
	m := memory{all: corpus.Decode(t, must(os.ReadFile("testdata/release-merged-fork.jsonl")))}
	want := tokens(m.all)
	for range 2 {
		m.importFiles(t, filesOf(t, filepath.Join(homes(t), "2025-fork-merged-into-parent"))...)
		if got := tokens(m.all); got != want || len(m.threads()) != 2 {
			t.Errorf("%d tokens in %d threads, want %d in 2", got, len(m.threads()), want)
		}
	}
}

func TestAnOldForkIsToldFromItsCopyWithoutItsParent(t *testing.T) {
	for name, want := range map[string]string{
		"codex-0.63.0": "Try another way.Thank you. Answer 7. gpt-5.1-codex=1700 completed",
		"codex-0.92.0": "Try another way. Answer 7. gpt-5.1-codex=1700 completed",
	} {
		fork := filesOf(t, filepath.Join(homes(t), name))[1]
		if got := story(t, string(must(os.ReadFile(fork))), finished); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
