package rollout_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/rollout"
)

// id returns the nth of a series of ids that are ordered by time.
func id(n int) string { return fmt.Sprintf("0190aaaa-%04d-7000-8000-000000000000", n) }

func line(kind, payload string, args ...any) string {
	return `{"timestamp":"2026-03-01T12:00:00.000Z","type":"` + kind + `","payload":{` + fmt.Sprintf(payload, args...) + "}}\n"
}

func meta(n int, more string) string {
	return line("session_meta", `"id":%q,"cwd":"/w"%s`, id(n), more)
}

func ask(turn int, prompt string) string {
	return line("event_msg", `"type":"task_started","turn_id":%q`, id(turn)) + line("turn_context", `"turn_id":%q,"model":"m"`, id(turn)) +
		line("event_msg", `"type":"user_message","message":%q`, prompt) + line("event_msg", `"type":"token_count","info":null`)
}

func say(text string) string { return line("event_msg", `"type":"agent_message","message":%q`, text) }

func spend(last, total int) string {
	return line("event_msg", `"type":"token_count","info":{"total_token_usage":{"input_tokens":%d},"last_token_usage":{"input_tokens":%d}}`, total, last)
}

func done(turn int) string { return line("event_msg", `"type":"task_complete","turn_id":%q`, id(turn)) }

func call(callID, tool, arguments string) string {
	return line("response_item", `"type":"function_call","call_id":%q,"name":%q,"arguments":%q`, callID, tool, arguments)
}

func returned(callID, output string) string {
	return line("response_item", `"type":"function_call_output","call_id":%q,"output":%q`, callID, output)
}

// story tells a transcript in a few words an envelope.
func story(t *testing.T, file string, opts *rollout.Options) string {
	t.Helper()
	return tell(t, rollout.Read(strings.NewReader(file), opts))
}

func tell(t *testing.T, history iter.Seq2[envelope.Envelope, error]) string {
	t.Helper()
	var words []string
	for e, err := range history {
		if err != nil {
			t.Fatal(err)
		}
		if e.Note == envelope.NoteGapClosed {
			continue
		}
		word := e.Text + e.ToolName + e.ToolResult + string(e.EndReason)
		switch e.Kind {
		case envelope.SessionStarted, envelope.TurnStarted, envelope.Usage:
			continue
		case envelope.TokenUsage:
			word = fmt.Sprint(e.Model, "=", e.InputTokens)
		case envelope.SystemNote:
			word = string(e.Note)
		}
		for i, marked := range []bool{e.ToolIsError, e.Partial, e.Truncated} {
			if marked {
				word += []string{"(error)", "(partial)", "(cut)"}[i]
			}
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestShapes(t *testing.T) {
	first := ask(2, "hi") + say("hello") + spend(10, 10) + done(2)
	forked := `,"forked_from_id":"` + id(1) + `"`
	running := meta(1, "") + ask(2, "go") + call("c", "exec_command", `{"cmd":"make"}`)
	for name, c := range map[string]struct {
		file, want string
		finished   bool
	}{
		"a bill before its command's output": {file: running + spend(10, 10) + returned("c", "Process exited with code 2\nOutput:\nno") + done(2),
			want: "go shell m=10 no(error) completed"},
		"a session that write_stdin continues": {file: running + returned("c", "Process running with session ID 7\nOutput:\na…9 tokens truncated…") +
			call("d", "write_stdin", `{"session_id":7}`) + returned("d", "Process exited with code 0\nOutput:\nb"),
			want: "go shell a…9 tokens truncated…b(cut)"},
		"the shell tool's JSON": {file: meta(1, "") + ask(2, "go") + call("c", "shell", `{"command":["ls"]}`) +
			returned("c", `{"output":"x","metadata":{"exit_code":0}}`), want: "go shell x"},
		"an open call":      {file: running, want: "go shell"},
		"an abandoned call": {file: running, finished: true, want: "go shell (error)(partial) usage_unreported lost"},
		"an open call in a paginated file": {file: meta(1, `,"history_mode":"paginated"`) + ask(2, "go") + call("c", "exec_command", `{"cmd":"make"}`),
			want: "go shell"},
		"a script that never ran, in a paginated file": {finished: true, want: "exec (error)(partial) usage_unreported lost",
			file: meta(1, `,"history_mode":"paginated"`) + event("task_started", `,"turn_id":"t"`) + call("c", "exec", `{"input":"go()"}`)},
		"a bare prompt that begins as later context does": {want: "Warning: no pump", file: `{"id":"` + id(1) + `","timestamp":"2025-08-19T10:15:00Z"}
{"type":"message","role":"user","content":[{"text":"<user_instructions>no</user_instructions>"}]}
{"type":"message","role":"user","content":[{"text":"Warning: no pump"}]}`},
		"compaction by the server": {file: meta(1, "") + first + line("event_msg", `"type":"task_started","turn_id":%q`, id(3)) +
			line("compacted", `"message":""`) + spend(0, 10) + line("event_msg", `"type":"context_compacted"`) + done(3),
			want: "hi hello m=10 completed context_compacted usage_unreported completed"},
		"a fork that embeds its parent": {file: meta(3, forked) + meta(1, "") + first + ask(4, "on") + spend(10, 10) + say("yes") + spend(5, 15) + done(4),
			want: "on yes m=5 completed"},
		"a fork that has done nothing":             {file: meta(3, forked) + meta(1, "") + first},
		"a fork of usage rows only":                {file: meta(3, forked) + spend(10, 10) + spend(5, 15), want: "usage_unreported"},
		"a thread of usage rows only":              {file: meta(1, "") + line("turn_context", `"model":"m"`) + spend(10, 10) + spend(10, 10) + spend(5, 15), want: "m=10 m=5"},
		"a torn last line":                         {file: meta(1, "") + first + say("more")[:70], want: "hi hello m=10 completed"},
		"a broken line ahead of the first row":     {file: say("more")[:70] + "\n" + meta(1, "") + first, want: "gap hi hello m=10 completed"},
		"a line that stays torn":                   {file: meta(1, "") + first + say("more")[:70], finished: true, want: "hi hello m=10 completed gap"},
		"a broken line":                            {file: meta(1, "") + ask(2, "hi") + say("more")[:70] + "\n" + say("x"), want: "hi gap x"},
		"a row run into a skipped one":             {file: meta(1, "") + ask(2, "hi") + line("world_state", `"a":"b"`)[:76] + say("more") + say("x"), want: "hi gap more x"},
		"a count that is text":                     {file: meta(1, "") + ask(2, "hi") + strings.ReplaceAll(spend(5, 5), ":5", `:"5"`), want: "hi gap"},
		"a whole last line that is broken":         {file: meta(1, "") + ask(2, "hi") + strings.Replace(say("x"), "}}", ",}}", 1), want: "hi gap"},
		"a row written again after its torn start": {file: meta(1, "") + ask(2, "hi") + say("more")[:100] + say("more") + say("x"), want: "hi more x"},
		"two rows in a line":                       {file: meta(1, "") + ask(2, "hi") + strings.TrimSpace(say("a")) + say("b"), want: "hi a b"},
		"an old total that comes late": {file: meta(1, "") + first + ask(3, "on") + say("a") + spend(20, 30) + say("b") + spend(10, 10) + spend(5, 35) + done(3),
			want: "hi hello m=10 completed on a m=20 b m=5 completed"},
		"messages that only the model's side has": {file: meta(1, `,"history_mode":"paginated"`) + event("task_started", `,"turn_id":"t"`) +
			response("message", `"role":"user","content":[{"text":"<user_instructions>no</user_instructions>"}]`) +
			response("message", `"role":"user","content":[{"text":"hi"}]`) + response("message", `"role":"assistant","content":[{"text":"hello"}]`) +
			spend(10, 10) + event("task_complete", `,"turn_id":"t"`), want: "hi =10 hello completed"},
		"a patch that moves a file": {file: meta(1, "") + ask(2, "go") +
			call("c", "apply_patch", `{"input":"*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n-x\n+y\n*** End Patch"}`) + returned("c", "no such file"),
			want: "go apply_patch failed(error)"},
		"the local shell": {file: meta(1, "") + ask(2, "go") + response("local_shell_call", `"call_id":"c","action":{"command":["ls"]}`) +
			returned("c", `{"output":"x","metadata":{"exit_code":0}}`), want: "go shell x"},
		"two files joined": {file: meta(1, "") + first + meta(5, "") + ask(6, "b") + spend(3, 3), want: "hi hello m=10 completed b m=3"},
	} {
		t.Run(name, func(t *testing.T) {
			bad := 0
			got := story(t, c.file, &rollout.Options{Finished: c.finished, OnBadLine: func(error) { bad++ }})
			if got != c.want || bad != strings.Count(c.want, "gap") {
				t.Errorf("got %q and %d bad lines, want %q", got, bad, c.want)
			}
		})
	}
}

func load(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(corpus.Get(t, name).RolloutPath)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestAGrowingFileEndsAsTheWholeOne(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"command-stdin", "patch", "mcp", "review", "compact-auto", "interrupt-command", "subagent-v2"} {
		for _, version := range []string{"0.147.0/", "0.177.3/"} {
			data := load(t, version+name)
			var whole, grown memory
			whole.add(t, rollout.Read(bytes.NewReader(data), finished))
			for n := 1000; n < len(data); n += 500 {
				grown.add(t, rollout.Read(bytes.NewReader(data[:n]), nil))
			}
			grown.add(t, rollout.Read(bytes.NewReader(data), finished))
			if diff := cmp.Diff(tally(whole.all), tally(grown.all)); diff != "" || len(whole.all) != len(grown.all) {
				t.Errorf("%s%s: %d envelopes, want %d\n%s", version, name, len(grown.all), len(whole.all), diff)
			}
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	plain := string(load(t, "0.177.3/mcp"))
	var pretty bytes.Buffer
	for row := range strings.Lines(plain) {
		if err := json.Indent(&pretty, []byte(row), "", "  "); err != nil {
			t.Fatal(err)
		}
	}
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + plain)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want := story(t, plain, nil)
	for name, file := range map[string]string{
		"CRLF, BOM and blank lines": "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n\r\n"),
		"pretty-printed":            pretty.String(),
		"UTF-16":                    string(wide),
		"zstd":                      string(zstd.EncodeTo(nil, []byte(plain))),
	} {
		if got := story(t, file, nil); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestOtherFilesAreNamed(t *testing.T) {
	for file, want := range map[string]string{
		"":                                      "empty",
		`{"method":"turn/started","params":{}}`: "app-server traffic",
		`{"contract_version":1,"seq":0}`:        "steno's own output",
		"Dear diary":                            "plain text",
	} {
		var last error
		for _, last = range rollout.Read(strings.NewReader(file), nil) {
		}
		if !errors.Is(last, rollout.ErrNotRollout) || !strings.Contains(last.Error(), want) {
			t.Errorf("%q: got %v, want it called %s", file, last, want)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	data := load(b, "0.177.3/patch")
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		for _, err := range rollout.Read(bytes.NewReader(data), nil) {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
}

func TestArgumentsOfAnyDepthAreKept(t *testing.T) {
	for _, depth := range []int{2000, 8 << 20} {
		arguments := strings.Repeat("[", depth) + strings.Repeat("]", depth)
		file := meta(1, "") + ask(1, "Go.") + call("c", "tool", arguments) + returned("c", "Done.") + done(1)
		kept := false
		for e, err := range rollout.Read(strings.NewReader(file), nil) {
			if err != nil {
				t.Fatal(err)
			}
			kept = kept || e.Kind == envelope.ToolCall && strings.Contains(e.ToolInputJSON, arguments)
		}
		if !kept {
			t.Errorf("no call has the arguments of depth %d", depth)
		}
	}
}
