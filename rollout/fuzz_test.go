package rollout_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/rollout"
	"github.com/steno/steno/transcript"
)

func event(kind, members string) string { return line("event_msg", `"type":%q%s`, kind, members) }

func response(kind, members string) string {
	return line("response_item", `"type":%q,%s`, kind, members)
}

func completed(kind, members string) string {
	return event("item_completed", `,"turn_id":"`+id(2)+`","item":{"type":"`+kind+`","id":"`+kind+`"`+members+"}")
}

// The first rows of the stock, which the seeds refer to.
const (
	legacy byte = iota
	paginated
	fork
	asked
	running
	spent
	ended
	askedAgain
)

// stock has a row of each type that is read.
var stock = []string{
	legacy:     meta(1, ""),
	paginated:  meta(1, `,"history_mode":"paginated"`),
	fork:       meta(3, `,"forked_from_id":"`+id(1)+`"`),
	asked:      ask(2, "hi"),
	running:    call("c", "exec_command", `{"cmd":"make"}`),
	spent:      spend(10, 10),
	ended:      done(2),
	askedAgain: ask(4, "on"),

	say("yes"), spend(5, 15), done(4),
	meta(1, `,"history_base":{"thread_id":"`+id(1)+`","end_ordinal_exclusive":0}`),
	line("turn_context", `"model":"n"`), line("compacted", `"message":""`), line("world_state", `"a":{}`),
	line("token_usage_record", `"response_id":"r","usage":{"input_tokens":10}`),

	event("turn_aborted", ""), event("error", `,"message":"no"`), event("thread_rolled_back", `,"num_turns":1`),
	event("raw_response_completed", `,"guardian":{}`), event("agent_reasoning", `,"text":"hm"`), event("context_compacted", ""),
	event("user_message", `,"message":"see","images":["u"]`), event("entered_review_mode", ""),
	event("exited_review_mode", `,"review_output":{"findings":[{"title":"t"}]}`),
	event("exec_command_end", `,"call_id":"c","command":["a b"],"exit_code":0,"status":"completed"`),
	event("patch_apply_end", `,"call_id":"p","success":true,"changes":{"a":{"type":"add","content":"b"}}`),
	event("mcp_tool_call_end", `,"call_id":"m","invocation":{"server":"s","tool":"t"},"result":{"Err":"no"}`),
	event("web_search_end", `,"call_id":"w","action":{"type":"open_page"}`), event("image_generation_end", `,"call_id":"i"`),
	event("sub_agent_activity", `,"event_id":"s","kind":"started","agent_thread_id":"x"`),

	returned("c", "Process running with session ID 7\nOutput:\na"), returned("c", `{"output":"x","metadata":{}}`), returned("c", "aborted"),
	call("d", "write_stdin", `{"session_id":7}`) + returned("d", "Process exited with code 0\nOutput:\n…9 tokens truncated…"),
	call("e", "update_plan", `{"plan":[{"step":"a","status":"pending"}]}`) + returned("e", "Plan updated"),
	call("f", "spawn_agent", `{"message":"go"}`) + returned("f", `{"agent_id":"x"}`),
	response("custom_tool_call", `"call_id":"g","name":"exec","input":"1"`), response("custom_tool_call_output", `"call_id":"g","output":[{"text":"1"}]`),
	response("reasoning", `"summary":[{"text":"hm"}]`), response("message", `"role":"assistant","id":"a"`),
	response("message", `"role":"user","content":[{"text":"<hook_prompt>h</hook_prompt>"}]`),
	response("message", `"role":"user","content":[{"text":"<user_shell_command>\n<command>\nls\n</command>\n<result>\nx\n</result>\n</user_shell_command>"}]`),

	completed("UserMessage", `,"content":[{"type":"text","text":"x"}]`), completed("AgentMessage", `,"content":[{"text":"x"}]`),
	completed("Reasoning", `,"summary_text":["x"]`), completed("Plan", `,"text":"x"`), completed("ContextCompaction", ""),
	completed("CommandExecution", `,"command":["ls"],"cwd":"file:///w","duration":{"secs":1}`),
	completed("McpToolCall", `,"server":"s","tool":"t","result":{}`), completed("DynamicToolCall", `,"tool":"t"`),
	completed("CollabAgentToolCall", `,"tool":"wait","agents_states":{"x":{"completed":"y"}}`),
	completed("ImageView", `,"path":"file:///C:/a"`), completed("Extension", `,"kind":"clock.sleep"`),
}

// Whatever a finished file holds, a recorder takes all that is read from it, the
// transcript has nothing twice, unpaired or open and admits a bad line, and a second
// import adds nothing.
//
// Each byte of order picks a row of the stock or, past its end, an edited one. So
// inputs are short, and the fuzzer spends no time on shortening them.
func FuzzRead(f *testing.F) {
	const edited, longest = 255, 20
	for row := range stock {
		f.Add([]byte{legacy, asked, running, edited, spent, ended}, uint8(row), uint16(70), uint8(0), "")
	}
	f.Add([]byte{paginated, asked, running, ended, edited}, spent, uint16(70), uint8(200), "")
	f.Add([]byte{fork, legacy, asked, spent, ended, askedAgain, edited}, spent, uint16(120), uint8(1), "0")
	f.Add([]byte{legacy, asked, askedAgain, edited}, asked, uint16(0), uint8(0), "") // a lost turn goes on
	f.Add([]byte{legacy, asked, ended, edited}, asked, uint16(0), uint8(0), "")      // and so does one that ended
	f.Fuzz(func(t *testing.T, order []byte, row uint8, at uint16, drop uint8, insert string) {
		if len(order) > longest || len(insert) > longest {
			return
		}
		text := stock[int(row)%len(stock)]
		from := int(at) % len(text)
		text = text[:from] + insert + text[min(from+int(drop), len(text)):]
		var file strings.Builder
		for _, pick := range order {
			if i := int(pick) % (len(stock) + 8); pick != edited && i < len(stock) {
				file.WriteString(stock[i])
			} else {
				file.WriteString(text)
			}
		}
		var history []envelope.Envelope
		bad := false
		for e, err := range rollout.Read(strings.NewReader(file.String()), &rollout.Options{Finished: true, OnBadLine: func(error) { bad = true }}) {
			if err != nil {
				return
			}
			if _, err := e.MarshalJSON(); err != nil || !e.Recovered || e.Ephemeral || e.Key == "" {
				t.Errorf("%+v: %v", e, err)
			}
			history = append(history, e)
		}
		again := func(yield func(envelope.Envelope, error) bool) {
			for i := 0; i < len(history) && yield(history[i], nil); {
				i++
			}
		}
		var m memory
		stored := m.add(t, again)
		if added := m.add(t, again); len(added) > 0 {
			t.Errorf("importing again added %+v", added)
		}
		if bad && !slices.ContainsFunc(stored, func(e envelope.Envelope) bool { return e.Note == envelope.NoteGap }) {
			t.Error("a bad line left no gap note")
		}
		folds := map[string]*transcript.Thread{}
		for _, e := range stored {
			folds[e.ThreadID] = cmp.Or(folds[e.ThreadID], new(transcript.Thread))
			folds[e.ThreadID].Add(e)
		}
		for _, fold := range folds {
			for _, f := range fold.Verdict() {
				switch f.Code {
				case transcript.Numbering, transcript.RepeatedKey, transcript.Pairing, transcript.StillRunning:
					t.Errorf("%+v", f)
				default:
				}
			}
		}
		if t.Failed() {
			t.Log("\n", &file)
		}
	})
}
