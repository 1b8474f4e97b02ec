package kimimap_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/kimi/internal/kimimap"
)

// The seeds are small, since the time of a run and of minimising grows with them.
const (
	seedBegin = `{"op":"turn.upsert","turn":{"turnId":"t","state":"running","prompt":"p"}}` + "\n"
	seedFrame = `{"op":"frame.upsert","turnId":"t","stepId":"s","frame":{"frameId":"f",`
	seedCall  = seedFrame + `"kind":"tool","toolCallId":"c","input":{}}}` + "\n"
	seedStep  = `{"op":"step.upsert","turnId":"t","step":{"stepId":"s",`
	seedEnd   = `{"op":"turn.upsert","turn":{"turnId":"t","state":"completed"}}` + "\n"
	seedTurn  = `{"kind":"turn","turnId":"t","triggerPromptId":"P","state":"completed",`
)

var seeds = [][2]string{
	{`{"type":"session.meta.updated","timestamp":"2026-01-01T00:00:00Z","payload":{"title":"a"}}`},
	{`{"type":"transcript.reset","payload":{"agent_id":"a","has_more_older":true}}`, `{"agents":[{"agentId":"b","parentAgentId":"a"}]}`},
	{`{"type":"transcript.ops","payload":{"seq":2,"ops":[]}}` + "\n" + `{"op":"items.remove"}`, `{"seq":2}`},
	{seedBegin + seedFrame + `"kind":"text","text":"ö🙂"}}` + "\n" + `{"op":"append","target":{"turnId":"t","stepId":"s","frameId":"f"},"offset":1,"text":"🙂a"}`},
	{seedBegin + seedFrame + `"kind":"thinking","text":"a"}}` + "\n" + seedStep + `"state":"completed","usage":{"inputCacheRead":1}}}` + "\n" + seedEnd},
	{seedBegin + seedStep + `"state":"running","retry":{"failedAttempt":1}}}` + "\n" + seedBegin},
	{seedBegin + seedFrame + `"kind":"tool","toolCallId":"c","input":[],"progress":{"kind":"stdout","text":"a"}}}`},
	{seedBegin + seedFrame + `"kind":"tool","name":"TodoList","state":"done","input":{"todos":[{}]},"agentRefs":[{}]}}`},
	{seedBegin + seedFrame + `"kind":"tool","inputText":"{"}}` + "\n" + `{"op":"interaction.upsert","interaction":{"interactionKind":"approval"}}`},
	{`{"op":"attachment.upsert","attachment":{"attachmentId":"a"}}` + "\n" + seedBegin + seedFrame + `"role":"user","promptIds":["Q"],"attachmentIds":["a"]}}`},
	{`{"op":"marker.upsert","item":{"marker":"compaction"}}` + "\n" + `{"op":"marker.upsert","item":{"marker":"notice","payload":{"message":"a"}}}`},
	{seedBegin + `{"op":"meta.merge","meta":{"agent":{"usage":{"byModel":{"m":{"output":1}}}}}}` + "\n" + seedEnd + `{"op":"reset"}`},
	{seedBegin, `{"items":[` + seedTurn + `"steps":[{"frames":[{"kind":"tool","input":{}}]}]}],"interactions":[{"request":{"turnId":0}}]}`},
	{"", `{"items":[` + seedTurn + `"steps":[{"frames":[{"kind":"text","text":"a"}]},{"state":"completed","frames":[{"kind":"text","text":"a"}]}]}]}`},
	{seedBegin + seedCall, `{"items":[{"kind":"turn","state":"failed"}]}`},
	{seedBegin + seedCall, `{"items":[{"kind":"turn","state":"running"}]}`},
	{seedBegin, `{"items":[{"kind":"turn","state":"queued"}]}`},
	{seedBegin + seedCall + seedFrame + `"kind":"tool","toolCallId":"d","state":"error"}}`},
	{"", `{"items":[` + seedTurn + `"attachmentIds":["a"],"endedAt":"0000-01-01T00:00:00Z","durationMs":9}],"attachments":[{"attachmentId":"a","":"` + "\xff" + `"}]}`},
	{"", `{"items":[` + seedTurn + `"steps":[{}]},` + seedTurn + `"origin":{"kind":"other"},"steps":[{"usage":{"output":1}}]}]}`},
	{"", `{"items":[` + seedTurn + `"steps":[{"frames":[{"text":"<hook_result "}]}]},{"kind":"turn","origin":{"kind":"hook"},"steps":[{}]}]}`},
}

// FuzzMapper gives a mapper a stream, and a page wherever it asks for history. A line
// that is an op alone goes into the main agent's next batch.
func FuzzMapper(f *testing.F) {
	for _, seed := range seeds {
		f.Add([]byte(seed[0]), []byte(seed[1]))
	}
	f.Fuzz(func(t *testing.T, stream, history []byte) {
		w := &witness{T: t, Mapper: kimimap.New(kimimap.Session{ID: "S"}), keys: map[[2]string]bool{}}
		w.History(kimimap.Main, &kimimap.Page{Seq: new(int64)})
		for line := range bytes.Lines(stream) {
			if bytes.HasPrefix(line, []byte(`{"op"`)) {
				line = fmt.Appendf(nil, `{"type":"transcript.ops","payload":{"seq":%d,"ops":[%s]}}`, w.Cursors()[kimimap.Main]+1, line)
			}
			if err := w.Received(line); err != nil {
				if _, stale := w.Stale(); !stale {
					t.Fatalf("nothing asks for history after: %v", err)
				}
			}
			w.heal(history)
		}

		w.Doubt()
		w.heal(history)
		w.Doubt()
		if added := w.heal(history); len(added) > 0 {
			t.Fatalf("the same history adds %q", added)
		}

		w.Doubt()
		w.heal(nil)
		for _, key := range w.owed {
			if !w.keys[key] {
				t.Errorf("%q never comes, though the server has nothing left", key)
			}
		}
	})
}

// A witness checks a mapper's envelopes. Its keys have their thread.
type witness struct {
	*testing.T
	*kimimap.Mapper
	keys map[[2]string]bool
	owed [][2]string // the ends of turns, and the results of calls
}

// heal gives the page to each stale agent, and returns the keys that are new.
func (w *witness) heal(history []byte) (added []string) {
	for healed := map[string]bool{}; ; {
		for _, e := range w.Take() {
			w.check(&e)
			if key := [2]string{e.ThreadID, e.Key}; !e.Ephemeral && !w.keys[key] {
				w.keys[key], added = true, append(added, e.Key)
			}
		}
		agent, stale := w.Stale()
		if !stale {
			return added
		}
		if healed[agent] {
			w.Fatalf("%q is stale again after its history", agent)
		}
		var page kimimap.Page
		_ = json.Unmarshal(history, &page) // what fits is a page too
		w.History(agent, &page)
		healed[agent] = true
	}
}

func (w *witness) check(e *envelope.Envelope) {
	has := func(key string) bool { return w.keys[[2]string{e.ThreadID, key}] }
	_, unfit := e.AppendJSON(nil)
	switch {
	case unfit != nil:
		w.Fatalf("%v: %+v", unfit, e)
	case e.Ephemeral != (e.Key == ""), e.Ephemeral && e.ItemID == "":
		w.Fatalf("it has no identity: %+v", e)
	case e.Kind != envelope.SessionStarted && !has(keys.Session):
		w.Fatalf("it precedes its session: %+v", e)
	case e.Kind != envelope.TurnStarted && e.TurnID != "" && !has(keys.Turn(e.TurnID, envelope.TurnStarted)):
		w.Fatalf("it precedes its turn: %+v", e)
	case e.Kind == envelope.ToolResult && !has(keys.Item(e.TurnID, e.ItemID, envelope.ToolCall)):
		w.Fatalf("it precedes its call: %+v", e)
	case e.Kind == envelope.ToolCall && (!strings.HasPrefix(e.ToolInputJSON, "{") || !json.Valid([]byte(e.ToolInputJSON))):
		w.Fatalf("its input is no JSON object: %+v", e)
	case e.Kind == envelope.TokenUsage && (e.InputTokens+e.OutputTokens <= 0 || e.CachedInputTokens+e.CacheWriteInputTokens > e.InputTokens):
		w.Fatalf("it is no bill: %+v", e)
	case e.Kind == envelope.TurnStarted:
		w.owed = append(w.owed, [2]string{e.ThreadID, keys.Turn(e.TurnID, envelope.TurnEnded)})
	case e.Kind == envelope.ToolCall:
		w.owed = append(w.owed, [2]string{e.ThreadID, keys.ResultOf(e.Key)})
	}
}
