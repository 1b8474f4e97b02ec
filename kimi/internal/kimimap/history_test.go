package kimimap_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
)

// page gives the main agent a history with these items.
func (r *rig) page(items ...string) {
	r.history([]byte(`{"agent_id":"main","seq":0,"items":[` + strings.Join(items, ",") + `]}`))
}

func (r *rig) wantStory(want ...string) {
	r.Helper()
	var got []string
	for _, e := range r.facts()[1:] {
		words := []string{e.TurnID, string(e.Kind), e.ItemID, string(e.EndReason)}
		if e.Kind == envelope.SystemNote {
			words[1] = string(e.Note)
		}
		if e.Partial {
			words = append(words, "partial")
		}
		got = append(got, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		r.Errorf("(-want +got):\n%s", diff)
	}
}

const (
	turnP   = `{"kind":"turn","turnId":"t0","triggerPromptId":"P","origin":{"kind":"user"},`
	endedAt = `"state":"completed","endedAt":"2026-01-01T00:00:00Z"`
)

func TestATurnThatLeavesHistoryWasUndoneIfKimiHadIt(t *testing.T) {
	lost := []string{"P turn_started", "P usage_unreported", "P turn_ended lost"}
	for name, c := range map[string]struct {
		state string
		want  []string
	}{
		"completed": {endedAt, []string{"P turn_started", "P turn_ended completed", "P turn_reverted"}},
		"lost":      {`"state":"completed"`, append(lost, "P turn_reverted")},
		"running":   {`"state":"running"`, lost},
	} {
		for run, between := range map[string]func(*rig){"one run": func(*rig) {}, "three runs": (*rig).resume} {
			t.Run(name+" in "+run, func(t *testing.T) {
				r := newRig(t)
				r.page(turnP + c.state + "}")
				for range 2 {
					between(r)
					r.page()
				}
				r.wantStory(c.want...)
			})
		}
	}
}

func TestATurnRunAndUndoneUnseenLeavesAGap(t *testing.T) {
	r := newRig(t)
	for range 2 {
		r.history(read(t, "undo.history.json"))
		r.resume()
	}
	var gaps []string
	for _, e := range r.facts() {
		if e.Note == envelope.NoteGap {
			gaps = append(gaps, e.Text)
		}
	}
	if len(gaps) != 1 || !strings.Contains(gaps[0], " 1212 tokens") {
		t.Errorf("got the gaps %q, want one for the 1212 tokens of the undone turn", gaps)
	}
}

func TestACompactionsTokensAreNoGap(t *testing.T) {
	r := newRig(t)
	r.history([]byte(`{"agent_id":"main","meta":{"agent":{"usage":{"byModel":{"m":{"output":9}}}}},
		"items":[{"marker":"compaction"},` + turnP + endedAt + `}]}`))
	r.wantStory("context_compacted", "usage_unreported", "P turn_started", "P turn_ended completed")
}

func TestATurnThatHistoryHasInPiecesIsOne(t *testing.T) {
	const (
		first = `{"stepId":"t0.1","state":"completed","usage":{"output":1}}`
		head  = turnP + `"state":"completed","steps":[` + first + `,{"stepId":"t0.2","state":"completed"}]}`
		tail  = `{"kind":"turn","turnId":"t1","triggerPromptId":"P","origin":{"kind":"other"},`
		text  = `{"kind":"text","text":"rest"}`
		begun = `{"stepId":"t1.1","state":"running","startedAt":"2026-01-01T00:00:00Z","frames":[` + text + `]}`
		done  = `{"stepId":"t1.2","state":"completed","usage":{"output":2}}`
	)
	for _, live := range []bool{false, true} {
		r := newRig(t)
		if r.page(head, tail+`"state":"running"}`); live {
			r.must(r.Received([]byte(`{"type":"transcript.ops","payload":{"seq":1,"ops":[{"op":"step.upsert","turnId":"t1","step":` + begun + `},
				{"op":"frame.upsert","turnId":"t1","stepId":"t1.1","frame":` + text + `},{"op":"step.upsert","turnId":"t1","step":` + done + `}]}}`)))
		}
		r.page(head, tail+`"state":"running"}`, tail+endedAt+`,"steps":[`+begun+","+done+`]}`)
		r.page(turnP + endedAt + `,"steps":[` + first + `,{"stepId":"t0.2","state":"completed","usage":{"output":2},"frames":[{"kind":"text","text":"all the rest"}]}]}`)
		r.wantStory("P turn_started", "P token_usage", "P assistant_text s2.text partial", "P token_usage", "P turn_ended completed", "P assistant_text s2.text")
	}
}

func TestWhatAHookSaidIsANoteLiveAndFromFiles(t *testing.T) {
	const (
		marker = `{"kind":"marker","marker":"hook","payload":{"content":"no"}}`
		billed = `{"stepId":"t0.1","state":"completed","usage":{"output":1}}`
		veto   = `{"stepId":"t0.2","state":"completed","frames":[{"kind":"text","text":"<hook_result hook_event=\"E\">no"}]}`
		added  = `{"kind":"turn","state":"completed","origin":{"kind":"hook"},"prompt":"more"`
		vetoed = `{"kind":"turn","state":"completed","origin":{"kind":"user"},"triggerPromptId":"Q","prompt":"forbidden"}`
	)
	r := newRig(t)
	r.page(marker, marker, turnP+endedAt+`,"steps":[`+billed+`]}`, marker, marker)
	r.resume()
	r.page(`{"kind":"turn","origin":{"kind":"other"},"steps":[`+veto+`]}`, vetoed, added+"}",
		turnP+endedAt+"}", added+`,"steps":[`+billed+","+veto+`]}`, vetoed)
	r.wantStory("hook_prompt", "hook_prompt", "P turn_started", "P token_usage", "P turn_ended completed", "hook_prompt", "hook_prompt")
}

func TestEachFiringOfAJobIsNotedOnceAcrossARestart(t *testing.T) {
	const (
		fired  = `{"kind":"marker","marker":"cron.fired","payload":{"origin":{"jobId":"J"},"prompt":"Wake."}}`
		live   = `{"kind":"turn","origin":{"kind":"cron"},` + endedAt
		stored = live + `,"prompt":"<cron-fire jobId=\"J\">\n<prompt>\nWake.\n</prompt>\n</cron-fire>"`
	)
	r := newRig(t)
	r.page(fired, live+"}")
	r.page(stored+"}", fired, live+"}")
	r.resume()
	r.page(stored+"}", stored+"}")
	r.wantStory("scheduled_prompt", "start+1 turn_started", "start+1 turn_ended completed",
		"scheduled_prompt", "start+2 turn_started", "start+2 turn_ended completed")
}

func TestATurnKeepsNothingThatKimiHasCopiedFromALaterOne(t *testing.T) {
	const (
		streamed = `{"kind":"turn","origin":{"kind":"user"},"startedAt":"2026-01-01T00:00:00Z",` + endedAt
		call     = `{"kind":"tool","frameId":"Q1","toolCallId":"Q1","name":"Read","state":"done"`
		text     = `{"kind":"text","frameId":"f1","text":"the longer text"}`
	)
	step := func(id string, frames ...string) string {
		return `{"stepId":"` + id + `","state":"completed","startedAt":"2026-01-01T00:00:00Z","usage":{"output":1},"frames":[` + strings.Join(frames, ",") + `]}`
	}
	later := streamed + `,"turnId":"t2","ordinal":2,"triggerPromptId":"Q","steps":[` + step("t2.1", text, call+`,"inputText":"{}"}`) + `]}`
	want := []string{
		"P turn_started", "P assistant_text s1.text partial", "P token_usage", "P turn_ended completed",
		"Q turn_started", "Q assistant_text s1.text", "Q tool_call s1.call.Q1", "Q tool_result s1.call.Q1", "Q token_usage", "Q turn_ended completed",
	}
	r := newRig(t)
	r.page(streamed+`,"turnId":"t1","ordinal":1,"triggerPromptId":"P","steps":[`+step("t1.1", text, call+"}")+`]}`, later)
	r.wantStory(want...)
}
