//go:build unix

package demo

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/stenotest"
)

// TestRecord makes the recording again, with real Codex behind steno proxy:
//
//	STENO_UPDATE_DEMO=1 go test ./cmd/steno/internal/demo -run TestRecord
//
// Otherwise it checks that the recording is of today's prompts and of the pinned Codex.
func TestRecord(t *testing.T) {
	text := unpacked(t)
	if os.Getenv("STENO_UPDATE_DEMO") == "1" {
		text = record(t)
		var packed bytes.Buffer
		w, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
		must(t, err)
		_, err = io.WriteString(w, text)
		must(t, errors.Join(err, w.Close(), os.WriteFile("session.jsonl.gz", packed.Bytes(), 0o644)))
	}
	for _, want := range append([]string{title, errand, `"cliVersion":"` + testenv.NewCodex}, prompts...) {
		if !strings.Contains(text, want) {
			t.Errorf("the recording lacks %q", want)
		}
	}
}

func record(t *testing.T) string {
	codex, dir := stenotest.NewCodex(t, testenv.Codex(t, testenv.NewCodex), stenotest.Respond(reply)), t.TempDir()
	must(t, os.CopyFS(codex.Workspace, os.DirFS("testdata/project")))
	wrapper, capture := filepath.Join(dir, "codex"), filepath.Join(dir, "capture.jsonl")
	script := fmt.Sprintf("#!/bin/sh\nexec %q proxy --strict --capture %q -- %q \"$@\"\n", testenv.Steno(t), capture, codex.Binary)
	must(t, os.WriteFile(wrapper, []byte(script), 0o700))

	ctx := t.Context()
	rec := steno.New(steno.JSONLines(io.Discard), &steno.Options{Emit: true})
	conn, err := appserver.Spawn(ctx, rec, &appserver.Options{Binary: wrapper, Env: codex.Env, Dir: codex.Workspace})
	must(t, err)
	thread, err := conn.StartThread(ctx, nil)
	must(t, err)
	must(t, conn.Call(ctx, "thread/name/set", object{"threadId": thread.ID(), "name": title}, nil))
	for _, prompt := range prompts {
		_, err := thread.Run(ctx, prompt)
		must(t, err)
	}
	must(t, errors.Join(conn.Close(ctx), rec.Close(ctx)))
	traffic, err := os.ReadFile(capture)
	must(t, err)
	return scrub(string(traffic), codex)
}

// scrub renames the folders, and drops what describes the machine or instructs the model.
func scrub(traffic string, codex *stenotest.Codex) string {
	var kept strings.Builder
	for line := range strings.Lines(traffic) {
		method, item := gjson.Get(line, "msg.method").Str, gjson.Get(line, "msg.params.item")
		if method != "remoteControl/status/changed" && method != "configWarning" &&
			item.Get("role").Str != "developer" && !strings.Contains(item.Raw, "<environment_context>") {
			kept.WriteString(line)
		}
	}
	text := strings.NewReplacer(codex.Workspace, "/workspace/demo", filepath.Dir(codex.Home), "/home/user").Replace(kept.String())
	return regexp.MustCompile(`("userAgent":"\S+) [^"]*`).ReplaceAllString(text, "$1")
}
