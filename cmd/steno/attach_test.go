//go:build unix

package main

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/internal/testkit/testenv"
	st "github.com/steno/steno/stenotest"
)

func startAttach(t *testing.T, env []string, args ...string) *liveRun {
	t.Helper()
	bin := testenv.Steno(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	r := &liveRun{t: t, cmd: exec.CommandContext(ctx, bin, append([]string{"attach"}, args...)...)}
	r.cmd.Env, r.cmd.Stderr, r.cmd.SysProcAttr = env, &r.stderr, &syscall.SysProcAttr{Setpgid: true}
	stdout, err := r.cmd.StdoutPipe()
	if err == nil {
		err = r.cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	r.stdout = bufio.NewScanner(stdout)
	return r
}

func TestAttachHealsATurnThatItWasStoppedAndKilledIn(t *testing.T) {
	t.Parallel()
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		first, second, third := st.NewHold(), st.NewHold(), st.NewHold()
		codex := st.NewCodex(t, bin, st.Script(
			st.Reply{st.Say("Alpha."), st.Say("Bravo.").Deltas(2).After(1, first), st.Run("echo one"), st.Bill{Input: 100, Output: 1}},
			st.Reply{st.Say("Charlie."), st.Say("Delta.").Deltas(2).After(1, second), st.Run("echo two"), st.Bill{Input: 200, Output: 2}},
			st.Reply{st.Say("Echo."), third, st.Say("Foxtrot."), st.Bill{Input: 400, Output: 4}},
		))
		const token = "correct-horse-battery-staple"
		file, where := filepath.Join(t.TempDir(), "token"), newStorePath(t)
		must(os.WriteFile(file, []byte(token), 0o600))
		url := testenv.ShareCodex(t, codex.AppServer, testenv.Loopback, "--ws-auth", "capability-token", "--ws-token-file", file).URL
		startAttach(t, codex.Env, "--store", where, url).wantExit(exitFailure, "needs a token (give it with --token-file")

		ctx := t.Context()
		owner, err := appserver.Dial(ctx, steno.New(nil, nil), url, &appserver.DialOptions{Token: token, Experimental: true})
		must(err)
		defer func() { must(owner.Close(ctx)) }()
		thread, err := owner.StartThread(ctx, &appserver.ThreadOptions{Params: map[string]any{"historyMode": "paginated"}})
		must(err)
		r := startAttach(t, append(codex.Env, tokenVariable+"="+token), "--store", where, url)
		turn, err := thread.Start(ctx, "Go.", nil)
		must(err)
		r.readTo("Alpha.")
		r.ctrlC()
		r.wantExit(0, "connected to Codex")
		succeed(t, "verify", "--store", where) // the turn is running, and not lost

		first.Release()
		r = startAttach(t, codex.Env, "--store", where, "--token-file", file, url)
		r.readTo("Charlie.")
		must(r.cmd.Process.Kill())
		_ = r.cmd.Wait()

		second.Release()
		<-third.Reached()
		r = startAttach(t, codex.Env, "--store", where, "--token-file", file, "--thread", thread.ID()[:13], url)
		r.readTo("Echo.")
		third.Release()
		must(turn.Wait(ctx))
		r.readTo(`"turn_ended"`)
		r.ctrlC()
		r.wantExit(0, "connected to Codex")

		succeed(t, "verify", "--store", where)
		stored := succeed(t, "show", "--store", where, thread.ID())
		for text, want := range map[string]int{
			"Go.": 1, "Alpha.": 1, "Bravo.": 1, "Charlie.": 1, "Delta.": 1, "Echo.": 1, "Foxtrot.": 1,
			`"kind":"tool_result"`: 2, `"kind":"token_usage"`: 3, `"kind":"system_note"`: 1, `"note":"unobserved"`: 1, `"partial"`: 0,
			`"usage_input_tokens":100,`: 1, `"usage_input_tokens":200,`: 1, `"usage_input_tokens":400,`: 1,
		} {
			if got := strings.Count(stored, text); got != want {
				t.Errorf("%s is stored %d times, want %d", text, got, want)
			}
		}
	})
}

func TestAttachSaysWhatIsWrong(t *testing.T) {
	socket := "unix://" + filepath.Join(t.TempDir(), "none")
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{nil, exitUsage, "takes the server's URL"},
		{[]string{"127.0.0.1:1"}, exitUsage, "begins with ws://"},
		{[]string{"--thread=", socket}, exitUsage, `"--thread" flag: it is empty`},
		{[]string{"--idle=0", socket}, exitUsage, "--idle needs"},
		{[]string{"--token-file", filepath.Join(t.TempDir(), "none"), socket}, exitFailure, "reading the token"},
		{[]string{socket}, exitFailure, socket},
	} {
		if status, _, stderr := invoke(t, "", append([]string{"attach", "--no-store"}, c.args...)...); status != c.status || !strings.Contains(stderr, c.want) {
			t.Errorf("%q: got %d and %q, want %d and %q", c.args, status, stderr, c.status, c.want)
		}
	}
}
