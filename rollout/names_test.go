package rollout_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/rollout"
)

func TestAThreadHasItsLastName(t *testing.T) {
	named := func(n int, name string) string { return `{"id":"` + id(n) + `","thread_name":"` + name + "\"}\n" }
	index := named(1, "First") + named(1, "Last") + named(2, "Other")
	for name, test := range map[string]struct {
		index, want string
		bad         int
	}{
		"plain":             {index: index, want: "Last"},
		"saved on Windows":  {index: "\ufeff" + strings.ReplaceAll(index, "\n", "\r\n"), want: "Last"},
		"being written":     {index: index + named(1, "Later")[:60], want: "Last"},
		"with a broken row": {index: "{]\n" + index, want: "Last", bad: 1},
		"cleared":           {index: index + named(1, "")},
		"empty":             {},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			path := filepath.Join(home, "rollout.jsonl")
			for file, text := range map[string]string{path: meta(1, "") + ask(2, "a"), filepath.Join(home, "session_index.jsonl"): test.index} {
				if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			got, bad := "", 0
			for e, err := range rollout.ReadFile(path, &rollout.Options{OnBadLine: func(error) { bad++ }}) {
				if err != nil {
					t.Fatal(err)
				}
				if e.Kind == envelope.SessionTitle {
					got += e.Text
				}
			}
			if got != test.want || bad != test.bad {
				t.Errorf("got %q and %d bad lines, want %q and %d", got, bad, test.want, test.bad)
			}
		})
	}
}
