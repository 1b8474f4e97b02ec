//go:build unix

package claude_test

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/agent/agenttest"
	"github.com/steno/steno/claude"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/claudetest"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/receipt"
)

// An idle is a real session that has had one turn, and that no process holds.
type idle struct {
	*claudetest.Claude
	id   string
	opts claude.SendOptions
}

func newIdle(t *testing.T, args ...string) *idle {
	c := claudetest.New(t)
	return &idle{Claude: c, id: c.Run(t, "Hello.", args...), opts: claude.SendOptions{Binary: c.Binary, Env: c.Env}}
}

func (s *idle) send(t *testing.T, line receipt.Line, class receipt.Class, reason string) receipt.Receipt {
	t.Helper()
	line.ThreadID = s.id
	r, err := claude.Send(t.Context(), line, &s.opts)
	must(t, err)
	if r.Class != class || !strings.Contains(r.Reason, reason) {
		t.Fatalf("%q: got %+v, want %s with %q", line.Text, r, class, reason)
	}
	return r
}

func (s *idle) file() string {
	paths, _ := filepath.Glob(filepath.Join(s.Projects(), "*", s.id+".jsonl"))
	return paths[0]
}

func promptHook(command string) string {
	return `{"hooks":{"UserPromptSubmit":[{"hooks":[{"type":"command","command":"` + command + `"}]}]}}`
}

func TestTheSenderKeepsTheRules(t *testing.T) {
	t.Parallel()
	s := newIdle(t)
	agenttest.Sender(t, claude.Agent(), agenttest.Thread{
		ID: s.id, Folder: s.Projects(), Env: s.Env,
		Server: agent.Server{Address: "claude://" + s.Binary}, Absent: agent.Server{Address: "claude://" + s.Workspace + "/none"},
	})
	s.AwaitExit(t)
}

func TestTheTurnOutlivesTheSendAndHoldsTheSession(t *testing.T) {
	t.Parallel()
	s := newIdle(t)
	hold := make(chan struct{})
	s.Model.Add(claudetest.Reply{Hold: hold, Text: "Later.", Input: 100, Output: 2})
	r := s.send(t, receipt.Line{Text: "/clear", From: "ci"}, receipt.DeliveredHeadless, "")
	s.send(t, receipt.Line{Text: "Too soon."}, receipt.HeldByApp, "holds the session")
	close(hold)
	s.AwaitExit(t)
	got := newRig(t).files(s.Projects())
	equal(t, "the prompts", got.texts(envelope.UserMessage), []string{"Hello.", "[from ci] /clear"})
	equal(t, "the answers", got.texts(envelope.AssistantText), []string{"ok", "Later."})
	equal(t, "the turn", got.of(envelope.TurnEnded)[1].TurnID, r.TurnID)
}

func TestASessionThatItsOwnerHoldsGetsNothing(t *testing.T) {
	t.Parallel()
	s := newIdle(t)
	owner := s.Command(append(claude.StreamArgs(), "--resume", s.id)...)
	stdin, err := owner.StdinPipe()
	must(t, err)
	ended, kill := testenv.Spawn(t, owner)
	defer kill()
	_, err = io.WriteString(stdin, userLine("Mine."))
	must(t, err)
	claudetest.Await(t, "the owner's turn", func() bool { return s.Model.Heard("Mine.") })
	s.send(t, receipt.Line{Text: "Theirs."}, receipt.HeldByApp, "holds the session")
	must(t, stdin.Close())
	<-ended
	equal(t, "the file has the line", strings.Contains(read(t, s.file()), "Theirs."), false)
}

func TestTheExitStatusProvesNothing(t *testing.T) {
	t.Parallel()
	s := newIdle(t)
	s.Model.Add(claudetest.Reply{Status: 400})
	s.send(t, receipt.Line{Text: "The model fails."}, receipt.DeliveredHeadless, "")
	s.AwaitExit(t)
	s.Configure(t, promptHook("echo Not today. >&2; exit 2"))
	s.send(t, receipt.Line{Text: "Blocked."}, receipt.Refused, "Not today.")
	equal(t, "the model heard it", s.Model.Heard("Blocked."), false)
}

func TestALineThatOutlastsTheWaitStillArrives(t *testing.T) {
	t.Parallel()
	s := newIdle(t)
	s.Configure(t, promptHook("until [ -e go ]; do sleep 0.1; done"))
	s.send(t, receipt.Line{Text: "Never sent.", Wait: time.Nanosecond}, receipt.Loading, "in time")
	var r receipt.Receipt
	for wait := time.Second; r.Class == "" || r.Class == receipt.Loading; wait *= 2 {
		r, _ = claude.Send(t.Context(), receipt.Line{ThreadID: s.id, Text: "Slow.", Wait: wait}, &s.opts)
	}
	write(t, filepath.Join(s.Workspace, "go"), "")
	if r.Class != receipt.Timeout || r.RetrySafe {
		t.Fatalf("got %+v", r)
	}
	claudetest.Await(t, "the line", func() bool { return s.Model.Heard("Slow.") })
	s.AwaitExit(t)
	equal(t, "the prompts", newRig(t).files(s.Projects()).texts(envelope.UserMessage), []string{"Hello.", "Slow."})
}

func TestALineStaysText(t *testing.T) {
	t.Parallel()
	s := newIdle(t)
	write(t, filepath.Join(s.Workspace, "secret"), "swordfish")
	for text, reason := range map[string]string{
		"/clear": "command", " \u200b/clear": "command",
		"@secret": "attach", "See\n@secret": "attach", `See @"secret"`: "attach", "See。@secret": "attach",
	} {
		s.send(t, receipt.Line{Text: text}, receipt.Refused, reason)
	}
	s.send(t, receipt.Line{Text: "Hi.", From: "a @secret b"}, receipt.Refused, "attach")
	s.send(t, receipt.Line{Text: "Hi.", MinInterval: time.Hour}, receipt.Refused, "interval")
	const plain = "!cat secret; mail me@secret"
	s.send(t, receipt.Line{Text: plain}, receipt.DeliveredHeadless, "")
	s.AwaitExit(t)
	equal(t, "the model heard the line", s.Model.Heard(plain), true)
	equal(t, "the model heard the file", s.Model.Heard("swordfish"), false)
}

func TestTheTurnHasTheSessionsFolderAndNoWiderPermissions(t *testing.T) {
	for name, c := range map[string]struct {
		args, tools []string
		writes      bool
	}{
		"the settings are wider than the session": {[]string{"--permission-mode", "dontAsk"}, []string{"Bash"}, false},
		"the session was denied the tool":         {[]string{"--disallowedTools", "Bash"}, nil, false},
		"the session and the sender allow it":     {nil, []string{"Bash"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newIdle(t, append([]string{"--permission-mode", "acceptEdits"}, c.args...)...)
			s.Configure(t, `{"permissions":{"defaultMode":"acceptEdits"}}`)
			s.opts.Tools = c.tools
			s.Model.Add(call("Bash", claudetest.Object{"command": "touch made"}, 1000))
			s.send(t, receipt.Line{Text: "Make it."}, receipt.DeliveredHeadless, "")
			s.AwaitExit(t)
			_, err := os.Stat(filepath.Join(s.Workspace, "made"))
			equal(t, "the file is made", err == nil, c.writes)
			equal(t, "the call failed", newRig(t).files(s.Projects()).of(envelope.ToolResult)[0].ToolIsError, !c.writes)
		})
	}
}

func TestAPromptDatedInTheFutureKeepsNoLineOut(t *testing.T) {
	t.Parallel()
	s := newIdle(t)
	write(t, s.file(), strings.ReplaceAll(read(t, s.file()), `"timestamp":"20`, `"timestamp":"21`))
	s.send(t, receipt.Line{Text: "On time."}, receipt.DeliveredHeadless, "")
	s.AwaitExit(t)
}

func TestWhatCannotBeRestoredIsSkipped(t *testing.T) {
	t.Parallel()
	s := newIdle(t)
	line := receipt.Line{Text: "Never sent."}
	write(t, s.file(), regexp.MustCompile(`"permissionMode":"\w+",`).ReplaceAllString(read(t, s.file()), ""))
	s.send(t, line, receipt.HealSkipped, "no permission mode")
	must(t, os.Remove(s.Workspace))
	s.send(t, line, receipt.HealSkipped, "is gone")
	s.opts.Binary = "false"
	s.send(t, line, receipt.HealSkipped, "whether a process holds")
	s.opts.Binary = filepath.Join(s.Workspace, "claude")
	s.send(t, line, receipt.DoorClosed, "not found")
}

func TestParseAddress(t *testing.T) {
	for address, want := range map[string]claude.SendOptions{
		"claude://":                      {},
		"claude:///opt/claude":           {Binary: "/opt/claude"},
		"claude://?tools=Read,Grep":      {Tools: []string{"Read", "Grep"}},
		"claude:///opt/claude?tools=Run": {Binary: "/opt/claude", Tools: []string{"Run"}},
	} {
		got, err := claude.ParseAddress(address)
		must(t, err)
		equal(t, address, got, want)
	}
	for _, address := range []string{"claude://host", "claude://?tool=Read", "claude://?tools=--bare", "kimi://"} {
		if _, err := claude.ParseAddress(address); err == nil {
			t.Errorf("%s is taken", address)
		}
	}
}
