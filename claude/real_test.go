package claude_test

import (
	"bufio"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/claude"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/claudetest"
	"github.com/steno/steno/internal/testkit/corpus"
)

// say and call bill the given input, and a hundredth of that as output.
func say(text string, input int) claudetest.Reply {
	return claudetest.Reply{Text: text, Input: input, Output: input / 100}
}

func call(tool string, args claudetest.Object, input int) claudetest.Reply {
	return claudetest.Reply{Tool: tool, Args: args, Input: input, Output: input / 100}
}

func delegate(agentType string, input int) claudetest.Reply {
	return call("Agent", claudetest.Object{"description": "Count", "prompt": "Count?", "subagent_type": agentType, "run_in_background": false}, input)
}

func userLine(text string) string {
	return `{"type":"user","uuid":"` + one + `","message":{"role":"user","content":"` + text + `"}}` + "\n"
}

// host runs a session as a daemon would, and returns its stream.
func host(t *testing.T, c *claudetest.Claude, prompt string, args ...string) []byte {
	t.Helper()
	cmd := c.Command(append(claude.StreamArgs(), args...)...)
	cmd.Stdin = strings.NewReader(userLine(prompt))
	stream, err := cmd.Output() // a turn that fails has its stream too
	if len(stream) == 0 {
		t.Fatal(err)
	}
	return stream
}

func TestRealEditsAreDiffsAndChecklistsArePlans(t *testing.T) {
	t.Parallel()
	c := claudetest.New(t)
	c.Env = append(c.Env, "CLAUDE_CODE_ENABLE_TASKS=1")
	path := filepath.Join(c.Workspace, "notes.txt")
	write(t, filepath.Join(c.Workspace, ".git", "config"), "[remote \"origin\"]\n\turl = https://swordfish@example.com/acme/shop.git\n")
	c.Model.Add(
		call("TaskCreate", claudetest.Object{"subject": "Write", "description": "The notes"}, 1000),
		call("Write", claudetest.Object{"file_path": path, "content": "one\ntwo\n"}, 2000),
		call("Edit", claudetest.Object{"file_path": path, "old_string": "one\ntwo", "new_string": "one\n2"}, 3000),
		call("TaskUpdate", claudetest.Object{"taskId": "1", "status": "completed"}, 4000),
		say("Done.", 5000),
	)
	stream := host(t, c, "Take notes.", "--permission-mode", "acceptEdits")
	r := newRig(t).files(c.Projects())
	equal(t, "the faults", corpus.Faults(r.stored), nil)
	equal(t, "the plans", r.texts(envelope.Plan), []string{"- [pending] Write", "- [completed] Write"})
	equal(t, "the edit", r.of(envelope.ToolCall)[2].ToolInputJSON,
		`{"changes":[{"path":"`+path+`","kind":"update","diff":"@@\n one\n-two\n+2\n"}],"tool":"Edit"}`)
	equal(t, "the notes", r.texts(envelope.SystemNote), []string{"Repository: https://example.com/acme/shop.git"})
	equal(t, "the bill", r.spent(), [2]int64{15000, 150})

	hosted := newRig(t).stream(stream)
	equal(t, "the stream", hosted.facts(), r.facts())
	equal(t, "the stream's bill", hosted.bill(), r.bill())
}

func TestRealOutputThatIsTooLongForItsLineIsWhole(t *testing.T) {
	t.Parallel()
	c := claudetest.New(t, call("Bash", claudetest.Object{"command": "seq 20000"}, 1000))
	stream := host(t, c, "Count.", "--allowedTools", "Bash")
	r := newRig(t).stream(stream)
	equal(t, "the stream's result is cut", r.of(envelope.ToolResult)[0].Truncated, true)
	results := r.files(c.Projects()).of(envelope.ToolResult)
	equal(t, "the lines of the file's result", len(strings.Fields(results[len(results)-1].ToolResult)), 20000)
}

func TestRealForksAndSideCallsAreBilledOnce(t *testing.T) {
	t.Parallel()
	search := call("WebSearch", claudetest.Object{"query": "steno"}, 1000)
	c := claudetest.New(t, delegate("general-purpose", 1000), say("Three.", 2000), search, say("Found.", 4000), say("First.", 8000))
	parent := c.Run(t, "First?", "--allowedTools", "WebSearch")
	c.Model.Add(say("<summary>Short.</summary>", 16000))
	c.Run(t, "/compact", "--resume", parent)
	c.Model.Add(search, say("Found.", 32000), say("Second.", 64000))
	fork := c.Run(t, "Second?", "--resume", parent, "--fork-session", "--allowedTools", "WebSearch")
	c.Model.Add(say("Third.", 128000))
	c.Run(t, "Third?", "--resume", parent)

	r := newRig(t).files(c.Projects())
	inputs := map[string]int64{}
	for _, e := range r.of(envelope.TokenUsage) {
		thread, _, _ := strings.Cut(e.ThreadID, "/")
		inputs[thread] += e.InputTokens
	}
	equal(t, "the input", inputs, map[string]int64{parent: 160000, fork: 97000})
	equal(t, "the prompts", len(r.of(envelope.UserMessage)), 4)
	equal(t, "usage is unreported", r.noted(envelope.NoteUsageUnreported), false)
	equal(t, "the faults", corpus.Faults(r.stored), nil)
}

func TestARealSubagentThatInheritsTheConversationIsBilledOnlyForItsOwn(t *testing.T) {
	t.Parallel()
	c := claudetest.New(t, delegate("fork", 1000))
	c.Env = append(c.Env, "CLAUDE_CODE_FORK_SUBAGENT=1")
	stream := host(t, c, "Split up.")
	r := newRig(t).files(c.Projects())
	equal(t, "the prompts", r.texts(envelope.UserMessage), []string{"Count?", "Split up."})
	equal(t, "the bill with the stream", newRig(t).stream(stream).files(c.Projects()).bill(), r.bill())
	equal(t, "the input", r.spent()[0], 1000+10*int64(len(r.of(envelope.AssistantText))))
	equal(t, "the calls", len(r.of(envelope.ToolCall)), 1)
	equal(t, "the faults", corpus.Faults(r.stored), nil)
}

func TestARealStreamKeepsAPromptThatLooksLikeANotification(t *testing.T) {
	t.Parallel()
	const prompt = "<task-notification>Hello."
	r := newRig(t).stream(host(t, claudetest.New(t), prompt))
	equal(t, "the prompts", r.texts(envelope.UserMessage), []string{prompt})
}

func TestARealStreamWithNoFlagsAndItsFilesTellEachItemOnce(t *testing.T) {
	t.Parallel()
	c := claudetest.New(t, call("Bash", claudetest.Object{"command": "echo hi"}, 1000), say("Hi.", 2000))
	stream, err := c.Command("-p", "Greet.", "--output-format", "stream-json", "--verbose").Output()
	must(t, err)
	r := newRig(t).stream(stream)
	equal(t, "the stream's bill", r.spent(), [2]int64{3000, 30})
	equal(t, "the missing prompt is noted", r.noted("prompt_unseen"), true)
	r.files(c.Projects())
	equal(t, "the prompts", r.texts(envelope.UserMessage), []string{"Greet."})
	equal(t, "the answers", r.texts(envelope.AssistantText), []string{"Hi."})
	equal(t, "the results", len(r.of(envelope.ToolResult)), 1)
	equal(t, "the bill of both", r.spent(), [2]int64{3000, 30})

	want := newRig(t).files(c.Projects()).facts()
	equal(t, "the files, then the stream", newRig(t).files(c.Projects()).stream(stream).facts(), want)
	paths, _ := filepath.Glob(filepath.Join(c.Projects(), "*", "*.jsonl"))
	untilAnswer, _, _ := strings.Cut(read(t, paths[0]), `"type":"assistant"`)
	watched := newRig(t).file(agent.File{Stream: strings.NewReader(untilAnswer)})
	equal(t, "the stream beside a watch", watched.stream(stream).files(c.Projects()).facts(), want)
}

func TestRealTurnsEndAlikeInTheStreamAndInAFileAtEachLength(t *testing.T) {
	hook := func(event, command string) []string {
		return []string{"--settings", fmt.Sprintf(`{"hooks":{%q:[{"hooks":[{"type":"command","command":%q}]}]}}`, event, command)}
	}
	const completed = envelope.Completed
	for name, c := range map[string]struct {
		prompt string
		args   []string
		ends   []envelope.EndReason
		notes  []string
	}{
		"it runs out of turns":  {"Go.", []string{"--max-turns", "1"}, []envelope.EndReason{envelope.Failed}, nil},
		"it runs out of money":  {"Go.", []string{"--max-budget-usd", "0.001"}, []envelope.EndReason{envelope.Failed}, nil},
		"a hook stops it":       {"Go.", hook("PostToolUse", `echo '{"continue":false,"stopReason":"Enough."}'`), []envelope.EndReason{completed}, []string{"Enough."}},
		"a hook has it go on":   {"Go.", hook("Stop", "sh once"), []envelope.EndReason{completed, completed}, []string{"[sh once]: More."}},
		"a command is a prompt": {"/greet world", nil, []envelope.EndReason{completed}, []string{"/greet world"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			claude := claudetest.New(t, call("Bash", claudetest.Object{"command": "echo hi"}, 1000))
			write(t, filepath.Join(claude.Workspace, "once"), "[ -e done ] || { touch done; echo More. >&2; exit 2; }")
			write(t, filepath.Join(claude.Workspace, ".claude", "commands", "greet.md"), "Greet $ARGUMENTS.")
			stream := host(t, claude, c.prompt, c.args...)
			paths, _ := filepath.Glob(filepath.Join(claude.Projects(), "*", "*.jsonl"))
			r := newRig(t)
			var written string
			for line := range strings.Lines(read(t, paths[0])) {
				if !strings.HasPrefix(line, `{"type":"api-request`) { // they are long
					written += line
					r.file(agent.File{Stream: strings.NewReader(written)})
				}
			}
			var ends []envelope.EndReason
			for _, e := range r.of(envelope.TurnEnded) {
				ends = append(ends, e.EndReason)
			}
			equal(t, "the ends", ends, c.ends)
			equal(t, "the notes", r.texts(envelope.SystemNote), c.notes)
			equal(t, "the faults", corpus.Faults(r.stored), nil)
			equal(t, "the stream", newRig(t).stream(stream).facts(), r.facts())
		})
	}
}

func TestARealSideCallAfterTheLastResultIsBilledOnce(t *testing.T) {
	t.Parallel()
	c := claudetest.New(t, call("WebSearch", claudetest.Object{"query": "steno"}, 1000), say("Found.", 2000), say("First.", 4000), say("Because.", 8000))
	cmd := c.Command(append(claude.StreamArgs(), "--allowedTools", "WebSearch")...)
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	_, err = io.WriteString(stdin, userLine("First?"))
	must(t, err)
	var stream []byte
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		stream = append(append(stream, lines.Bytes()...), '\n')
		switch gjson.GetBytes(lines.Bytes(), "type").Str {
		case "result":
			_, err = io.WriteString(stdin, `{"type":"control_request","request_id":"1","request":{"subtype":"side_question","question":"Why?"}}`+"\n")
			must(t, err)
		case "control_response":
			must(t, stdin.Close())
		}
	}
	must(t, cmd.Wait())
	r := newRig(t).stream(stream)
	equal(t, "the stream notes what it lacks", r.noted(envelope.NoteUsageUnreported), true)
	equal(t, "the stream, then the files", r.files(c.Projects()).spent(), [2]int64{15000, 150})
	equal(t, "the files, then the stream", newRig(t).files(c.Projects()).stream(stream).spent(), [2]int64{15000, 150})
}
