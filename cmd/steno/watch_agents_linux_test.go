package main

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/internal/testkit/claudetest"
	"github.com/steno/steno/internal/testkit/testenv"
	st "github.com/steno/steno/stenotest"
)

// followTurn follows the first thread that a watch shows until its turn ends. The model's last
// response waits for release, which is called once the feed has the output "first".
func followTurn(t *testing.T, watching *servingRun, release func()) {
	client := &feed.Client{URL: watching.base, Token: watching.token}
	for e, err := range client.Follow(watching.ctx, firstThread(t, watching, client), 0) {
		check(t, err)
		if strings.Contains(e.ToolResult, "first") {
			release()
		}
		if e.Kind == envelope.TurnEnded {
			return
		}
	}
}

// inTerminal starts cmd on a pseudo-terminal, which says where its cursor is when asked.
func inTerminal(t *testing.T, cmd *exec.Cmd) {
	cmd.Env = append(slices.Clip(cmd.Env), "TERM=xterm-256color")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 120})
	check(t, err)
	screen := make(chan []byte)
	go func() {
		var shown []byte
		chunk := make([]byte, 1<<16)
		for n, err := terminal.Read(chunk); err == nil; n, err = terminal.Read(chunk) {
			shown = append(shown, chunk[:n]...)
			if bytes.Contains(chunk[:n], []byte("\x1b[6n")) {
				_, _ = io.WriteString(terminal, "\x1b[1;1R")
			}
		}
		screen <- shown
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		shown := <-screen
		_ = terminal.Close()
		if t.Failed() {
			t.Logf("the screen ends in %q", shown[max(len(shown)-4000, 0):])
		}
	})
}

func TestWatchShowsCodexAsItHappens(t *testing.T) {
	t.Parallel()
	testenv.EachCodex(t, func(t *testing.T, version, bin string) {
		for _, mode := range []string{"exec", "terminal"} {
			t.Run(mode, func(t *testing.T) {
				hold := st.NewHold()
				codex := st.NewCodex(t, bin, st.Respond(func(r st.Request) st.Reply {
					switch {
					case r.Prompt() != "Look around.": // the terminal asks for a title
						return st.Reply{st.Say("A title")}
					case len(r.Results) == 0:
						return st.Reply{st.Run("echo first"), st.Bill{Input: 100, Output: 1}}
					}
					return st.Reply{hold, st.Say("Done."), st.Bill{Input: 200, Output: 2}}
				}))
				where := newStorePath(t)
				watching := startServing(t, codex.Env, "watch", "--store", where, "--serve", "0", "--label", "host=here")
				session := exec.Command(codex.Binary)
				session.Env = codex.Env
				session.Dir = codex.Workspace
				if mode == "exec" {
					session.Args = append(session.Args, "exec", "--skip-git-repo-check", "Look around.")
					testenv.Spawn(t, session)
				} else {
					// The settings keep it from asking about the folder and about a newer model.
					session.Args = append(session.Args, "Look around.",
						"-c", "projects={"+strconv.Quote(codex.Workspace)+`={trust_level="trusted"}}`,
						"-c", `notice.model_migrations={"gpt-5.5"="gpt-6-sol"}`)
					if version != testenv.OldCodex {
						session.Args = append(session.Args, "--no-daemon") // which would outlive the test
					}
					inTerminal(t, session)
				}

				followTurn(t, watching, hold.Release)
				if status := succeed(t, "status", "--store", where); !strings.Contains(status, "running, as process") {
					t.Errorf("status says:\n%s", status)
				}
				watching.stop(os.Interrupt)
				if bill := succeed(t, "usage", "--store", where, "--label", "host=here", "--csv"); !strings.Contains(bill, "gpt-5.5,300,0,0,3,") {
					t.Errorf("the bill is %s", bill)
				}
			})
		}
	})
}

func TestWatchShowsClaudeCodeAsItHappens(t *testing.T) {
	t.Parallel()
	hold := make(chan struct{})
	claude := claudetest.New(t,
		claudetest.Reply{Tool: "WebSearch", Args: claudetest.Object{"query": "steno"}, Input: 100, Output: 10},
		claudetest.Reply{Text: "The first hit.", Input: 200, Output: 20}, // a side call
		claudetest.Reply{Hold: hold, Text: "Done.", Input: 400, Output: 40},
	)
	where := newStorePath(t)
	watching := startServing(t, claude.Env, "watch", "--store", where, "--serve", "0")
	ended, kill := testenv.Spawn(t, claude.Command("-p", "Look around.", "--allowedTools", "WebSearch"))
	defer kill()

	followTurn(t, watching, func() { close(hold) })
	<-ended
	claudetest.Await(t, "the whole bill", func() bool {
		return strings.Contains(succeed(t, "usage", "--store", where, "--csv"), claudetest.ModelName+",700,0,0,70,")
	})
	watching.stop(os.Interrupt)
	succeed(t, "verify", "--store", where)
}
