// Package claudetest runs real Claude Code against a scripted model, on loopback,
// with a scrubbed environment and a home of its own.
package claudetest

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/internal/testkit/testenv"
)

// ModelName is the model that Claude Code asks for.
const ModelName = "claude-sonnet-4-6"

// patience bounds each wait, on a loaded machine.
const patience = time.Minute

// A Claude is the pinned Claude Code, set up for one test.
type Claude struct {
	Binary string
	// Env is the whole environment for Claude Code, or for a program that starts it.
	Env []string
	// Config is its CLAUDE_CONFIG_DIR, and Workspace an empty folder to work in.
	Config, Workspace string
	Model             *Model
}

// New serves a model with a script, and prepares Claude Code to use it. It starts no
// process. The proxy variables name the model's server, which refuses other hosts.
func New(t testing.TB, script ...Reply) *Claude {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	c := &Claude{
		Binary: testenv.Claude(t), Model: &Model{script: script},
		Config: filepath.Join(home, ".claude"), Workspace: filepath.Join(home, "work"),
	}
	must(t, os.Mkdir(c.Config, 0o700))
	must(t, os.Mkdir(c.Workspace, 0o700))
	server := httptest.NewServer(c.Model)
	c.Env = []string{
		"PATH=" + filepath.Dir(c.Binary) + ":/usr/bin:/bin", "SHELL=/bin/bash", "HOME=" + home, "TMPDIR=" + home,
		"CLAUDE_CONFIG_DIR=" + c.Config, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=0",
		"ANTHROPIC_BASE_URL=" + server.URL, "ANTHROPIC_API_KEY=unused", "ANTHROPIC_MODEL=" + ModelName,
		"HTTP_PROXY=" + server.URL, "HTTPS_PROXY=" + server.URL, "NO_PROXY=127.0.0.1",
	}
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return c
}

// Command returns "claude args...", to run in the workspace.
func (c *Claude) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(c.Binary, args...)
	cmd.Env = c.Env
	cmd.Dir = c.Workspace
	return cmd
}

// Run runs "claude -p" on a prompt to its end, and returns the session's id.
func (c *Claude) Run(t testing.TB, prompt string, args ...string) (session string) {
	t.Helper()
	cmd := c.Command(append([]string{"-p", "--output-format", "json"}, args...)...)
	cmd.Stdin = strings.NewReader(prompt)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("claudetest: %v: %s%s", err, out, &stderr)
	}
	return gjson.GetBytes(out, "session_id").Str
}

// Configure sets the user's settings, which are JSON.
func (c *Claude) Configure(t testing.TB, settings string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(c.Config, "settings.json"), []byte(settings), 0o600))
}

// Projects returns the folder of the session files.
func (c *Claude) Projects() string { return filepath.Join(c.Config, "projects") }

// AwaitExit returns once Claude Code lists no live session.
func (c *Claude) AwaitExit(t testing.TB) {
	t.Helper()
	Await(t, "Claude Code to exit", func() bool {
		live, err := c.Command("agents", "--json").Output()
		must(t, err)
		return gjson.GetBytes(live, "#").Int() == 0
	})
}

// Await polls another process until done reports true.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.After(patience)
	for !done() {
		select {
		case <-deadline:
			t.Fatalf("claudetest: gave up waiting for %s", what)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
