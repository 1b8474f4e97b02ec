//go:build unix

package appserver_test

import (
	"os/exec"
	"testing"

	"github.com/steno/steno/envelope"
	st "github.com/steno/steno/stenotest"
)

func TestANewThreadGetsItsRepository(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		codex := st.NewCodex(t, bin, echoing())
		git := exec.Command("sh", "-c", "git init -qb trunk && git -c user.name=test -c user.email=test@example.com commit -qm first --allow-empty")
		git.Dir = codex.Workspace
		git.Env = codex.Env
		if out, err := git.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		s := spawn(t, codex, setup{})
		s.run(s.thread(nil), "One.")

		c := throughProxy(t, codex, newFlakyStore(t))
		id := c.call("thread/start", fields{}).Get("thread.id").Str
		c.run(id, "One.")
		c.run(id, "Two.")
		c.hangUp()
		for name, all := range map[string]transcript{"spawned": s.finish(), "proxied": stored(t, c.store, id)} {
			if len(all.notes(envelope.NoteRepository)) != 1 {
				t.Errorf("%s: the notes are %+v", name, all.kind(envelope.SystemNote))
			}
		}
	})
}
