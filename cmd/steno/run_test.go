//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/stenotest"
)

// A liveRun is the steno binary in a process group of its own, like a shell's job.
type liveRun struct {
	t      *testing.T
	cmd    *exec.Cmd
	pipe   io.Closer
	stdout *bufio.Scanner
	stderr bytes.Buffer
	lines  []string
}

func startLiveRun(t *testing.T, codex *stenotest.Codex, args ...string) *liveRun {
	t.Helper()
	bin := testenv.Steno(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	r := &liveRun{t: t, cmd: exec.CommandContext(ctx, bin, append([]string{"run", "--codex", codex.Binary}, args...)...)}
	r.cmd.Env, r.cmd.Dir, r.cmd.Stderr = codex.Env, codex.Workspace, &r.stderr
	r.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdout, err := r.cmd.StdoutPipe()
	if err == nil {
		err = r.cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	r.pipe, r.stdout = stdout, bufio.NewScanner(stdout)
	return r
}

// readTo reads the output up to a line that holds text.
func (r *liveRun) readTo(text string) {
	r.t.Helper()
	for r.stdout.Scan() {
		if r.lines = append(r.lines, r.stdout.Text()); strings.Contains(r.stdout.Text(), text) {
			return
		}
	}
	r.t.Fatalf("no line has %q: %v\n%s", text, r.cmd.Wait(), &r.stderr)
}

// ctrlC signals the whole group, as a terminal does.
func (r *liveRun) ctrlC() { _ = syscall.Kill(-r.cmd.Process.Pid, syscall.SIGINT) }

// wantExit waits for the end. stderr must hold message once, or nothing for "".
func (r *liveRun) wantExit(status int, message string) {
	r.t.Helper()
	for r.stdout.Scan() {
		r.lines = append(r.lines, r.stdout.Text())
	}
	err := r.cmd.Wait()
	if r.cmd.ProcessState.ExitCode() != status || strings.Count(r.stderr.String(), message) != 1 {
		r.t.Fatalf("got %v and %q, want status %d and %q", err, &r.stderr, status, message)
	}
}

// wantStory checks the canonical speech, bills and ends, and returns the first envelope.
func (r *liveRun) wantStory(want ...string) (first envelope.Envelope) {
	r.t.Helper()
	var got []string
	for i, line := range r.lines {
		var e envelope.Envelope
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			r.t.Fatal(err)
		}
		switch {
		case i == 0:
			first = e
		case e.Ephemeral:
		case e.Kind == envelope.UserMessage, e.Kind == envelope.AssistantText:
			got = append(got, e.Text)
		case e.Kind == envelope.TokenUsage:
			got = append(got, fmt.Sprint(e.Model, " ", e.InputTokens, e.OutputTokens))
		case e.Kind == envelope.TurnEnded:
			got = append(got, string(e.EndReason))
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Errorf("transcript (-want +got):\n%s", diff)
	}
	return first
}

func TestRunRecordsATurnAndResumesItsThread(t *testing.T) {
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		codex := stenotest.NewCodex(t, bin, stenotest.Script(
			stenotest.Reply{stenotest.Say("Hello."), stenotest.Bill{Input: 900, Output: 12}},
			stenotest.Reply{stenotest.Say("Again."), stenotest.Bill{Input: 950, Output: 3}},
			stenotest.Reply{stenotest.Fail(400, "No such luck.")},
		))
		folder := filepath.Join(codex.Workspace, "sub")
		if err := os.Mkdir(folder, 0o700); err != nil {
			t.Fatal(err)
		}
		r := startLiveRun(t, codex, "--model", "gpt-5.4", "--cwd", "sub", "Hi.")
		r.wantExit(0, "")
		started := r.wantStory("Hi.", "Hello.", "gpt-5.4 900 12", "completed")

		r = startLiveRun(t, codex, "--no-store", "--resume", started.ThreadID, "--model", "gpt-5.4", "More.")
		r.wantExit(0, "")
		resumed := r.wantStory("More.", "Again.", "gpt-5.4 950 3", "completed")
		if started.Cwd != folder || resumed.Cwd != folder || resumed.ThreadID != started.ThreadID {
			t.Errorf("started %s in %s, and resumed %s in %s", started.ThreadID, started.Cwd, resumed.ThreadID, resumed.Cwd)
		}

		r = startLiveRun(t, codex, "Fail.")
		r.wantExit(exitFailure, "No such luck.")
		r.wantStory("Fail.", "failed")

		startLiveRun(t, codex, "--resume", "nonsense", "Hi.").wantExit(exitFailure, "--resume takes a whole id")
	})
}

func TestRunStreamsText(t *testing.T) {
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		hold := stenotest.NewHold()
		r := startLiveRun(t, stenotest.NewCodex(t, bin, stenotest.Script(
			stenotest.Reply{stenotest.Say("Early\nwords\nLater\nwords\n").Deltas(2).After(1, hold)},
		)), "--format", "text", "Hi.")
		r.readTo("Early")
		hold.Release()
		r.wantExit(0, "")
		if text := strings.Join(r.lines, "\n"); strings.Count(text, "Early") != 1 || strings.Count(text, "Later") != 1 {
			t.Errorf("the answer does not stand once in:\n%s", text)
		}
	})
}

func TestRunFinishesTheTranscriptAfterCtrlC(t *testing.T) {
	testenv.EachCodex(t, func(t *testing.T, version, _ string) {
		r := startLiveRun(t, stenotest.NewCodex(t, testenv.CodexLauncher(t, version), stenotest.Script(
			stenotest.Reply{stenotest.Say("Halfway.").Deltas(2).After(1, stenotest.NewHold())},
		)), "--ephemeral", "Hi.")
		r.readTo(`"Half"`)
		r.ctrlC()
		r.wantExit(exitInterrupted, "interrupted")
		r.wantStory("Hi.", "Half", "interrupted")
	})
}

func TestRunFinishesTheTranscriptWhenItsTerminalCloses(t *testing.T) {
	testenv.EachCodex(t, func(t *testing.T, version, _ string) {
		where := newStorePath(t)
		r := startLiveRun(t, stenotest.NewCodex(t, testenv.CodexLauncher(t, version), stenotest.Script(
			stenotest.Reply{stenotest.Say("Halfway.").Deltas(2).After(1, stenotest.NewHold())},
		)), "--ephemeral", "--store", where, "Hi.")
		r.readTo(`"Half"`)
		for range 2 { // from the kernel, and from the shell
			_ = syscall.Kill(-r.cmd.Process.Pid, syscall.SIGHUP)
		}
		r.wantExit(exitInterrupted, "interrupted")
		wantState(t, where, "interrupted")
	})
}

func TestRunGivesUpOnAFrozenCodexAtTheSecondCtrlC(t *testing.T) {
	testenv.EachCodex(t, func(t *testing.T, version, _ string) {
		codex := stenotest.NewCodex(t, testenv.CodexLauncher(t, version), stenotest.Script(
			stenotest.Reply{stenotest.Run("echo $PPID > pid")},
			stenotest.Reply{stenotest.Say("Halfway.").Deltas(2).After(1, stenotest.NewHold())},
		))
		r := startLiveRun(t, codex, "--ephemeral", "Hi.")
		r.readTo(`"Half"`)
		text, _ := os.ReadFile(filepath.Join(codex.Workspace, "pid"))
		native, err := strconv.Atoi(strings.TrimSpace(string(text)))
		if err == nil {
			err = syscall.Kill(native, syscall.SIGSTOP)
		}
		if err != nil {
			t.Fatal(err)
		}

		// Signals that come together count as one, and nothing shows when the first
		// has been taken. So press until Codex is gone: the third changes nothing.
		gone := func() bool {
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", native))
			return syscall.Kill(native, 0) != nil || bytes.Contains(stat, []byte(") Z "))
		}
		for tick, limit := time.Tick(50*time.Millisecond), time.After(30*time.Second); !gone(); {
			r.ctrlC()
			select {
			case <-tick:
			case <-limit:
				_ = syscall.Kill(native, syscall.SIGKILL)
				t.Fatal("Codex is left behind")
			}
		}
		r.wantExit(exitInterrupted, "gave up")
		r.wantStory("Hi.", "Half", "lost")
	})
}

func TestRunEndsWhenItsReaderLeaves(t *testing.T) {
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		hold := stenotest.NewHold()
		r := startLiveRun(t, stenotest.NewCodex(t, bin, stenotest.Script(
			stenotest.Reply{hold, stenotest.Say("Unheard."), stenotest.NewHold()},
		)), "Hi.")
		r.readTo(`"Hi."`)
		_ = r.pipe.Close()
		hold.Release()
		r.wantExit(exitClosedPipe, "")
	})
}

func TestRunRefusesBadInput(t *testing.T) {
	for _, c := range []struct {
		args    []string
		status  int
		message string
	}{
		{nil, exitUsage, "one prompt"},
		{[]string{"two", "words"}, exitUsage, "in quotes"},
		{[]string{" "}, exitUsage, "prompt is empty"},
		{[]string{"--resume", "", "Hi."}, exitUsage, `"--resume" flag: it is empty`},
		{[]string{"--cwd", "", "Hi."}, exitUsage, `"--cwd" flag: it is empty`},
		{[]string{"--cwd", "nowhere", "Hi."}, exitFailure, "nowhere"},
		{[]string{"--no-store", "--store", "a", "Hi."}, exitUsage, "none of the others"},
		{[]string{"--store", ".", "Hi."}, exitFailure, "--no-store"},
		{[]string{"Hi."}, exitFailure, "install Codex"},
	} {
		r := startLiveRun(t, &stenotest.Codex{Binary: "no-such-codex", Env: []string{"STENO_STORE=" + newStorePath(t)}, Workspace: t.TempDir()}, c.args...)
		r.wantExit(c.status, c.message)
		r.wantStory()
	}
}
