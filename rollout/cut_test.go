package rollout_test

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/rollout"
	"github.com/steno/steno/transcript"
)

// healings are the ways in which history reaches a transcript whose traffic was cut.
var healings = map[string]func(*testing.T, *memory, *steno.Recorder, []envelope.Envelope){
	"its recorder connects again": func(t *testing.T, _ *memory, rec *steno.Recorder, history []envelope.Envelope) {
		ctx := t.Context()
		if err := errors.Join(rec.Called(ctx, "initialize", nil, nil), rec.Append(ctx, history...), rec.Append(ctx, history...), rec.Close(ctx)); err != nil {
			t.Fatal(err)
		}
	},
	"it is imported later": func(t *testing.T, m *memory, rec *steno.Recorder, history []envelope.Envelope) {
		if err := rec.Close(t.Context()); err != nil {
			t.Fatal(err)
		}
		m.add(t, sequence(slices.Concat(history, history)))
	},
}

func sequence(all []envelope.Envelope) iter.Seq2[envelope.Envelope, error] {
	return func(yield func(envelope.Envelope, error) bool) {
		for _, e := range all {
			if !yield(e, nil) {
				return
			}
		}
	}
}

// eachCut records the first lines of a recording, for each number of them, and heals
// that from the rollout. It gives check the rollout, and the transcript that results.
func eachCut(t *testing.T, name string, check func(history, healed []envelope.Envelope) string) {
	r := corpus.Get(t, name)
	history := new(memory).add(t, rollout.ReadFile(r.RolloutPath, finished))
	lines := slices.Collect(bytes.Lines(r.Stream(t)))
	for how, heal := range healings {
		for n := range len(lines) + 1 {
			var m memory
			rec := steno.New(&m, &steno.Options{Emit: true, NoEphemeral: true})
			for _, line := range lines[:n] {
				if err := rec.Received(t.Context(), line); err != nil {
					t.Fatal(err)
				}
			}
			heal(t, &m, rec, history)
			where := fmt.Sprintf("%s, cut after line %d, and %s", name, n, how)
			if fault := check(history, m.all); fault != "" {
				t.Fatalf("%s: %s", where, fault)
			}
			var thread transcript.Thread
			for _, e := range m.all {
				thread.Add(e)
			}
			if verdict := thread.Verdict(); slices.ContainsFunc(verdict, func(f transcript.Finding) bool { return f.Severity == transcript.Damaged }) {
				t.Fatalf("%s: the verdict is %+v", where, verdict)
			}
			if again := m.add(t, sequence(history)); len(again) > 0 {
				t.Fatalf("%s: importing again added %+v", where, again)
			}
		}
	}
}

// words returns what a reader is shown of the items that are not tools, in any order.
func words(all []envelope.Envelope) (words []string) {
	standing := map[string]envelope.Envelope{}
	for _, e := range all {
		if e.ItemID != "" && e.ToolCallID == "" {
			standing[e.Key] = e
		}
	}
	for _, e := range standing {
		word := e.TurnID + " " + string(e.Kind) + " " + e.Text
		if e.Partial {
			word += " (partial)"
		}
		words = append(words, word)
	}
	slices.Sort(words)
	return words
}

// A legacy file has no ids for prompts, compactions and a review's reasoning.
func TestAnItemThatIsCutAtAnyLineIsHealedOnce(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"0.147.0/steer", "0.147.0/compact-auto", "0.147.0/review", "0.177.3/compact-auto"} {
		eachCut(t, name, func(history, healed []envelope.Envelope) string { return cmp.Diff(words(history), words(healed)) })
	}
}

func TestAScriptIsKeptOnlyIfItsCommandsMayHaveBeenMissed(t *testing.T) {
	t.Parallel()
	eachCut(t, "0.147.0/code-mode", func(_, healed []envelope.Envelope) string {
		calls := func(text string) (n int) {
			for _, e := range healed {
				if strings.Contains(e.ToolInputJSON, text) {
					n++
				}
			}
			return n
		}
		// The first script runs two commands, and its usage is the turn's first.
		first, second := calls("echo queue-7e504393"), calls("echo retry-4c1eaa45")
		seenWhole := slices.ContainsFunc(healed, func(e envelope.Envelope) bool { return e.Kind == envelope.Usage && !e.Recovered })
		if first == 0 || second == 0 || seenWhole && first+second > 2 {
			return fmt.Sprintf("the commands are in %d and %d calls", first, second)
		}
		return ""
	})
}

func TestAScriptThatWasSeenWholeIsLeftOutOfALostTurn(t *testing.T) {
	r := corpus.Get(t, "0.147.0/code-mode")
	var whole memory
	whole.replay(t, r)
	// The turn has no end, and a later one runs a script too.
	m := memory{all: slices.Clone(whole.all[:len(whole.all)-1])}
	thread, now := m.all[0].ThreadID, time.Now()
	rec := steno.New(&m, &steno.Options{Emit: true})
	if err := errors.Join(rec.Append(t.Context(),
		envelope.Envelope{Kind: envelope.ToolCall, ThreadID: thread, TurnID: "later", ItemID: "exec-1", ToolKind: envelope.ToolExecute, Time: now},
		envelope.Envelope{Kind: envelope.Usage, ThreadID: thread, TurnID: "later", Time: now},
	), rec.Close(t.Context())); err != nil {
		t.Fatal(err)
	}
	if added := m.add(t, rollout.ReadFile(r.RolloutPath, finished)); len(added) != 1 || added[0].Kind != envelope.TurnEnded {
		t.Errorf("the import added %+v, want only the turn's end", added)
	}
}

func TestAScriptIsLeftOutOfATurnThatEndedWithNoReportOfUsage(t *testing.T) {
	r := corpus.Get(t, "0.147.0/code-mode")
	var whole, m memory
	whole.replay(t, r)
	m.add(t, sequence(slices.DeleteFunc(whole.all, func(e envelope.Envelope) bool { return e.Kind == envelope.Usage })))
	for _, e := range m.add(t, rollout.ReadFile(r.RolloutPath, finished)) {
		if e.ToolCallID != "" {
			t.Errorf("the import added %+v", e)
		}
	}
}

// These lines are of turn t, at second 5.
const (
	thinking   = `{"method":"item/reasoning/textDelta","params":{"threadId":"th","turnId":"t","itemId":"r","delta":"First"},"emittedAtMs":5000}`
	compacting = `{"method":"item/started","params":{"threadId":"th","turnId":"t","item":{"type":"contextCompaction","id":"c"},"startedAtMs":5000}}`
	prompting  = `{"method":"item/started","params":{"threadId":"th","turnId":"t","startedAtMs":5000,` +
		`"item":{"type":"userMessage","id":"p","content":[{"type":"text","text":"Go"}]}}}`
)

// told returns an item as legacy history has it, with an id that its time makes unique.
func told(turn string, kind envelope.Kind, note envelope.Note, text string, second int) envelope.Envelope {
	return envelope.Envelope{
		Kind: kind, Note: note, ThreadID: "th", TurnID: turn, ItemID: keys.Unnamed(kind, text, second),
		Text: text, Time: time.Unix(int64(second), 0), Recovered: true,
	}
}

func TestHistoryTakesThePlaceOfNoOtherPartialItem(t *testing.T) {
	type history = []envelope.Envelope
	thought := func(text string, second int) envelope.Envelope {
		return told("t", envelope.AssistantThinking, "", text, second)
	}
	prompt := func(text string, second int) envelope.Envelope {
		return told("t", envelope.UserMessage, "", text, second)
	}
	note := func(note envelope.Note, second int) envelope.Envelope {
		return told("t", envelope.SystemNote, note, "Done.", second)
	}
	for name, c := range map[string]struct {
		line string
		told history
		want int
	}{
		"the same reasoning":    {thinking, history{thought("First things first.", 6)}, 1},
		"that, said twice":      {thinking, history{thought("First things first.", 6), thought("First things first.", 7)}, 2},
		"an earlier reasoning":  {thinking, history{thought("First things first.", 2)}, 2},
		"other words":           {thinking, history{thought("Second thoughts.", 6)}, 2},
		"fewer words":           {thinking, history{thought("Fi", 6)}, 2},
		"another kind":          {thinking, history{told("t", envelope.AssistantText, "", "First things first.", 6)}, 2},
		"another turn":          {thinking, history{told("u", envelope.AssistantThinking, "", "First things first.", 6)}, 2},
		"the same compaction":   {compacting, history{note(envelope.NoteCompaction, 6)}, 1},
		"an earlier compaction": {compacting, history{note(envelope.NoteCompaction, 2)}, 2},
		"another note":          {compacting, history{note(envelope.NoteHookPrompt, 6)}, 2},
		"the same prompt":       {prompting, history{prompt("Go", 5)}, 1},
		"that, written before":  {prompting, history{prompt("Go", 4)}, 1},
		"a longer prompt":       {prompting, history{prompt("Go and delete it", 5)}, 2},
	} {
		for how, heal := range healings {
			var m memory
			rec := steno.New(&m, &steno.Options{Emit: true, NoEphemeral: true})
			if err := rec.Received(t.Context(), []byte(c.line)); err != nil {
				t.Fatal(err)
			}
			heal(t, &m, rec, c.told)
			if got := words(m.all); len(got) != c.want {
				t.Errorf("%s, and %s: got %q, want %d items", name, how, got, c.want)
			}
		}
	}
}

func TestAPromptThatHistoryHasIsNotClosedAsPartial(t *testing.T) {
	var m memory
	ctx, rec := t.Context(), steno.New(&m, &steno.Options{Emit: true})
	if err := errors.Join(
		rec.Append(ctx, told("t", envelope.UserMessage, "", "Go", 5)),
		rec.Received(ctx, []byte(prompting)),
		rec.Received(ctx, []byte(`{"method":"configWarning","emittedAtMs":60000}`)),
		rec.Close(ctx),
	); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"t user_message Go"}, words(m.all)); diff != "" {
		t.Error(diff)
	}
}
