package mapper_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/mapper"
)

// note is a notification in turn t1 of thread th.
func note(method, members string) string {
	return `{"method":"` + method + `","params":{"threadId":"th","turnId":"t1",` + members + `}}`
}

func started(item string) string   { return note("item/started", `"item":{`+item+`}`) }
func completed(item string) string { return note("item/completed", `"item":{`+item+`}`) }
func delta(method, id, text string) string {
	return note("item/"+method, `"itemId":"`+id+`","delta":"`+text+`"`)
}
func begin(turn string) string { return note("turn/started", `"turn":{"id":"`+turn+`"}`) }
func end(turn string) string {
	return note("turn/completed", `"turn":{"id":"`+turn+`","status":"completed"}`)
}
func total(total, last int) string {
	return note("thread/tokenUsage/updated", fmt.Sprintf(`"tokenUsage":{"total":{"inputTokens":%d},"last":{"inputTokens":%d}}`, total, last))
}

// brief is the gist of an envelope: its kind, content and marks.
func brief(e envelope.Envelope) string {
	words := []string{string(e.Kind), string(e.Note), string(e.EndReason), e.ToolName, e.ToolInputJSON, e.ToolResult, e.Model, e.ParentThreadID}
	switch e.Kind {
	case envelope.SystemNote:
	case envelope.TokenUsage:
		words = append(words, fmt.Sprint(e.InputTokens))
	case envelope.TurnReverted:
		words = append(words, e.TurnID)
	default:
		words = append(words, e.Text)
	}
	for i, set := range []bool{e.Ephemeral, e.ToolIsError, e.Partial, e.Recovered, e.Truncated} {
		if set {
			words = append(words, []string{"(live)", "(error)", "(partial)", "(recovered)", "(truncated)"}[i])
		}
	}
	return strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" }), " ")
}

// play maps lines, of which those after ">" are the client's, and spoils each
// line afterwards to show up any reference to it.
func play(m *mapper.Mapper, lines []string) (all []envelope.Envelope) {
	for _, line := range lines {
		text, sent := strings.CutPrefix(line, ">")
		data := []byte(text)
		if sent {
			_ = m.Sent(data)
		} else {
			envelopes, _ := m.Received(data)
			all = append(all, envelopes...)
		}
		copy(data, bytes.Repeat([]byte("?"), len(data)))
	}
	return all
}

func TestWhatNoRecordingShows(t *testing.T) {
	const message, shell = `"type":"agentMessage","id":"a"`, `"type":"commandExecution","id":"c","command":"ls","cwd":"/"`
	const shellCall = `tool_call shell {"command":"ls","cwd":"/"}`
	for name, tc := range map[string]struct {
		lines, want []string
	}{
		"a repeated completion counts once": {
			[]string{completed(message + `,"text":"x"`), completed(message + `,"text":"x"`)},
			[]string{"assistant_text x"},
		},
		"an id that starts again is a new item, whatever its text": {
			[]string{completed(message + `,"text":"x"`), started(message), delta("agentMessage/delta", "a", "x"), completed(message + `,"text":"x"`)},
			[]string{"assistant_text x", "assistant_text x"},
		},
		"a late completion supersedes the partial": {
			[]string{
				started(message), delta("agentMessage/delta", "a", "x"), note("error", `"error":{"message":"cut"}`),
				delta("agentMessage/delta", "a", "y"), completed(message + `,"text":"xy"`),
			},
			[]string{"assistant_text x (live)", "assistant_text x (partial)", "system_note usage_unreported", "system_note error", "assistant_text xy (recovered)"},
		},
		"a wrong-typed field loses nothing else": {
			[]string{completed(shell + `,"status":7,"exitCode":"1","aggregatedOutput":"out"`)},
			[]string{shellCall, "tool_result out"},
		},
		"mistyped text falls back on the deltas": {
			[]string{started(message), delta("agentMessage/delta", "a", "x"), completed(message + `,"text":5`)},
			[]string{"assistant_text x (live)", "assistant_text x"},
		},
		"content is cut at the cap": {
			[]string{started(shell), delta("commandExecution/outputDelta", "c", strings.Repeat("y", 21)), note("thread/closed", `"x":0`)},
			[]string{
				shellCall, "tool_result " + strings.Repeat("y", 20) + " (live) (truncated)",
				"tool_result " + strings.Repeat("y", 20) + " (error) (partial) (truncated)", "system_note usage_unreported", "turn_ended lost",
			},
		},
		"summary and raw reasoning accumulate apart": {
			[]string{
				started(`"type":"reasoning","id":"r"`),
				note("item/reasoning/summaryTextDelta", `"itemId":"r","delta":"s0","summaryIndex":0`),
				note("item/reasoning/summaryTextDelta", `"itemId":"r","delta":"s1","summaryIndex":1`),
				note("item/reasoning/textDelta", `"itemId":"r","delta":"raw","contentIndex":0`),
			},
			[]string{"assistant_thinking s0 (live)", "assistant_thinking s0\ns1 (live)", "assistant_thinking raw (live)"},
		},
		"a broken message leaves a gap, and noise does not": {
			[]string{"banner", "42", `{"hello":1}`, `{"method":"item/comp`, `{"method":"x","params":` + strings.Repeat("[", 1001) + strings.Repeat("]", 1001) + "}"},
			[]string{"system_note gap", "system_note gap"},
		},
		"a missed end is lost, until it comes": {
			[]string{begin("t2"), end("t1")},
			[]string{"system_note usage_unreported", "turn_ended lost", "turn_started", "turn_ended completed (recovered)"},
		},
		"missed bills leave a gap": {
			[]string{total(5, 5), completed(message + `,"text":"x"`), total(20, 5)},
			[]string{"token_usage 5", "assistant_text x", "system_note gap", "token_usage 5"},
		},
		"two totals by turns are each billed once": {
			[]string{total(5, 5), total(9, 9), completed(message + `,"text":"x"`), total(5, 5), total(11, 6), total(9, 9), total(17, 8)},
			[]string{"token_usage 5", "token_usage 9", "assistant_text x", "token_usage 6", "token_usage 8"},
		},
		"a total that grows between turns leaves a gap": {
			[]string{total(5, 5), end("t1"), total(20, 5)},
			[]string{"token_usage 5", "turn_ended completed", "system_note gap"},
		},
		"a raw bill explains a total that comes only in the next turn": {
			[]string{
				total(5, 5), note("rawResponse/completed", `"responseId":"r","usage":{"inputTokens":7}`), end("t1"), begin("t2"), total(15, 3),
			},
			[]string{"token_usage 5", "token_usage 7", "turn_ended completed", "turn_started", "token_usage 3"},
		},
		"an unreadable raw bill leaves the billing to the total": {
			[]string{note("rawResponse/completed", `"responseId":"r","usage":{"input_tokens":5}`), total(5, 5)},
			[]string{"token_usage 5"},
		},
		"a lost turn that goes on is billed": {
			[]string{note("thread/closed", `"x":0`), completed(message + `,"text":"x"`), total(5, 5), end("t1")},
			[]string{"system_note usage_unreported", "turn_ended lost", "assistant_text x", "token_usage 5", "turn_ended completed (recovered)"},
		},
		"a sub-agent's completion under an old turn does not end this one": {
			[]string{strings.Replace(completed(`"type":"subAgentActivity","id":"s","kind":"completed"`), "t1", "t0", 1), total(5, 5)},
			[]string{"system_note subagent_completed", "token_usage 5"},
		},
		"text that streams across a reconnect has a hole": {
			[]string{started(message), delta("agentMessage/delta", "a", "x"), `>{"id":1,"method":"initialize"}`, delta("agentMessage/delta", "a", "z")},
			[]string{"assistant_text x (live)", "assistant_text xz (live) (truncated)"},
		},
		"a refused turn/start changes no model": {
			[]string{`>{"id":1,"method":"turn/start","params":{"threadId":"th","model":"m2"}}`, `{"id":1,"error":{"code":1}}`, total(5, 5)},
			[]string{"token_usage 5"},
		},
		"a sub-agent that speaks before its spawn completes": {
			[]string{
				strings.Replace(begin("s1"), `"th"`, `"sub"`, 1),
				completed(`"type":"collabAgentToolCall","id":"c","tool":"spawnAgent","model":"small","receiverThreadIds":["sub"]`),
				strings.Replace(total(5, 5), `"th"`, `"sub"`, 1),
			},
			[]string{"session_started", "turn_started", `tool_call spawnAgent {"model":"small"}`, "tool_result", "system_note spawned th", "token_usage small 5"},
		},
		"a revert of two turns": {
			[]string{
				end("t1"), end("t2"), `>{"id":1,"method":"thread/revert","params":{"threadId":"th","beforeTurnId":"t1"}}`,
				`{"id":1,"result":{}}`, note("thread/reverted", `"x":0`),
			},
			[]string{"turn_ended completed", "turn_started", "turn_ended completed", "turn_reverted t1", "turn_reverted t2"},
		},
		"a revert that the traffic does not name": {
			[]string{note("thread/reverted", `"x":0`)},
			[]string{"system_note reverted"},
		},
		"arguments that are no object": {
			[]string{completed(`"type":"mcpToolCall","id":"c","server":"s","tool":"t","arguments":[1],"result":"ok","error":"no"`)},
			[]string{`tool_call s.t {"arguments":[1]}`, "tool_result no (error)"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := mapper.New(&mapper.Options{ItemBytes: 20})
			play(m, []string{begin("t1")})
			var got []string
			keys := map[string]bool{}
			for _, e := range play(m, tc.lines) {
				got = append(got, brief(e))
				if key := e.ThreadID + e.Key; !e.Ephemeral && keys[key] != e.Recovered {
					t.Errorf("%s: the key %s was used before: %t", brief(e), e.Key, keys[key])
				} else {
					keys[key] = true
				}
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestASecretAnswerIsNotRecorded(t *testing.T) {
	for secret, wantShown := range map[string]bool{"true": false, "false": true} {
		envelopes := play(mapper.New(nil), []string{
			`{"id":0,"method":"item/tool/requestUserInput","params":{"threadId":"th","questions":[{"question":"?","isSecret":` + secret + `}]}}`,
			`>{"id":0,"result":{"answers":{"q":{"answers":["hunter2"]}}}}`,
			note("serverRequest/resolved", `"requestId":0`),
		})
		line, _ := envelopes[len(envelopes)-1].MarshalJSON()
		if bytes.Contains(line, []byte("hunter2")) != wantShown || !bytes.Contains(line, []byte(envelope.NoteInputResolved)) {
			t.Errorf("isSecret %s: %s", secret, line)
		}
	}
}

func TestDriftIsCountedAndBounded(t *testing.T) {
	m := mapper.New(nil)
	play(m, []string{note("new/thing", `"x":0`), note("new/thing", `"x":0`), completed(`"type":"chart","id":"c"`), completed(`"type":"plan","id":"p","text":[]`)})
	want := mapper.Drift{Methods: map[string]int{"new/thing": 2}, Items: map[string]int{"chart": 1}, Fields: map[string]int{"plan.text": 1}}
	if diff := cmp.Diff(want, m.Drift()); diff != "" {
		t.Error(diff)
	}
	for i := range 1000 {
		play(m, []string{note(fmt.Sprint("new/", i), `"x":0`)})
	}
	if methods := m.Drift().Methods; len(methods) != 257 || methods["(others)"] != 745 {
		t.Errorf("%d names, %d others", len(methods), methods["(others)"])
	}
}

func TestPairsMapAsLinesDo(t *testing.T) {
	const session, params = `{"thread":{"id":"th"},"model":"m1","cwd":"/w"}`, `{"threadId":"th","turnId":"t1","item":{"type":"plan","id":"p","text":"x"}}`
	want := play(mapper.New(nil), []string{
		`>{"id":1,"method":"thread/resume"}`, `{"id":1,"result":` + session + `}`, `{"method":"item/completed","params":` + params + `}`,
	})
	m := mapper.New(nil)
	first, err1 := m.Called("thread/resume", nil, []byte(session))
	rest, err2 := m.Notified("item/completed", []byte(params))
	if diff := cmp.Diff(want, append(first, rest...)); len(want) != 3 || diff != "" || errors.Join(err1, err2) != nil {
		t.Error(len(want), err1, err2, diff)
	}
	if gap, err := m.Notified("item/completed", []byte(`{"a"`)); !errors.Is(err, mapper.ErrBadLine) || len(gap) != 1 {
		t.Errorf("broken params gave %v, %v", gap, err)
	}
}
