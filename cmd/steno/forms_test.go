package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/internal/testkit/corpus"
)

func eachMessage(text string, change func(string) string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(change(strings.TrimSpace(line)) + "\n")
	}
	return out.String()
}

func gzipped(text string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text)) // a Builder takes all
	_ = w.Close()
	return out.String()
}

func savedForms(t *testing.T, text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	return map[string]string{
		"CRLF":             crlf,
		"byte-order mark":  "\uFEFF" + text,
		"UTF-16":           wide,
		"no final newline": strings.TrimSpace(text),
		"blank lines":      "\n" + strings.ReplaceAll(text, "\n", "\n \n\n"),
		"one array":        "[" + strings.ReplaceAll(strings.TrimSpace(text), "\n", ",") + "]",
		"gzip":             gzipped(text),
		"jsonrpc":          eachMessage(text, func(m string) string { return `{"jsonrpc":"2.0",` + m[1:] }),
		"pretty": eachMessage(text, func(m string) string {
			var out bytes.Buffer
			if err := json.Indent(&out, []byte(m), "", "  "); err != nil {
				t.Fatal(err)
			}
			return out.String()
		}),
		"members reversed": eachMessage(text, func(m string) string {
			var members []string
			for name, value := range jsontext.Members(m) {
				members = slices.Insert(members, 0, name+":"+value)
			}
			return "{" + strings.Join(members, ",") + "}"
		}),
	}
}

func savedAs(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "saved.jsonl")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

type outcome struct {
	Status         int
	Stdout, Stderr string
}

// outcomeOf runs a command on a file. The Stdout of import is the thread as stored.
func outcomeOf(t *testing.T, command, path, thread string) (o outcome) {
	args := []string{command, path}
	if command == "import" {
		args = append(args, "--store", newStorePath(t))
	}
	o.Status, o.Stdout, o.Stderr = invoke(t, "", args...)
	o.Stderr = strings.ReplaceAll(o.Stderr, path, "FILE")
	if command == "import" && thread != "" {
		o.Stdout = succeed(t, "show", thread, "--format=jsonl", "--store", args[3])
	}
	return o
}

func TestSavedFormsGiveTheCleanFilesResult(t *testing.T) {
	t.Parallel()
	r := corpus.Get(t, "0.177.3/command-ok")
	rollout, err := os.ReadFile(r.RolloutPath)
	if err != nil {
		t.Fatal(err)
	}
	stream, thread := string(r.Stream(t))+`{"method":"some/news","params":{}}`+"\n", r.Truth(t).Threads[0].ID
	for command, clean := range map[string]string{"replay": stream, "check": stream, "import": string(rollout)} {
		want := outcomeOf(t, command, savedAs(t, clean), thread)
		if want.Status != 0 || want.Stdout == "" {
			t.Fatalf("%s of the clean file: %+v", command, want)
		}
		for form, saved := range savedForms(t, clean) {
			t.Run(command+"/"+form, func(t *testing.T) {
				got := outcomeOf(t, command, savedAs(t, saved), thread)
				if diff := cmp.Diff(want, got); diff != "" {
					t.Errorf("(-clean +saved):\n%s", diff)
				}
			})
		}
		if command != "import" {
			want := succeed(t, command, savedAs(t, clean), "--client", r.ClientPath)
			got := succeed(t, command, savedAs(t, string(r.Client(t))+clean))
			read := regexp.MustCompile(`read \d+ messages`) // a client file's notification is not counted
			if diff := cmp.Diff(read.ReplaceAllString(want, ""), read.ReplaceAllString(got, "")); diff != "" {
				t.Errorf("%s (-two files +both directions in one):\n%s", command, diff)
			}
		}
		t.Run(command+"/a banner", func(t *testing.T) {
			got := outcomeOf(t, command, savedAs(t, "Welcome to Ubuntu\n$ codex app-server\n"+clean), thread)
			if got.Status != 0 || got.Stdout != want.Stdout {
				t.Errorf("status %d, stderr %q (-clean +saved):\n%s", got.Status, got.Stderr, cmp.Diff(want.Stdout, got.Stdout))
			}
		})
	}
}

func TestAnotherKindOfFileIsNamed(t *testing.T) {
	t.Parallel()
	r := corpus.Get(t, "0.177.3/hello")
	const exec = `{"type":"thread.started","thread_id":"t"}` + "\n" + `{"type":"turn.started"}` + "\n"
	for _, c := range []struct{ name, path, commands, is, use string }{
		{"a rollout", r.RolloutPath, "replay check", "a Codex rollout", "steno import"},
		{"a capture", r.StreamPath, "import", "a capture", "steno replay"},
		{"codex exec", savedAs(t, exec), "replay check import", "codex exec --json", "steno run"},
		{"a transcript", savedAs(t, succeed(t, "replay", r.StreamPath)), "replay check", "steno's own output", "(give the"},
		{"an empty file", savedAs(t, ""), "replay check import", "it is empty", "is what"},
		{"a folder", t.TempDir(), "replay check import", "is a folder", "name"},
	} {
		for command := range strings.FieldsSeq(c.commands) {
			got := outcomeOf(t, command, c.path, "")
			if got.Status != 1 || got.Stdout != "" || !strings.Contains(got.Stderr, c.is) || !strings.Contains(got.Stderr, c.use) {
				t.Errorf("%s of %s: %+v, want %q and %q", command, c.name, got, c.is, c.use)
			}
		}
	}
}
