package rollout_test

import (
	"context"
	"strings"
	"testing"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/corpus"
	"github.com/steno/steno/rollout"
)

type fuzzSink struct{ all []envelope.Envelope }

func (s *fuzzSink) Write(_ context.Context, batch []envelope.Envelope) error {
	s.all = append(s.all, batch...)
	return nil
}

// Whatever a finished file holds, a recorder takes all that is read from it, and
// the transcript keeps the contract.
func FuzzRead(f *testing.F) {
	item := func(members string) string {
		return line("event_msg", `"type":"item_completed","turn_id":%q,"item":{%s}`, id(2), members)
	}
	turn := ask(2, "hi") + say("hello") + spend(10, 10) + done(2)
	f.Add(meta(1, "") + turn + line("compacted", `"message":""`) + line("event_msg", `"type":"thread_rolled_back","num_turns":1`))
	f.Add(meta(3, `,"forked_from_id":"`+id(1)+`"`) + meta(1, "") + turn + ask(4, "on") + spend(5, 15))
	f.Add(meta(1, "") + ask(2, "go") + call("c", "exec_command", `{"cmd":"make"}`) + returned("c", "Process running with session ID 7\nOutput:\na") +
		call("d", "write_stdin", `{"session_id":7}`) + returned("d", "Process exited with code 0\nOutput:\nb") +
		call("e", "update_plan", `{"plan":[{"step":"a","status":"pending"}]}`) + line("event_msg", `"type":"turn_aborted","reason":"interrupted"`))
	f.Add(meta(1, "") + ask(2, "go") + line("response_item", `"type":"custom_tool_call","call_id":"p","name":"apply_patch","input":"*** Begin Patch\n*** Add File: a\n+b\n*** End Patch"`) +
		line("response_item", `"type":"reasoning","summary":[{"type":"summary_text","text":"hm"}]`) + line("event_msg", `"type":"entered_review_mode"`))
	f.Add(meta(1, `,"history_mode":"paginated"`) + ask(2, "go") + item(`"type":"AgentMessage","id":"a","content":[{"type":"Text","text":"x"}]`) +
		item(`"type":"CommandExecution","id":"c","command":["ls"],"status":"completed","exit_code":0`) + done(2))
	f.Fuzz(func(t *testing.T, file string) {
		var sink fuzzSink
		rec := steno.New(&sink, &steno.Options{Emit: true, Offline: true})
		whole := true
		for e, err := range rollout.Read(strings.NewReader(file), &rollout.Options{Finished: true}) {
			if whole = err == nil; !whole {
				break
			}
			if _, err := e.MarshalJSON(); err != nil || !e.Recovered || e.Ephemeral || e.Key == "" {
				t.Errorf("%+v: %v", e, err)
			}
			if err := rec.Append(t.Context(), e); err != nil {
				t.Errorf("%+v: %v", e, err)
			}
		}
		if err := rec.Close(t.Context()); err != nil {
			t.Fatal(err)
		}
		// What follows a lost turn's end may supersede it, but nothing else comes twice.
		final, lost, late := map[[2]string]bool{}, map[[2]string]bool{}, false
		for _, e := range sink.all {
			key, turn := [2]string{e.ThreadID, e.Key}, [2]string{e.ThreadID, e.TurnID}
			if final[key] {
				t.Errorf("%+v comes twice", e)
			}
			late = late || lost[turn]
			final[key], lost[turn] = !e.Provisional(), lost[turn] || e.EndReason == envelope.Lost
		}
		if faults := corpus.Faults(sink.all); whole && !late && len(faults) > 0 {
			t.Error(strings.Join(faults, "\n"))
		}
	})
}
