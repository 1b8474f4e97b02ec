//go:build unix

package appserver_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/testenv"
	st "github.com/steno/steno/stenotest"
)

func TestCodexKilledMidTurn(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		// At this level Codex logs more than a pipe holds.
		s := spawn(t, st.NewCodex(t, bin, st.Script(halfSaid(st.NewHold()))), setup{options: appserver.Options{Env: []string{"RUST_LOG=info"}}})
		turn := s.start(s.thread(nil), "Go.")
		s.awaitKind(envelope.AssistantText)
		s.ok(syscall.Kill(s.PID(), syscall.SIGKILL))

		err := turn.Wait(s.ctx)
		exit, ok := errors.AsType[*appserver.ExitError](err)
		if !ok || !strings.Contains(err.Error(), "killed") || !strings.Contains(err.Error(), "INFO") {
			t.Fatalf("the turn gave %v", err)
		}
		if len(exit.Stderr) > 8<<10 || strings.Contains(exit.Stderr, "\x1b") {
			t.Errorf("the tail of stderr is %q", exit.Stderr)
		}
		s.awaitKind(envelope.TurnEnded) // with nothing closed yet
		s.is(s.Close(s.ctx), exit)
		s.transcript().wantStory(t, "user: Go.", "codex: Half (partial)", "lost")
	})
}

func TestSpawnSaysWhyCodexDidNotStart(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		codex := st.NewCodex(t, bin, st.Script())
		rec := steno.New(nil, nil)
		_, err := appserver.Spawn(t.Context(), rec, &appserver.Options{Binary: bin, Env: codex.Env, Args: []string{"--no-such-flag"}})
		if exit, ok := errors.AsType[*appserver.ExitError](err); !ok || !strings.Contains(exit.Stderr, "--no-such-flag") {
			t.Errorf("a wrong flag gave %v", err)
		}
		if _, err := appserver.Spawn(t.Context(), rec, &appserver.Options{Binary: "no-such-codex"}); !errors.Is(err, exec.ErrNotFound) {
			t.Errorf("a missing program gave %v", err)
		}
		dir := filepath.Join(codex.Workspace, "missing")
		_, err = appserver.Spawn(t.Context(), rec, &appserver.Options{Binary: bin, Env: codex.Env, Dir: dir})
		if !errors.Is(err, os.ErrNotExist) || !strings.Contains(err.Error(), dir) {
			t.Errorf("a missing folder gave %v", err)
		}
	})
}

func TestCloseInterruptsARunningTurn(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		s := spawn(t, st.NewCodex(t, bin, st.Script(halfSaid(st.NewHold()))), setup{})
		turn := s.start(s.thread(nil), "Go.")
		s.awaitKind(envelope.AssistantText)
		s.finish().wantStory(t, "user: Go.", "codex: Half (partial)", "interrupted")
		s.is(turn.Wait(s.ctx), appserver.ErrInterrupted)
	})
}

func TestNoOrphanBehindTheLauncher(t *testing.T) {
	giveUp := func(s *session) {
		ctx, cancel := context.WithCancel(s.ctx)
		cancel()
		s.is(s.Close(ctx), context.Canceled)
	}
	for name, end := range map[string]func(s *session, native int){
		"closed":   func(s *session, _ int) { s.ok(s.Close(s.ctx)) },
		"given up": func(s *session, _ int) { giveUp(s) },
		"frozen": func(s *session, native int) {
			s.ok(syscall.Kill(native, syscall.SIGSTOP))
			giveUp(s)
		},
		"launcher killed": func(s *session, _ int) {
			s.ok(syscall.Kill(s.PID(), syscall.SIGKILL))
			s.await(s.Done())
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.EachCodex(t, func(t *testing.T, version, _ string) {
				codex := st.NewCodex(t, testenv.CodexLauncher(t, version), st.Script(
					st.Reply{st.Run("echo $PPID $$ > ids; mv ids pids; exec sleep 100")}, st.Reply{st.NewHold()},
				))
				s := spawn(t, codex, setup{})
				s.start(s.thread(nil), "Go.")
				pids := []int{s.PID()} // and then Codex's and its command's
				s.eventually("the command runs", func() bool {
					text, err := os.ReadFile(filepath.Join(codex.Workspace, "pids"))
					for field := range strings.FieldsSeq(string(text)) {
						pid, err := strconv.Atoi(field)
						s.ok(err)
						pids = append(pids, pid)
					}
					return err == nil
				})
				for _, pid := range pids {
					if !alive(pid) {
						t.Fatalf("process %d of %v is gone too early", pid, pids)
					}
				}
				end(s, pids[1])
				for _, pid := range pids {
					s.eventually("process "+strconv.Itoa(pid)+" is gone", func() bool { return !alive(pid) })
				}
			})
		})
	}
}

// alive reports whether a process exists and is no zombie, which it can stay for
// good where init reaps none.
func alive(pid int) bool {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ")
}
