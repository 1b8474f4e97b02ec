package rollout_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steno/steno/rollout"
)

// save writes a rollout into a Codex home, named for a thread and perhaps a revert.
func save(t *testing.T, home, content string, ids ...int) string {
	t.Helper()
	name := id(ids[0])
	if len(ids) > 1 {
		name += "_" + id(ids[1])
	}
	path := filepath.Join(home, "sessions", "2026", "03", "01", "rollout-2026-03-01T12-00-00-"+name+".jsonl")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAMissingPartOfAThreadIsAGap(t *testing.T) {
	base := func(file int) string {
		return fmt.Sprintf(`,"history_base":{"thread_id":%q,"end_ordinal_exclusive":9}`, id(file))
	}
	forked := `,"forked_from_id":"` + id(0) + `"`
	first, second, third := meta(1, "")+ask(2, "a")+done(2), meta(1, base(1))+ask(4, "b")+done(4), ask(6, "c")+done(6)
	for name, c := range map[string]struct{ first, second, third, want string }{
		"none":                           {first, second, meta(1, base(3)), "a completed b completed c completed"},
		"the first":                      {"", second, meta(1, base(3)), "gap b completed c completed"},
		"the second":                     {first, "", meta(1, base(3)), "a completed gap c completed"},
		"those of a fork":                {"", "", meta(1, forked+base(3)), "gap c completed"},
		"one that was taken back whole":  {"", "", meta(1, ""), "gap c completed"},
		"the rest of a first that's cut": {first + say("x")[:70], second, meta(1, base(3)), "a completed gap b completed c completed"},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			if c.first != "" {
				save(t, home, c.first, 1)
			}
			if c.second != "" {
				save(t, home, c.second, 1, 3)
			}
			got := tell(t, rollout.ReadFile(save(t, home, c.third+third, 1, 5), nil))
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
	if got := story(t, meta(1, forked+base(3))+third, nil); got != "gap c completed" {
		t.Errorf("a fork's third file alone: got %q", got)
	}
}

func TestAnIndexListsAgainOnlyForAFileThatItLacks(t *testing.T) {
	home, opts := t.TempDir(), &rollout.Options{Index: new(rollout.Index)}
	asker := func(n int) string {
		return save(t, home, meta(n, "")+line("event_msg", `"type":"entered_review_mode","turn_id":%q`, id(n+1))+
			line("event_msg", `"type":"task_started","turn_id":%q`, id(n+3))+done(n+1), n)
	}
	reviewer := func(n int) string {
		return save(t, home, meta(n+2, `,"source":{"subagent":"review"},"parent_thread_id":"`+id(n)+`"`)+ask(n+3, "look")+spend(n, n), n+2)
	}
	expect := func(path string, billed bool) {
		t.Helper()
		if got := tell(t, rollout.ReadFile(path, opts)); !strings.HasPrefix(got, "review_started") || strings.Contains(got, "m=") != billed {
			t.Errorf("%s: got %q; want the asker's turn, billed: %v", filepath.Base(path), got, billed)
		}
	}
	asker(10)
	late := asker(20)
	expect(reviewer(10), true)
	reviewer(20)
	expect(late, false)
	asker(30)
	expect(reviewer(30), true)
	expect(late, true)
}
