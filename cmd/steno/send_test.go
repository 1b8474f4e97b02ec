//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/receipt"
	st "github.com/steno/steno/stenotest"
)

// soleReceipt decodes an output that must be one object with all of a receipt's members.
func soleReceipt(t *testing.T, stdout string) (r receipt.Receipt) {
	t.Helper()
	var members map[string]any
	if json.Unmarshal([]byte(stdout), &members) != nil || len(members) != 8 || json.Unmarshal([]byte(stdout), &r) != nil {
		t.Fatalf("stdout is no receipt: %q", stdout)
	}
	return r
}

func TestSendAsTheREADMEHasIt(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile("../../README.md")
	command := string(regexp.MustCompile(`(?m)^steno send .*`).Find(readme))
	if command == "" {
		t.Fatalf("the README has no such command (%v)", err)
	}
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		prompts := make(chan string, 2)
		codex := st.NewCodex(t, bin, st.Respond(func(r st.Request) st.Reply {
			prompts <- r.Prompt()
			return st.Reply{st.Say("Noted.")}
		}))
		const token = "correct-horse-battery-staple"
		file := filepath.Join(t.TempDir(), "token")
		must(os.WriteFile(file, []byte(token), 0o600))
		url := testenv.ShareCodex(t, codex.AppServer, testenv.Loopback, "--ws-auth", "capability-token", "--ws-token-file", file).URL
		owner, err := appserver.Dial(t.Context(), steno.New(nil, nil), url, &appserver.DialOptions{Token: token})
		must(err)
		defer func() { must(owner.Close(t.Context())) }()

		// shell runs a command line with a new thread.
		shell := func(command string, env ...string) (stdout string, status int) {
			thread, err := owner.StartThread(t.Context(), nil)
			must(err)
			cmd := exec.CommandContext(t.Context(), "sh", "-c", `steno() { "$STENO" "$@"; }; `+command)
			cmd.Env = append(append(env, codex.Env...), "STENO="+testenv.Steno(t), "THREAD="+thread.ID(), serverVariable+"="+url)
			cmd.Stderr = t.Output()
			out, _ := cmd.Output()
			return string(out), cmd.ProcessState.ExitCode()
		}
		stdout, status := shell(command)
		if r := soleReceipt(t, stdout); status != exitFailure || r.Class != receipt.Refused || !strings.Contains(r.Reason, "needs a token") {
			t.Errorf("without the token: got %d and %+v", status, r)
		}
		for command, advice := range map[string]string{
			`steno send "$THREAD" Hi. 2>&1`:                            "--token-file",
			`steno send "${THREAD%%-*}" Hi. --token-file "$FILE" 2>&1`: "whole id",
		} {
			if output, status := shell(command, "FILE="+file); status != exitFailure || !strings.Contains(output, advice) {
				t.Errorf("%s: got %d and %q, want %q", command, status, output, advice)
			}
		}
		stdout, status = shell(command, tokenVariable+"="+token)
		if r := soleReceipt(t, stdout); status != 0 || r.Class != receipt.DeliveredStart || r.TurnID == "" {
			t.Fatalf("got %d and %+v", status, r)
		}
		if got := <-prompts; got != "[from ci] The build is green." {
			t.Errorf("the model got %q", got)
		}
		stdout, status = shell(`printf 'one\ntwo\n' | steno send "$THREAD" - --token-file "$FILE"`, "FILE="+file)
		if status != 0 || !strings.HasPrefix(stdout, "delivered-app-start ") {
			t.Fatalf("from stdin: got %d and %q", status, stdout)
		}
		if got := <-prompts; got != "one\ntwo" {
			t.Errorf("the model got %q", got)
		}
	})
}

func TestSendPrintsAReceiptWhateverIsWrong(t *testing.T) {
	none := filepath.Join(t.TempDir(), "none")
	for _, c := range []struct {
		args, stdin string
		status      int
		want        string
	}{
		{"t hello --wait 0.5 --min-interval 0", "", exitFailure, "door-closed"},
		{"t hello --steer --server kimi://" + none, "", exitFailure, "door-closed"},
		{"t -", strings.Repeat("x", 9<<20), exitFailure, "over 8 MiB"},
		{"t -", "\n", exitUsage, "line is empty"},
		{"t", "", exitUsage, "takes a thread and a line"},
		{"t hello --nonsense", "", exitUsage, "unknown flag"},
		{"t hello --wait soon", "", exitUsage, "number of seconds"},
		{"t hello --wait 0", "", exitUsage, "above zero"},
		{"t hello --min-interval -1", "", exitUsage, "number of seconds"},
		{"t hello --server nonsense", "", exitUsage, "begins with ws://"},
		{"t hello --token-file " + none, "", exitUsage, "reading the token"},
	} {
		args := append([]string{"send", "--server", "unix://" + none}, strings.Fields(c.args+" --json")...)
		status, stdout, stderr := invoke(t, c.stdin, args...)
		r := soleReceipt(t, stdout)
		if status != c.status || r.ThreadID != "t" || !r.RetrySafe || !strings.Contains(stdout, c.want) || !strings.Contains(stderr, c.want) {
			t.Errorf("%s: got %d, %+v and %q, want %d and %q", c.args, status, r, stderr, c.status, c.want)
		}
	}
	if help := succeed(t, "send", "--help"); !strings.Contains(help, "--min-interval S") {
		t.Errorf("the help is %q", help)
	}
}

func TestSendPrintsAReceiptAtCtrlC(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stdin, typing := io.Pipe()
	defer func() { _ = typing.Close() }()
	go func() {
		_, _ = typing.Write([]byte("half a li"))
		cancel()
	}()
	var stdout bytes.Buffer
	status := execute(ctx, []string{"send", "t", "-", "--json", "--server", "unix://" + filepath.Join(t.TempDir(), "none")}, stdin, &stdout, io.Discard)
	if r := soleReceipt(t, stdout.String()); status != exitFailure || r.Class != receipt.Refused || !r.RetrySafe {
		t.Errorf("got %d and %+v", status, r)
	}
}

func TestTheChoiceOfAServer(t *testing.T) {
	const socket = "/app-server-control/app-server-control.sock"
	has, lacks := t.TempDir(), t.TempDir()
	for _, home := range []string{has, has + "/.codex"} {
		if err := os.MkdirAll(home+socket, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	type env = map[string]string
	for _, c := range []struct {
		flag string
		env  env
		want string
	}{
		{"ws://flag", env{"STENO_SERVER": "ws://env", "HOME": has}, "ws://flag"},
		{"", env{"STENO_SERVER": "ws://env", "HOME": has}, "ws://env"},
		{"", env{"HOME": has}, "unix://" + filepath.Join(has, ".codex", socket)},
		{"", env{"CODEX_HOME": has, "HOME": lacks}, "unix://" + filepath.Join(has, socket)},
		{"", env{"CODEX_HOME": lacks, "HOME": has}, "ws://127.0.0.1:8937"},
		{"", nil, "ws://127.0.0.1:8937"},
	} {
		for _, name := range []string{"STENO_SERVER", "CODEX_HOME", "HOME"} {
			t.Setenv(name, c.env[name])
		}
		t.Setenv("USERPROFILE", c.env["HOME"])
		if got := chooseServer(c.flag); got != c.want {
			t.Errorf("%q with %v: got %s, want %s", c.flag, c.env, got, c.want)
		}
	}
}
