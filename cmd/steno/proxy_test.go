//go:build unix

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/steno/steno/internal/testkit/testenv"
)

// An editor is a client that knows nothing of steno.
type editor struct {
	t                   *testing.T
	cmd                 *exec.Cmd
	stdin               io.WriteCloser
	stdout              io.Closer
	lines               *bufio.Reader
	said, heard, stderr strings.Builder
}

func startEditor(t *testing.T, env []string, dir string, args ...string) *editor {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	e := &editor{t: t, cmd: exec.CommandContext(ctx, args[0], args[1:]...)}
	e.cmd.Env, e.cmd.Dir, e.cmd.Stderr, e.cmd.WaitDelay = env, dir, &e.stderr, time.Minute
	stdin, err1 := e.cmd.StdinPipe()
	stdout, err2 := e.cmd.StdoutPipe()
	if err := errors.Join(err1, err2, e.cmd.Start()); err != nil {
		t.Fatal(err)
	}
	e.stdin, e.stdout, e.lines = stdin, stdout, bufio.NewReader(io.TeeReader(stdout, &e.heard))
	return e
}

// behindProxy starts a shell script as the server.
func behindProxy(t *testing.T, script string, flags ...string) *editor {
	t.Helper()
	return startEditor(t, nil, "", slices.Concat([]string{testenv.Steno(t), "proxy", "--store", newStorePath(t)}, flags, []string{"--", "sh", "-c", script, "app-server"})...)
}

func (e *editor) say(format string, args ...any) {
	_, _ = fmt.Fprintf(io.MultiWriter(e.stdin, &e.said), format+"\n", args...)
}

// hear returns the next line that holds text.
func (e *editor) hear(text string) string {
	e.t.Helper()
	for {
		line, err := e.lines.ReadString('\n')
		if strings.Contains(line, text) {
			return line
		} else if err != nil {
			e.t.Fatalf("no line has %q: %v\n%s%s", text, e.cmd.Wait(), &e.heard, &e.stderr)
		}
	}
}

// wantEnd hangs up, and waits for every process that has the stderr. That must hold
// message, or for "" nothing from steno.
func (e *editor) wantEnd(state, message string) {
	e.t.Helper()
	_ = e.stdin.Close()
	e.wantOwnEnd(state, message)
}

func (e *editor) wantOwnEnd(state, message string) {
	e.t.Helper()
	_, _ = io.Copy(io.Discard, e.lines)
	began := time.Now()
	_ = e.cmd.Wait()
	if time.Since(began) >= e.cmd.WaitDelay {
		e.t.Error("a process was left behind")
	}
	stderr := e.stderr.String()
	if e.cmd.ProcessState.String() != state || !strings.Contains(stderr, message) || message == "" && strings.Contains(stderr, "steno:") {
		e.t.Fatalf("got %v and %q, want %s and %q", e.cmd.ProcessState, stderr, state, message)
	}
}

const harmlessLine = `{"method":"skills/changed","params":{}}`

func TestProxyEndsAsItsServerDoes(t *testing.T) {
	t.Parallel()
	behindProxy(t, "cat; echo last words >&2; exit 7").wantEnd("exit status 7", "last words")
	behindProxy(t, "sleep 600 & exit 0").wantOwnEnd("exit status 0", "")
	behindProxy(t, "kill -KILL $$").wantOwnEnd("signal: killed", "")
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGUSR1} {
		for script, state := range map[string]string{
			"ulimit -c 0; exec cat": "signal: " + signal.String(),
			fmt.Sprintf(`trap 'exit 0' %d; read x; sleep 600 & echo "$x"; wait`, signal): "exit status 0",
		} {
			e := behindProxy(t, script)
			e.say(harmlessLine)
			e.hear(harmlessLine)
			_ = e.cmd.Process.Signal(signal)
			e.wantOwnEnd(state, "")
		}
	}
}

func TestProxyEndsAServerThatNoOneHears(t *testing.T) {
	t.Parallel()
	e := behindProxy(t, "cat")
	_ = e.stdout.Close()
	e.say(harmlessLine)
	e.wantOwnEnd("exit status 0", "")
}

func TestProxyIsLoudAboutFailedRecording(t *testing.T) {
	t.Parallel()
	cases := [][]string{{"--store", os.DevNull + "/steno.db"}, {"--capture", os.DevNull + "/capture"}}
	if _, err := os.Stat("/dev/full"); err == nil {
		cases = append(cases, []string{"--capture", "/dev/full"})
	}
	for _, flags := range cases {
		e := behindProxy(t, "cat", flags...)
		for range 2 {
			e.say(harmlessLine)
			e.hear(harmlessLine)
		}
		e.wantEnd("exit status 1", "was not recorded in full")

		e = behindProxy(t, "cat", append(flags, "--strict")...)
		e.say(harmlessLine)
		e.wantOwnEnd("exit status 1", "has failed")
	}
}

func TestAWrapperThatFindsItselfStops(t *testing.T) {
	t.Parallel()
	wrapper, env := readmeWrapper(t, os.Environ(), `exec codex-recorded "$@"`)
	startEditor(t, env, "", wrapper, "--version").wantEnd("exit status 1", "leads back to steno proxy")
}

func TestWhichCommandsTheProxyRecords(t *testing.T) {
	for line, want := range map[string]string{
		"codex app-server": "recorded", "codex -c a=b app-server --listen stdio://": "recorded", "npx codex app-server": "recorded",
		"codex": "run", "codex --version": "run", "codex exec app-server": "run", "codex app-server generate-ts": "run", "codex app-server -h": "run",
		"codex app-server --listen=unix://": "warned", "codex app-server --listen off": "warned", "codex app-server proxy": "warned",
	} {
		got := "run"
		if serves, err := servesStdio(strings.Fields(line)); serves {
			got = "recorded"
		} else if err != nil {
			got = "warned"
		}
		if got != want {
			t.Errorf("%s is %s, want %s", line, got, want)
		}
	}
}
