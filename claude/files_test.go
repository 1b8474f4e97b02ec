package claude_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/claude"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/usage"
)

const (
	one = "11111111-1111-4111-8111-111111111111"
	two = "22222222-2222-4222-8222-222222222222"
)

// A speaker writes model-written lines of an older version. It is the members that say whose they are.
type speaker string

func session(id string) speaker { return speaker(`"sessionId":"` + id + `"`) }

func subagent(id string) speaker {
	return session(one) + speaker(`,"isSidechain":true,"agentId":"`+id+`"`)
}

// line writes one at a second of the clock, which is its uuid too.
func (s speaker) line(second int, kind, message string) string {
	return fmt.Sprintf(`{"type":%q,%s,"uuid":"u%d","timestamp":"2026-01-01T00:00:%02[3]dZ","message":%s}`+"\n", kind, s, second, message)
}

func (s speaker) asks(second int) string { return s.line(second, "user", `{"content":"Why?"}`) }

func (s speaker) answers(second int, id, model string, input int) string {
	const message = `{"id":%q,"model":%q,"content":[{"type":"text","text":"So."}],"stop_reason":"end_turn","usage":{"input_tokens":%d,"output_tokens":5}}`
	return s.line(second, "assistant", fmt.Sprintf(message, id, model, input))
}

func total(input, output int) string {
	return fmt.Sprintf(`{"type":"cost-state","startTime":1,"modelUsage":{"m":{"inputTokens":%d,"outputTokens":%d}}}`+"\n", input, output)
}

// The first cases restate what users of other tools have reported.
func TestEachResponseIsBilledOnce(t *testing.T) {
	main := session(one)
	turn := func(s speaker, second, input int) string {
		return s.asks(second) + s.answers(second+1, fmt.Sprint("msg", second), "m", input)
	}
	agentFile := func(id string) string { return one + "/subagents/agent-" + id }
	for name, c := range map[string]struct {
		files map[string]string
		want  map[string]int64 // the input of each thread and model
	}{
		"a gateway gives no request id, and the same message id in two sessions": {
			map[string]string{one: turn(main, 1, 100), two: session(two).asks(3) + session(two).answers(4, "msg1", "m", 20)},
			map[string]int64{one + " m": 100, two + " m": 20},
		},
		"/btw replays its session under new request ids": {
			map[string]string{
				one:                          turn(main, 1, 100) + turn(main, 3, 200),
				agentFile("aside_question1"): turn(subagent("aside_question1")+`,"requestId":"new"`, 3, 200) + turn(subagent("aside_question1"), 5, 20),
			},
			map[string]int64{one + " m": 300, one + "/aside_question1 m": 20},
		},
		"a sub-agent replays its session": {
			map[string]string{one: turn(main, 1, 100), agentFile("a"): turn(subagent("a"), 1, 100) + turn(subagent("a"), 3, 20)},
			map[string]int64{one + " m": 100, one + "/a m": 20},
		},
		"a sub-agent's response is in its session's file too": {
			map[string]string{one: turn(main, 1, 100) + turn(subagent("a"), 3, 20), agentFile("a"): turn(subagent("a"), 3, 20)},
			map[string]int64{one + " m": 100, one + "/a m": 20},
		},
		"a fallback changes the model within a response": {
			map[string]string{one: main.asks(1) + main.answers(2, "msg", "m", 100) + main.answers(3, "msg", "n", 90)},
			map[string]int64{one + " n": 90},
		},
		"a sub-agent spawns another after the session's last line": {
			map[string]string{
				one:            main.asks(1) + main.answers(3, "msg", "m", 100) + total(130, 20),
				agentFile("a"): subagent("a").asks(2) + subagent("a").answers(9, "msg2", "m", 20),
				agentFile("b"): turn(subagent("b"), 5, 3),
			},
			map[string]int64{one + " m": 107, one + "/a m": 20, one + "/b m": 3},
		},
		"side calls go on being billed after a total that cannot be told apart": {
			map[string]string{one: turn(main, 1, 100) + "{torn\n" + total(150, 10) + turn(main, 3, 200) + total(357, 20)},
			map[string]int64{one + " m": 307},
		},
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			for path, text := range c.files {
				write(t, filepath.Join(folder, path+".jsonl"), text)
			}
			got := map[string]int64{}
			for _, e := range newRig(t).files(folder).of(envelope.TokenUsage) {
				got[e.ThreadID+" "+e.Model] += e.InputTokens
			}
			equal(t, "the input", got, c.want)
		})
	}
}

func TestTheSideCallsOfAVersionWithoutTotalsAreNoted(t *testing.T) {
	const queued = `{"type":"queue-operation","timestamp":"2026-01-01T00:00:00Z"}` + "\n"
	first, second := session(one)+`,"version":"1.0.128"`, session(one)+`,"version":"2.0.77"`
	turn := func(s speaker, second int) string {
		return s.asks(second) + s.answers(second+1, fmt.Sprint("msg", second), "m", 100)
	}
	command := second.line(5, "assistant", `{"id":"msg","content":[{"type":"tool_use","id":"call","name":"Bash"}]}`)
	for name, c := range map[string]struct {
		text  string
		noted bool
	}{
		"headless":                {queued + turn(second, 1) + turn(second, 3), false},
		"headless with a command": {queued + turn(second, 1) + command, true},
		"a terminal":              {turn(second, 1), true},
		"resumed in a terminal":   {queued + turn(second, 1) + turn(second+`,"thinkingMetadata":{}`, 3), true},
		"one prompt of version 1": {turn(first, 1), false},
		"a terminal of version 1": {turn(first, 1) + turn(first, 3), true},
	} {
		r := newRig(t).file(agent.File{Stream: strings.NewReader(c.text), Finished: true})
		noted := slices.ContainsFunc(r.stored, func(e envelope.Envelope) bool { return e.Detail().Reason == "side_calls" })
		equal(t, name, noted, c.noted)
	}
}

func TestASubagentsSearchIsNotedIfNoTotalFollows(t *testing.T) {
	folder, path := copyOf(t, "2.1.358/subagent-search")
	text := read(t, path)
	write(t, path, text[:strings.LastIndex(text, `{"type":"cost-state"`)])
	equal(t, "usage is unreported", newRig(t).files(folder).noted(envelope.NoteUsageUnreported), true)
}

func TestASessionsFileAloneAndThenItsFolderAreBilledOnce(t *testing.T) {
	for _, name := range []string{"2.1.358/compact", "2.1.358/subagent", "2.1.358/fork"} {
		folder, _ := copyOf(t, name)
		paths, _ := filepath.Glob(filepath.Join(folder, "*.jsonl"))
		r := newRig(t)
		for _, path := range paths {
			r.file(agent.File{Stream: strings.NewReader(read(t, path)), Finished: true})
		}
		equal(t, name, r.files(folder).bill(), newRig(t).files(folder).bill())
	}
}

func TestAGrowingFileGivesEachFactWithItsLine(t *testing.T) {
	_, path := copyOf(t, "2.1.358/side-title")
	whole := newRig(t).file(agent.File{Path: path})
	var place agent.Place
	var written string
	seen := map[string]bool{}
	var bill usage.Tokens
	for line := range strings.Lines(read(t, path)) {
		written += line
		write(t, path, written)
		var err error
		place, err = new(claude.Files).Read(t.Context(), agent.File{Path: path}, place, func(e envelope.Envelope) error {
			if e.Kind == envelope.TokenUsage && !seen[e.Key] {
				bill = bill.Add(e.Tokens())
			}
			if e.ItemID != "" && !strings.Contains(line, strings.TrimSuffix(strings.TrimSuffix(e.ItemID, ".0"), ".1")) {
				t.Errorf("the %s %s comes with a later line", e.Kind, e.ItemID)
			}
			seen[e.Key] = true
			return nil
		})
		must(t, err)
		for _, text := range append(whole.texts(envelope.UserMessage), whole.texts(envelope.SessionTitle)...) {
			equal(t, "the place holds "+text, strings.Contains(string(place), text), false)
		}
	}
	equal(t, "the bill", [2]int64{bill.Input, bill.Output}, whole.spent())
}

func TestAFileThatHasNotChangedGivesNothingButItsEnd(t *testing.T) {
	_, path := copyOf(t, "2.1.358/killed")
	var place agent.Place
	var gave []bool
	for _, finished := range []bool{false, false, true, true} {
		emitted := false
		var err error
		place, err = new(claude.Files).Read(t.Context(), agent.File{Path: path, Finished: finished}, place, func(envelope.Envelope) error {
			emitted = true
			return nil
		})
		must(t, err)
		gave = append(gave, emitted)
	}
	equal(t, "the reads that gave something", gave, []bool{true, false, true, false})
}

func TestAFileIsReadHoweverItWasSaved(t *testing.T) {
	recording := corpus.GetClaude(t, "2.1.358/thinking-text-tool")
	folder, path := copyOf(t, recording.Name)
	text := read(t, path)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	must(t, err)
	must(t, os.Remove(path))
	for _, saved := range []string{"\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n\r\n"), strings.TrimSpace(text), wide} {
		write(t, filepath.Join(folder, "renamed.jsonl"), saved)
		recording.Check(t, newRig(t).files(folder).stored)
	}
}

func TestABadLineIsToldAndLeavesAGap(t *testing.T) {
	main := session(one)
	var told []string
	r := newRig(t).file(agent.File{
		Stream:    strings.NewReader(main.asks(1) + "{torn\n" + main.answers(2, "msg", "m", 100)),
		OnBadLine: func(err error) { told = append(told, err.Error()) },
	})
	equal(t, "the errors", told, []string{"line 2: the line is not a whole JSON object"})
	equal(t, "there is a gap", r.noted(envelope.NoteGap), true)
	equal(t, "the answers", r.texts(envelope.AssistantText), []string{"So."})
}

func TestWhatAUserTypesIsSpeechWhateverItSays(t *testing.T) {
	typed := session(one) + `,"promptSource":"typed"`
	for _, text := range []string{"[Request interrupted by user]", "<command-name>/clear", "<task-notification>"} {
		r := newRig(t).file(agent.File{Stream: strings.NewReader(typed.line(1, "user", `{"content":"`+text+`"}`))})
		equal(t, "the prompts", r.texts(envelope.UserMessage), []string{text})
	}
}

func FuzzLines(f *testing.F) {
	f.Add(session(one).asks(1) + subagent("a").answers(2, "msg", "m", 100) + total(150, 10))
	f.Add(string(corpus.GetClaude(f, "2.1.358/subagent").Stream(f)))
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = new(claude.Files).Read(t.Context(), agent.File{Stream: strings.NewReader(text), Finished: true}, nil,
			func(e envelope.Envelope) error {
				if e.ThreadID == "" || e.Key == "" {
					t.Errorf("%+v has no thread or no key", e)
				}
				return nil
			})
		newRig(t).stream([]byte(text))
	})
}
