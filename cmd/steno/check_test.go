package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/internal/testkit/testenv"
)

func TestCheckPassesOnRealCodex(t *testing.T) {
	testenv.EachCodex(t, func(t *testing.T, version, _ string) {
		status, stdout, stderr := invoke(t, "", "check", "--codex", testenv.CodexLauncher(t, version))
		if status != 0 || stderr != "" || !strings.HasSuffix(stdout, "; 0 warnings.\n") {
			t.Errorf("status %d, stdout %q, stderr %q", status, stdout, stderr)
		}
	})
}

// schemaWith returns a folder with the newer pinned schema, changed.
func schemaWith(t *testing.T, old, replacement string) string {
	t.Helper()
	const name = "codex_app_server_protocol.schemas.json"
	dir := t.TempDir()
	data, err := os.ReadFile(filepath.Join(testenv.Root(t), "schema", "codex-0.177", name))
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(string(data), old, replacement)), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestCheck(t *testing.T) {
	hello := corpus.Get(t, "0.177.3/hello")
	stream := string(hello.Stream(t))
	renamed := schemaWith(t, `"aggregatedOutput"`, `"output"`)
	invented := schemaWith(t, `"imageView"`, `"imageView", "hologram"`)
	const future = `{"method":"new/\u001b[2Jthing","params":{}}` + "\n"
	const retyped = `{"method":"warning","params":{"message":7}}` + "\n"
	for name, test := range map[string]struct {
		args           []string
		stdin          string
		status         int
		stdout, stderr string // a part of each; "" means none at all
	}{
		"an invented item type": {args: []string{"--schema", invented}, stdout: "warning: item type hologram: new"},
		"a renamed field":       {[]string{"--schema", renamed}, "", 1, "breaking: item type commandExecution aggregatedOutput: removed", "not safe: 1 breaking change"},
		"that as JSON":          {[]string{"--json", "--schema", renamed}, "", 1, `{"safe":false,"breaking":[{"kind":"item type","name":"commandExecution","field":"aggregatedOutput","text":"removed or renamed"}],"new":[],`, "not safe"},
		"an empty folder":       {[]string{"--schema", t.TempDir()}, "", 1, "", "no schema"},
		"no folder":             {[]string{"--schema", filepath.Join(renamed, "x")}, "", 1, "", filepath.Join(renamed, "x") + ": "},
		"a file for a folder":   {[]string{"--schema", hello.StreamPath}, "", 1, "", "is a file"},
		"an unset variable":     {[]string{"--schema", ""}, "", 2, "", "is empty"},
		"no Codex":              {[]string{"--codex", "no-such-codex"}, "", 1, "", "install Codex"},
		"two sources":           {[]string{"--codex", "x", "--schema", "y"}, "", 2, "", "[codex schema]"},
		"a capture and a Codex": {[]string{"--codex", "x", "-"}, "", 2, "", "only one of"},
		"a client alone":        {[]string{"--client", "x"}, "", 2, "", "need a FILE"},
		"a clean capture":       {args: []string{"--client", hello.ClientPath, hello.StreamPath}, stdout: "; 0 warnings."},
		"an unknown method":     {[]string{"-"}, stream + future, 0, `warning: unknown method "new/\x1b[2Jthing" (1 time`, ""},
		"a retyped field":       {[]string{"--json", "-"}, retyped, 1, `{"safe":false,"messages":1,"bad_lines":0,"methods":{},"items":{},"fields":{"warning.message":1}}`, "1 field with"},
		"a bad line":            {[]string{"-"}, stream + "{\"method\":\n", 1, "", "1 bad line"},
		"a folder for a file":   {[]string{renamed}, "", 1, "", "with --schema"},
		"no capture":            {[]string{"-"}, "", 1, "", "stdin: "},
	} {
		t.Run(name, func(t *testing.T) {
			status, stdout, stderr := invoke(t, test.stdin, append([]string{"check"}, test.args...)...)
			if compact := new(bytes.Buffer); json.Compact(compact, []byte(stdout)) == nil {
				stdout = compact.String()
			}
			has := func(got, want string) bool { return strings.Contains(got, want) && (want == "") == (got == "") }
			if status != test.status || !has(stdout, test.stdout) || !has(stderr, test.stderr) {
				t.Errorf("status %d, stdout %q, stderr %q; want %d, %q, %q", status, stdout, stderr, test.status, test.stdout, test.stderr)
			}
		})
	}
}
