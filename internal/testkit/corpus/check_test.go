package corpus_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/internal/testkit/corpus"
)

// The checker vouches for everything else, so each of its rules must be seen to fail.
func TestDamageIsFound(t *testing.T) {
	type env = envelope.Envelope
	r := corpus.Get(t, "0.177.3/review")
	var out bytes.Buffer
	c := capture.Capture{Stream: capture.File{Reader: bytes.NewReader(r.Stream(t))}}
	if _, err := capture.Replay(t.Context(), c, steno.JSONLines(&out), steno.Options{NoEphemeral: true}); err != nil {
		t.Fatal(err)
	}
	whole := corpus.Decode(t, out.Bytes())
	r.Check(t, whole)

	become := func(kind envelope.Kind) func(*env) { return func(e *env) { e.Kind = kind } }
	for _, test := range []struct {
		kind   envelope.Kind // every envelope of it is damaged
		damage func(*env)
		want   string
	}{
		{envelope.UserMessage, func(e *env) { e.Seq++ }, "is due"},
		{envelope.UserMessage, func(e *env) { e.Key = "same" }, "missing or repeated"},
		{envelope.UserMessage, func(e *env) { e.ItemID = "" }, "no item"},
		{envelope.UserMessage, func(e *env) { e.TurnID = "other" }, "not running"},
		{envelope.UserMessage, func(e *env) { e.ThreadID = "other" }, "not in the truth"},
		{envelope.UserMessage, func(e *env) { e.Text += "!" }, "user:"},
		{envelope.UserMessage, func(e *env) { e.Time = time.Time{} }, "no time"},
		{envelope.UserMessage, func(e *env) { e.Ephemeral = true }, "has a seq"},
		{envelope.SessionStarted, become(envelope.SessionTitle), "comes first"},
		{envelope.AssistantText, func(e *env) { e.Text += "!" }, "assistant:"},
		{envelope.AssistantText, func(e *env) { e.Partial = true }, "partial:"},
		{envelope.AssistantThinking, func(e *env) { e.Text += "!" }, "thinking:"},
		{envelope.AssistantThinking, func(e *env) { e.Text = strings.ToUpper(e.Text) }, "thinking:"},
		{envelope.ToolCall, func(e *env) { e.ToolKind = "" }, "no kind"},
		{envelope.ToolCall, func(e *env) { e.ToolInputJSON = "null" }, "no JSON object"},
		{envelope.ToolCall, become(envelope.Usage), "is not open"},
		{envelope.ToolResult, become(envelope.Usage), "has no result"},
		{envelope.ToolResult, func(e *env) { e.ToolIsError = true }, "is unexpected"},
		{envelope.ToolResult, func(e *env) { e.ToolResult = "" }, "no result for"},
		{envelope.TokenUsage, func(e *env) { e.CacheWriteInputTokens++ }, "usage:"},
		{envelope.TokenUsage, func(e *env) { e.Model = "" }, "usage:"},
		{envelope.Usage, become(envelope.TokenUsage), "all zero"},
		{envelope.Usage, become(envelope.Plan), "plans:"},
		{envelope.Usage, become(envelope.TurnReverted), "marked reverted"},
		{envelope.Usage, become(envelope.TurnStarted), "running already"},
		{envelope.TurnEnded, become(envelope.Usage), "never ends"},
		{envelope.TurnEnded, func(e *env) { e.EndReason = envelope.Failed }, "turns:"},
		{envelope.TurnEnded, func(e *env) { e.EndReason = envelope.Lost }, "marked lost"},
		{envelope.SystemNote, func(e *env) { e.Note = envelope.NoteGap }, "a gap"},
		{envelope.SystemNote, func(e *env) { e.Note = envelope.NoteWarning }, "no note says so"},
	} {
		envs := slices.Clone(whole)
		for i := range envs {
			if envs[i].Kind == test.kind {
				test.damage(&envs[i])
			}
		}
		if got := strings.Join(r.Faults(t, envs), "\n"); !strings.Contains(got, test.want) {
			t.Errorf("damaged %s: want a fault with %q, got:\n%s", test.kind, test.want, got)
		}
	}

	late := whole[slices.IndexFunc(whole, func(e env) bool { return e.Kind == envelope.AssistantText })]
	late.Seq, late.Ephemeral = 0, true
	if got := corpus.Faults(append(whole, late)); len(got) != 1 || !strings.Contains(got[0], "follows the final") {
		t.Errorf("a late ephemeral gives %q", got)
	}
}
