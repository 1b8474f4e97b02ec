package kimimap_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/tidwall/gjson"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/kimi/internal/kimimap"
	"github.com/steno/steno/transcript"
)

const samples = "../../testdata/2.1.0"

func read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(samples, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// A rig is a recorder, and the mapper of the process of the moment.
type rig struct {
	*testing.T
	*kimimap.Mapper
	rec *steno.Recorder
	got []envelope.Envelope
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t}
	r.rec = steno.New(steno.SinkFunc(func(_ context.Context, batch []envelope.Envelope) error {
		r.got = append(r.got, batch...)
		return nil
	}), &steno.Options{Emit: true})
	t.Cleanup(func() { r.must(r.rec.Close(context.Background())) })
	r.restart()
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) restart() { r.Mapper = kimimap.New(kimimap.Session{ID: "S"}) }

// resume restarts with a sink that has a history.
func (r *rig) resume() {
	stored := r.facts()
	r.restart()
	for _, e := range stored {
		if e.ThreadID == "S" {
			r.Recall(&e)
		}
	}
}

func (r *rig) stream(name string) {
	for line := range bytes.Lines(read(r, name+".transcript.jsonl")) {
		r.must(r.Received(line))
	}
}

func (r *rig) history(data []byte) {
	if inner := gjson.GetBytes(data, "data"); inner.Exists() {
		data = []byte(inner.Raw)
	}
	var page kimimap.Page
	r.must(json.Unmarshal(data, &page))
	r.History(gjson.GetBytes(data, "agent_id").Str, &page)
}

// facts returns the canonical envelopes so far.
func (r *rig) facts() []envelope.Envelope {
	r.must(r.rec.Append(r.Context(), r.Take()...))
	r.must(r.rec.Flush(r.Context()))
	return slices.DeleteFunc(slices.Clone(r.got), func(e envelope.Envelope) bool { return e.Ephemeral })
}

// A summary is a transcript in the terms of a sample's truth.
type summary struct {
	User, Assistant, Interrupted, Thinking, Subagent, Undone, Tools, Plans []string
	Bills                                                                  [][3]int64
	Failed                                                                 bool
}

func (s *summary) addTruth(truth gjson.Result) {
	for path, texts := range map[string]*[]string{
		"user_texts": &s.User, "assistant_texts": &s.Assistant, "interrupted_texts": &s.Interrupted,
		"thinking_texts": &s.Thinking, "subagent_texts": &s.Subagent, "undone.user_texts": &s.Undone,
	} {
		for _, text := range truth.Get(path).Array() {
			*texts = append(*texts, text.Str)
		}
	}
	for _, tool := range truth.Get("tools").Array() {
		name := strings.Replace(tool.Get("name").Str, "Bash", "shell", 1)
		s.Tools = append(s.Tools, name+tool.Get("args|@ugly").Raw+tool.Get("ok").Raw)
	}
	for _, plan := range truth.Get("plans").Array() {
		var lines []string
		for _, todo := range plan.Array() {
			status := strings.NewReplacer("in_progress", "inProgress", "done", "completed").Replace(todo.Get("status").Str)
			lines = append(lines, "- ["+status+"] "+todo.Get("title").Str)
		}
		s.Plans = append(s.Plans, strings.Join(lines, "\n"))
	}
	for _, b := range truth.Get("usage_billed").Array() {
		s.Bills = append(s.Bills, [3]int64{b.Get("prompt_tokens").Int(), b.Get("prompt_tokens_details.cached_tokens").Int(), b.Get("completion_tokens").Int()})
	}
	s.Failed = truth.Get("turn_failed").Bool()
}

func summarize(facts []envelope.Envelope) (s summary) {
	calls, prompts := map[string]string{}, map[string]string{}
	for _, e := range facts {
		switch own := e.ThreadID == "S"; {
		case e.Kind == envelope.UserMessage && own:
			s.User, prompts[e.TurnID] = append(s.User, e.Text), e.Text
		case e.Kind == envelope.AssistantText && !own:
			s.Subagent = append(s.Subagent, e.Text)
		case e.Kind == envelope.AssistantText && e.Partial:
			s.Interrupted = append(s.Interrupted, e.Text)
		case e.Kind == envelope.AssistantText:
			s.Assistant = append(s.Assistant, e.Text)
		case e.Kind == envelope.AssistantThinking:
			s.Thinking = append(s.Thinking, e.Text)
		case e.Kind == envelope.TurnReverted:
			s.Undone = append(s.Undone, prompts[e.TurnID])
		case e.Kind == envelope.ToolCall:
			calls[e.ItemID] = e.ToolName + e.ToolInputJSON
		case e.Kind == envelope.ToolResult:
			s.Tools = append(s.Tools, calls[e.ItemID]+map[bool]string{false: "true", true: "false"}[e.ToolIsError])
		case e.Kind == envelope.Plan:
			s.Plans = append(s.Plans, e.Text)
		case e.Kind == envelope.TokenUsage:
			s.Bills = append(s.Bills, [3]int64{e.InputTokens, e.CachedInputTokens, e.OutputTokens})
		case e.EndReason == envelope.Failed:
			s.Failed = true
		}
	}
	return s
}

func (r *rig) wantTruth(names ...string) {
	r.Helper()
	var want summary
	for _, name := range names {
		want.addTruth(gjson.ParseBytes(read(r, name+".truth.json")))
	}
	facts := r.facts()
	if diff := cmp.Diff(want, summarize(facts), cmpopts.SortSlices(func(a, b [3]int64) bool { return a[0] < b[0] })); diff != "" {
		r.Errorf("against the truth (-want +got):\n%s", diff)
	}
	if faults := corpus.Faults(r.got); len(faults) > 0 {
		r.Errorf("faults: %q", faults)
	}
	thread := transcript.Thread{ID: "S"}
	for _, e := range facts {
		if e.ThreadID == "S" {
			thread.Add(e)
		}
	}
	if v := thread.Verdict(); !v.Complete() {
		r.Errorf("verdict: %+v", v)
	}
}

func histories(t *testing.T, name string) (files []string) {
	paths, _ := filepath.Glob(filepath.Join(samples, name+".history*.json"))
	for _, path := range paths {
		if !strings.Contains(path, "midturn") {
			files = append(files, filepath.Base(path))
		}
	}
	if len(files) < 2 {
		t.Fatalf("%s has only the histories %q", name, files)
	}
	return files
}

var scenarios = strings.Fields("abort approval hello model_error queued reconnect retry steer subagent thinking todo tool_fail tool_ok two_turns undo undo_twice")

func TestAStreamMatchesItsTruthAndHistoryAddsNothing(t *testing.T) {
	for _, name := range scenarios {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			if r.stream(name); name == "reconnect" {
				r.stream("reconnect.resumed")
			}
			if agent, stale := r.Stale(); stale {
				t.Errorf("%s is stale", agent)
			}
			r.wantTruth(name)
			live := r.facts()
			if i := slices.IndexFunc(live, func(e envelope.Envelope) bool {
				return e.Recovered || e.Time.IsZero() || e.Kind == envelope.TokenUsage && e.Model != "m"
			}); i >= 0 {
				t.Errorf("recovered, untimed or without its model: %+v", live[i])
			}
			for _, anew := range []bool{false, true} {
				for _, file := range histories(t, name) {
					if anew {
						r.resume()
					}
					if r.history(read(t, file)); len(r.facts()) > len(live) {
						t.Fatalf("%s adds %+v", file, r.facts()[len(live):])
					}
				}
			}
		})
	}
}

func TestHistoryAloneMatchesTheTruth(t *testing.T) {
	for _, name := range scenarios {
		for _, warmth := range []string{"", "-cold"} {
			if strings.HasPrefix(name, "undo") { // it lacks what was undone
				continue
			}
			t.Run(name+warmth, func(t *testing.T) {
				r := newRig(t)
				r.history(read(t, name+".history"+warmth+".json"))
				if agent, stale := r.Stale(); stale {
					r.history(read(t, name+".history-"+agent+".json"))
				}
				r.wantTruth(name)
				if i := slices.IndexFunc(r.facts(), func(e envelope.Envelope) bool { return !e.Recovered }); i >= 0 {
					t.Errorf("not recovered: %+v", r.facts()[i])
				}
			})
		}
	}
}

func TestAStreamCutAnywhereIsHealed(t *testing.T) {
	for _, name := range []string{"abort", "approval", "retry", "steer", "thinking", "todo", "tool_ok"} {
		t.Run(name, func(t *testing.T) {
			lines := slices.Collect(bytes.Lines(read(t, name+".transcript.jsonl")))
			for cut := range lines {
				r := newRig(t)
				for _, line := range lines[:cut] {
					r.must(r.Received(line))
				}
				if r.facts(); cut%2 == 0 {
					r.restart()
				}
				r.history(read(t, name+".history-cold.json"))
				r.wantTruth(name)
			}
		})
	}
}

func TestAStreamWithoutItsCursorGoesOnFromHistory(t *testing.T) {
	r := newRig(t)
	r.stream("reconnect")
	for line := range bytes.Lines(read(t, "reconnect.fresh.transcript.jsonl")) {
		r.must(r.Received(line))
		if _, stale := r.Stale(); stale {
			r.history(read(t, "reconnect.history-midturn.json"))
		}
	}
	r.wantTruth("reconnect")
}

func TestAStreamGoesOnAfterARestart(t *testing.T) {
	r := newRig(t)
	r.stream("two_turns")
	r.Doubt()
	r.stream("restart.cold")
	for line := range bytes.Lines(read(t, "restart.transcript.jsonl")) {
		r.must(r.Received(line))
		if _, stale := r.Stale(); stale && gjson.GetBytes(line, "type").Str == "ack" {
			cold := bytes.Replace(read(t, "two_turns.history-cold.json"), []byte(`"agent_id"`), []byte(`"seq":`+r.resetSeq("restart")+`,"agent_id"`), 1)
			r.history(cold)
		}
	}
	r.wantTruth("two_turns", "restart")
	live := len(r.facts())
	r.restart()
	if r.history(read(t, "restart.history.json")); len(r.facts()) > live {
		t.Errorf("history adds %+v", r.facts()[live:])
	}
}

func (r *rig) resetSeq(name string) string {
	return gjson.GetBytes(read(r, name+".transcript.jsonl"), `..#(type=="transcript.reset").payload.seq`).Raw
}

func TestAnUndoThatWasMissedIsSeenInHistory(t *testing.T) {
	r := newRig(t)
	for line := range bytes.Lines(read(t, "undo.transcript.jsonl")) {
		if bytes.Contains(line, []byte(`"op":"reset"`)) {
			break
		}
		r.must(r.Received(line))
	}
	r.history(read(t, "undo.history-cold.json"))
	r.wantTruth("undo")
}

func TestHistoryShowsAnAnswerThatIsUnderWay(t *testing.T) {
	r := newRig(t)
	r.history([]byte(`{"agent_id":"main","seq":1,"items":[{"kind":"turn","turnId":"t0","state":"running",
		"steps":[{"stepId":"t0.1","state":"running","frames":[{"kind":"text","frameId":"f","text":"Half "}]}]}]}`))
	if out := r.Take(); out[len(out)-1].Text != "Half " || !out[len(out)-1].Ephemeral {
		t.Errorf("got %+v", out)
	}
}

func TestAReusedAgentIDKeepsBothAgentsWork(t *testing.T) {
	r := newRig(t)
	r.stream("subagent")
	r.facts()
	r.restart()
	r.history(bytes.ReplaceAll(read(t, "subagent.history-agent-0.json"), []byte("Count the lines"), []byte("Count the words")))
	if s := summarize(r.facts()); len(s.Subagent) != 2 || len(s.Bills) != 4 || len(corpus.Faults(r.got)) > 0 {
		t.Errorf("got %+v and the faults %q", s, corpus.Faults(r.got))
	}
}

func TestAppendsCountUTF16Units(t *testing.T) {
	m := kimimap.New(kimimap.Session{ID: "S"})
	const frame = `"target":{"turnId":"t0","stepId":"t0.1","frameId":"f"}`
	for _, line := range []string{
		`{"type":"transcript.reset","payload":{"seq":0}}`,
		`{"type":"transcript.ops","payload":{"seq":1,"ops":[{"op":"turn.upsert","turn":{"turnId":"t0","state":"running"}},
		{"op":"frame.upsert","turnId":"t0","stepId":"t0.1","frame":{"kind":"text","frameId":"f","text":"ö🙂"}},
		{"op":"append",` + frame + `,"offset":3,"text":"a"},{"op":"append",` + frame + `,"offset":1,"text":"🙂ab"}]}}`,
	} {
		if err := m.Received([]byte(line)); err != nil {
			t.Fatal(err)
		}
	}
	_, stale := m.Stale()
	if out := m.Take(); stale || out[len(out)-1].Text != "ö🙂ab" || !out[len(out)-1].Ephemeral {
		t.Errorf("stale %t, and last %+v", stale, out[len(out)-1])
	}
}
