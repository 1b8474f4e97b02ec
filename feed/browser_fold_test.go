package feed_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/transcript"
)

// foldOutline tells a fold's state in a line. An envelope is known by its kind,
// its number and the length of its content.
func foldOutline(thread *transcript.Thread) string {
	name := func(e *envelope.Envelope) string {
		if e == nil {
			return "-"
		}
		return fmt.Sprintf("%s:%d:%t:%d", e.Kind, e.Seq, e.Ephemeral, len(e.Text+e.ToolResult+e.ToolInputJSON))
	}
	words := []any{thread.Title, thread.ContextUsed, thread.ContextWindow}
	if plan := thread.Plan(); plan != nil {
		words = append(words, name(&plan.Envelope))
	}
	for _, turn := range append(thread.Turns(), thread.Reverted()...) {
		bill := turn.Bill.Total()
		words = append(words, "|", turn.ID, turn.Started, turn.Reverted, name(turn.End), len(turn.Bill), bill.Input, bill.Cached, bill.Output)
		for _, item := range turn.Items() {
			words = append(words, name(&item.Envelope), name(item.Result))
		}
	}
	return strings.TrimSuffix(fmt.Sprintln(words...), "\n")
}

// pageOutlines is foldOutline for the page's fold, after each envelope.
const pageOutlines = `(({Fold}, envelopes) => {
	const size = e => new TextEncoder().encode([e.text, e.tool_result, e.tool_input_json].join("")).length;
	const name = e => e ? [e.kind, e.seq, e.ephemeral, size(e)].join(":") : "-";
	const fold = new Fold();
	return envelopes.map(e => {
		fold.add(e);
		const words = [fold.title, fold.contextUsed, fold.contextWindow];
		if (fold.plan()) words.push(name(fold.plan().envelope));
		for (const turn of [...fold.turns(), ...fold.placed().filter(t => t.reverted)]) {
			const sum = bucket => [...turn.bill.values()].reduce((n, t) => n + t[bucket], 0);
			words.push("|", turn.id, turn.started, turn.reverted, name(turn.end), turn.bill.size, sum("input"), sum("cached"), sum("output"));
			for (const item of turn.items()) words.push(name(item.envelope), name(item.result));
		}
		return words.join(" ");
	});
})(await import(new URL("assets/fold.js", location.href)), %s)`

func TestBrowserFoldsAsGoDoes(t *testing.T) {
	b := newTab(t, nil)
	b.open(newSite(t), "")
	superseded := 0
	compare := func(name string, envs []envelope.Envelope) {
		var thread transcript.Thread
		got := inTab[[]string](b, fmt.Sprintf(pageOutlines, jsLiteral(t, envs)))
		for i, e := range envs {
			if thread.Add(e).Superseded {
				superseded++
			}
			if diff := cmp.Diff(foldOutline(&thread), got[i]); diff != "" {
				t.Fatalf("%s, after envelope %d, %s (-Go +page):\n%s", name, i, jsLiteral(t, e), diff)
			}
		}
	}
	for _, name := range []string{
		"command-stream", "fork", "interrupt-message", "interrupt-reasoning", "killed-command", "mcp-approval", "patch-streaming",
		"plan-mode", "reroute", "rollback", "subagent-v2", "thread-admin", "update-plan", "usage-missing",
	} {
		for _, envs := range recordedThreads(t, "0.177.3/"+name) {
			compare(name, envs)
		}
	}
	for seed := range uint64(100) {
		compare(fmt.Sprint("seed ", seed), jumbledThread(rand.New(rand.NewPCG(seed, 0))))
	}
	if superseded < 20 {
		t.Errorf("only %d envelopes superseded another", superseded)
	}
}

// recordedThreads returns both lanes of each thread of a recording.
func recordedThreads(t *testing.T, name string) map[string][]envelope.Envelope {
	t.Helper()
	r := corpus.Get(t, name)
	c := capture.Capture{Stream: capture.File{Reader: bytes.NewReader(r.Stream(t))}}
	c.Client.Reader = bytes.NewReader(r.Client(t))
	threads := map[string][]envelope.Envelope{}
	keep := steno.SinkFunc(func(_ context.Context, batch []envelope.Envelope) error {
		for _, e := range batch {
			threads[e.ThreadID] = append(threads[e.ThreadID], e)
		}
		return nil
	})
	if _, err := capture.Replay(t.Context(), c, keep, steno.Options{}); err != nil {
		t.Fatal(err)
	}
	return threads
}

// jumbledThread draws envelopes from so few turns, ids and times that they repeat,
// supersede, overtake and outlive each other in ways that no recording does.
func jumbledThread(r *rand.Rand) (envs []envelope.Envelope) {
	kinds := append(slices.Repeat([]envelope.Kind{
		envelope.AssistantText, envelope.Plan, envelope.ToolCall, envelope.ToolResult, envelope.ToolResult, envelope.TurnEnded,
	}, 3), envelope.TurnStarted, envelope.TurnReverted, envelope.SystemNote, envelope.UserMessage,
		envelope.TokenUsage, envelope.Usage, envelope.SessionTitle, "unknown")
	var seq int64
	for i := range 70 {
		e := envelope.Envelope{
			ThreadID: "thread", Kind: kinds[r.IntN(len(kinds))], TurnID: []string{"", "a", "b", "c"}[r.IntN(4)],
			ItemID: fmt.Sprint(r.IntN(2)), Text: strings.Repeat("x", i), Model: fmt.Sprint(r.IntN(2)),
			InputTokens: r.Int64N(9), ContextUsedTokens: r.Int64N(9), ContextWindowTokens: r.Int64N(2),
			EndReason: []envelope.EndReason{envelope.Completed, envelope.Lost}[r.IntN(2)],
		}
		e.ToolName = []string{"shell", "other"}[r.IntN(2)]
		if at := r.Int64N(9); at > 0 {
			e.Time = time.Unix(1e9+at, 0)
		}
		if e.Kind == envelope.SystemNote {
			e.Note = envelope.NoteUsageUnreported
			e.SetDetail(envelope.Detail{Reason: string(envelope.Lost)})
		}
		if e.Ephemeral = r.IntN(3) == 0; !e.Ephemeral {
			e.Seq, e.Key = seq, fmt.Sprint(e.Kind, e.TurnID, e.ItemID, r.IntN(2))
			e.Partial, e.Recovered = r.IntN(3) == 0, r.IntN(3) == 0
			seq++
		}
		envs = append(envs, e)
	}
	return envs
}
