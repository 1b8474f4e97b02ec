package rollout_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/rollout"
)

// A follower reads one file again and again, each time from its last place.
type follower struct {
	t     *testing.T
	files rollout.Files
	path  string
	place agent.Place
}

func follow(t *testing.T) *follower {
	return &follower{t: t, path: filepath.Join(t.TempDir(), "rollout.jsonl")}
}

func (f *follower) write(data string) {
	if err := os.WriteFile(f.path, []byte(data), 0o600); err != nil {
		f.t.Fatal(err)
	}
}

func (f *follower) read(finished bool) (all []envelope.Envelope) {
	f.place = must(f.files.Read(f.t.Context(), agent.File{Path: f.path, Finished: finished}, f.place, func(e envelope.Envelope) error {
		all = append(all, e)
		return nil
	}))
	return all
}

// factsOf lists a transcript in no order, but for two things. A command that is read while
// it runs is spelt as the model wrote it, without the shell that its item has. And an answer
// that is read before the row with its id may get another.
func factsOf(all []envelope.Envelope) (facts []string) {
	all = slices.Clone(all)
	for i := range all {
		if all[i].ToolName == "shell" {
			all[i].ToolInputJSON = ""
		}
		if all[i].Kind == envelope.AssistantText {
			all[i].Key = all[i].TurnID
		}
	}
	for _, thread := range content(all) {
		facts = append(facts, thread...)
	}
	slices.Sort(facts)
	return facts
}

func TestAFileReadOnAtEveryLineEndsAsTheWholeOne(t *testing.T) {
	t.Parallel()
	paths := must(filepath.Glob(filepath.Join(homes(t), "*/sessions/*/*/*/*.jsonl")))
	for _, r := range corpus.All(t) {
		if strings.HasSuffix(r.RolloutPath, ".jsonl") {
			paths = append(paths, r.RolloutPath)
		}
	}
	for _, path := range paths {
		f := follow(t)
		var grown []envelope.Envelope
		var text string
		for line := range strings.Lines(string(must(os.ReadFile(path)))) {
			text += line
			f.write(text)
			grown = append(grown, f.read(false)...)
		}
		var got, want memory
		got.add(t, sequence(append(grown, f.read(true)...)))
		want.add(t, rollout.ReadFile(f.path, finished))
		if diff := cmp.Diff(factsOf(want.all), factsOf(got.all)); diff != "" {
			t.Errorf("%s (-whole +grown):\n%s", path, diff)
		}
	}
}

func TestAPlaceSparesWhatWasRead(t *testing.T) {
	turn := func(n int, prompt string) string { return ask(n, prompt) + spend(5, 5*(n-1)) + done(n) }
	three := meta(1, "") + turn(2, "alpha") + turn(3, "beta") + turn(4, "gamma")
	const whole = "alpha m=5 completed beta m=5 completed gamma m=5 completed"
	for name, test := range map[string]struct{ then, want string }{
		"grown":       {three + turn(5, "delta"), "gamma m=5 completed delta m=5 completed"},
		"rewritten":   {strings.Replace(three, "alpha", "omega", 1) + turn(5, "delta"), "omega" + whole[5:] + " delta m=5 completed"},
		"shrunk":      {meta(1, "") + turn(2, "alpha"), "alpha m=5 completed"},
		"compressed":  {string(zstd.EncodeTo(nil, []byte(three))), whole},
		"rolled back": {three + event("thread_rolled_back", `,"num_turns":2`), "gamma m=5 completed " + whole + "  "},
	} {
		t.Run(name, func(t *testing.T) {
			f := follow(t)
			f.write(three)
			f.read(false)
			if len(f.place) > 512 || bytes.Contains(f.place, []byte("gamma")) || bytes.Contains(f.place, []byte("/w")) {
				t.Errorf("the place is %s", f.place)
			}
			if again := f.read(false); len(again) > 0 {
				t.Errorf("an unchanged file gave %+v", again)
			}
			f.write(test.then)
			if got := tell(t, sequence(f.read(false))); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestANewNameArrivesThoughTheRolloutIsUnchanged(t *testing.T) {
	f := follow(t)
	f.write(meta(1, "") + ask(2, "a") + done(2))
	var index string
	for _, name := range []string{"First", "Second"} {
		f.read(true)
		index += `{"id":"` + id(1) + `","thread_name":"` + name + "\"}\n"
		if err := os.WriteFile(filepath.Join(filepath.Dir(f.path), "session_index.jsonl"), []byte(index), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := tell(t, sequence(f.read(true))); !strings.HasSuffix(got, name) {
			t.Errorf("got %q, want the title %s", got, name)
		}
	}
}
