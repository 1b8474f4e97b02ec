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
	"github.com/steno/steno/internal/corpus"
	"github.com/steno/steno/internal/keys"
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

func TestHistoryOfAnotherItemLeavesAPartialOneStanding(t *testing.T) {
	const (
		thinking   = `{"method":"item/reasoning/textDelta","params":{"threadId":"th","turnId":"t","itemId":"r","delta":"First"},"emittedAtMs":5000}`
		compacting = `{"method":"item/started","params":{"threadId":"th","turnId":"t","item":{"type":"contextCompaction","id":"c"},"startedAtMs":5000}}`
	)
	told := func(turn string, kind envelope.Kind, note envelope.Note, text string, second int64) envelope.Envelope {
		return envelope.Envelope{
			Kind: kind, Note: note, ThreadID: "th", TurnID: turn, ItemID: keys.Unnamed(kind, text, 0),
			Text: text, Time: time.Unix(second, 0), Recovered: true,
		}
	}
	for name, c := range map[string]struct {
		line string
		told envelope.Envelope
		want int
	}{
		"the same reasoning":    {thinking, told("t", envelope.AssistantThinking, "", "First things first.", 6), 1},
		"other words":           {thinking, told("t", envelope.AssistantThinking, "", "Second thoughts.", 6), 2},
		"fewer words":           {thinking, told("t", envelope.AssistantThinking, "", "Fi", 6), 2},
		"another kind":          {thinking, told("t", envelope.AssistantText, "", "First things first.", 6), 2},
		"another turn":          {thinking, told("u", envelope.AssistantThinking, "", "First things first.", 6), 2},
		"the same compaction":   {compacting, told("t", envelope.SystemNote, envelope.NoteCompaction, "Done.", 6), 1},
		"an earlier compaction": {compacting, told("t", envelope.SystemNote, envelope.NoteCompaction, "Done.", 2), 2},
		"another note":          {compacting, told("t", envelope.SystemNote, envelope.NoteHookPrompt, "Done.", 6), 2},
	} {
		for how, heal := range healings {
			var m memory
			rec := steno.New(&m, &steno.Options{Emit: true, NoEphemeral: true})
			if err := rec.Received(t.Context(), []byte(c.line)); err != nil {
				t.Fatal(err)
			}
			heal(t, &m, rec, []envelope.Envelope{c.told})
			if got := words(m.all); len(got) != c.want {
				t.Errorf("%s, and %s: got %q, want %d items", name, how, got, c.want)
			}
		}
	}
}
