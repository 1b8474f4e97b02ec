package main

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/steno/steno/internal/testkit/corpus"
)

// invoke runs a command line in this process.
func invoke(t *testing.T, stdin string, args ...string) (status int, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	status = execute(t.Context(), args, strings.NewReader(stdin), &out, &errs)
	return status, out.String(), errs.String()
}

func TestReplayHoldsTheTruth(t *testing.T) {
	for _, name := range []string{"0.147.0/model-switch", "0.177.3/long-answer"} {
		r := corpus.Get(t, name)
		for _, lane := range []string{"--ephemeral=false", "--ephemeral=true"} {
			args := []string{"replay", "--strict", lane, r.StreamPath}
			if r.ClientPath != "" {
				args = append(args, "--client", r.ClientPath)
			}
			status, stdout, stderr := invoke(t, "", args...)
			if status != 0 || stderr != "" {
				t.Fatalf("%s: status %d, stderr %q", name, status, stderr)
			}
			r.Check(t, corpus.Decode(t, []byte(stdout)))
			if got := strings.Contains(stdout, `"ephemeral":true`); got != strings.HasSuffix(lane, "true") {
				t.Errorf("%s %s: has ephemerals: %t", name, lane, got)
			}
		}
	}
}

func TestCommandLine(t *testing.T) {
	hello := corpus.Get(t, "0.177.3/hello")
	stream, answer := string(hello.Stream(t)), hello.Truth(t).Threads[0].Assistant[0]
	folder := t.TempDir()
	const future = `{"method":"new/\u001b[2Jthing","params":{}}` + "\n"
	for name, test := range map[string]struct {
		args   []string
		stdin  string
		status int
		stdout string // a part of it; "" means none at all
		stderr string // likewise
	}{
		"no command":      {stdout: "steno replay --client"},
		"version":         {args: []string{"--version"}, stdout: "steno " + version() + "\n"},
		"help":            {args: []string{"replay", "--help"}, stdout: "(default 256MiB)"},
		"completion":      {args: []string{"completion", "bash"}, stdout: "__steno_"},
		"complete format": {args: []string{"__complete", "replay", "--format", ""}, stdout: "text\njsonl\n", stderr: "NoFileComp"},

		"unknown command": {args: []string{"reply"}, status: 2, stderr: "Did you mean this?\n\treplay"},
		"unknown flag":    {args: []string{"replay", "--fast", "-"}, status: 2, stderr: "Run 'steno replay --help'"},
		"unknown format":  {args: []string{"replay", "--format", "xml", "-"}, status: 2, stderr: "one of text, jsonl"},
		"bad size":        {args: []string{"replay", "--max-line", "0", "-"}, status: 2, stderr: "above 0"},
		"no file":         {args: []string{"replay"}, status: 2, stderr: "one FILE"},
		"stdin twice":     {args: []string{"replay", "--client", "-", "-"}, status: 2, stderr: "only one"},

		"missing file":   {args: []string{"replay", filepath.Join(folder, "a.jsonl")}, status: 1, stderr: "a.jsonl: "},
		"missing client": {args: []string{"replay", "--client", filepath.Join(folder, "b"), "-"}, status: 1, stderr: "b: "},
		"folder":         {args: []string{"replay", folder}, status: 1, stderr: "is a folder"},
		"empty as text":  {args: []string{"replay", "--format=text", "-"}, status: 1, stderr: "steno: stdin: no app-server message"},

		"text":         {args: []string{"replay", "--format=text", "-"}, stdin: stream, stdout: answer[:30]},
		"empty client": {args: []string{"replay", "--client", os.DevNull, "-"}, stdin: stream, stdout: answer, stderr: "has no request"},
		"another stream's client": {
			args: []string{"replay", "--client", corpus.Get(t, "0.147.0/hello").ClientPath, "-"}, stdin: stream, stdout: answer,
			stderr: "which the stream did not open",
		},
		"noise": {
			args: []string{"replay", "-"}, stdin: "hi\n" + stream, stdout: answer,
			stderr: "steno: stdin:1: not a JSON object\nsteno: skipped 1 bad line\n",
		},
		"much noise": {
			args: []string{"replay", "-"}, stdin: strings.Repeat("hi\n", 50) + stream, stdout: answer,
			stderr: "stdin:20: not a JSON object\nsteno: skipped 50 bad lines, of which the first 20 are listed\n",
		},
		"strict": {args: []string{"replay", "--strict", "-"}, stdin: "hi\n" + stream, status: 1, stdout: answer, stderr: "--strict"},
		"long line": {
			args: []string{"replay", "--max-line", "1MiB", "-"}, stdin: strings.Repeat("x", 2<<20) + "\n" + stream, stdout: answer,
			stderr: "steno: stdin:1: line is 2 MiB, over the 1 MiB limit (raise it with --max-line)\n",
		},
		"drift": {
			args: []string{"replay", "--strict", "-"}, stdin: stream + future + future, stdout: answer,
			stderr: `steno: drift: unknown method "new/\x1b[2Jthing" (2 times; left out)`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			status, stdout, stderr := invoke(t, test.stdin, test.args...)
			holds := func(got, part string) bool { return strings.Contains(got, part) && (part != "" || got == "") }
			if status != test.status || !holds(stdout, test.stdout) || !holds(stderr, test.stderr) {
				t.Errorf("got status %d, stdout %.300q, stderr %q\nwant %d, %q, %q", status, stdout, stderr, test.status, test.stdout, test.stderr)
			}
		})
	}
}

var errClosedStdout = &fs.PathError{Op: "write", Path: os.Stdout.Name(), Err: syscall.EPIPE}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestReplayWhenStdoutFails(t *testing.T) {
	args := []string{"replay", corpus.Get(t, "0.177.3/hello").StreamPath}
	for _, format := range []string{"--format=jsonl", "--format=text"} {
		for cause, want := range map[error]int{
			errClosedStdout: exitClosedPipe, syscall.ENOSPC: exitFailure,
			&fs.PathError{Op: "write", Path: "|1", Err: syscall.EPIPE}: exitFailure,
		} {
			var stderr strings.Builder
			status := execute(t.Context(), append(args, format), nil, writerFunc(func([]byte) (int, error) { return 0, cause }), &stderr)
			if status != want || strings.Contains(stderr.String(), cause.Error()) != (want == exitFailure) {
				t.Errorf("%s, %v: status %d, stderr %q", format, cause, status, &stderr)
			}
		}
	}
}

func TestInterruptedReplayFinishesTheTranscript(t *testing.T) {
	stream := corpus.Get(t, "0.177.3/hello").Stream(t)
	stdin, feed := io.Pipe()
	t.Cleanup(func() { _ = feed.Close() })
	go func() { _, _ = feed.Write(stream[:bytes.Index(stream, []byte(`{"method":"turn/completed"`))]) }()

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var stdout, stderr bytes.Buffer
	status := execute(ctx, []string{"replay", "-"}, stdin, writerFunc(func(p []byte) (int, error) {
		if bytes.Contains(p, []byte(`"token_usage"`)) {
			interrupt()
		}
		return stdout.Write(p)
	}), &stderr)
	if status != exitInterrupted || stderr.Len() > 0 || !strings.Contains(stdout.String(), `"end_reason":"lost"`) {
		t.Errorf("status %d, stderr %q, stdout:\n%s", status, &stderr, &stdout)
	}
}

func TestByteSize(t *testing.T) {
	for text, want := range map[string]byteSize{
		"4096": 4096, "10B": 10, "64k": 64 << 10, "64 MB": 64 << 20, "512MiB": 512 << 20,
		"": 0, "MiB": 0, "-1": 0, "1.5M": 0, "1iB": 0, "9999999999999G": 0,
	} {
		var got byteSize
		if err := got.Set(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
}
