package rollout_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/rollout"
)

// memory is a sink with history, as a store is.
type memory struct {
	mu  sync.Mutex
	all []envelope.Envelope
}

func (m *memory) Write(_ context.Context, batch []envelope.Envelope) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.all = append(m.all, batch...)
	return nil
}

func (m *memory) of(thread string) []envelope.Envelope {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.all), func(e envelope.Envelope) bool { return e.ThreadID != thread })
}

func (m *memory) History(_ context.Context, thread string, from int64) iter.Seq2[envelope.Envelope, error] {
	return func(yield func(envelope.Envelope, error) bool) {
		for _, e := range m.of(thread) {
			if e.Seq >= from && !yield(e, nil) {
				return
			}
		}
	}
}

var _ steno.Historian = (*memory)(nil)

// add appends history, and returns what was new.
func (m *memory) add(t *testing.T, history iter.Seq2[envelope.Envelope, error]) []envelope.Envelope {
	t.Helper()
	had := len(m.all)
	rec := steno.New(m, &steno.Options{Emit: true})
	for e, err := range history {
		if err = cmp.Or(err, rec.Append(t.Context(), e)); err != nil {
			t.Error(err)
		}
	}
	if err := rec.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	return m.all[had:]
}

func (m *memory) replay(t *testing.T, r corpus.Recording) {
	t.Helper()
	c := capture.Capture{
		Stream: capture.File{Reader: bytes.NewReader(r.Stream(t))}, Client: capture.File{Reader: bytes.NewReader(r.Client(t))},
	}
	if _, err := capture.Replay(t.Context(), c, m, steno.Options{Emit: true, NoEphemeral: true}); err != nil {
		t.Fatal(err)
	}
}

var finished = &rollout.Options{Finished: true}

func eachRollout(t *testing.T, test func(*testing.T, corpus.Recording, iter.Seq2[envelope.Envelope, error])) {
	t.Parallel()
	for _, r := range corpus.All(t) {
		if r.RolloutPath != "" {
			t.Run(r.Name, func(t *testing.T) { test(t, r, rollout.ReadFile(r.RolloutPath, finished)) })
		}
	}
}

// hold fails unless the aspects in which a recording differs are just those that
// exceptions gives a reason for, by its name or its scenario.
func hold(t *testing.T, r corpus.Recording, exceptions map[string]exception, differences map[string]string) {
	t.Helper()
	_, scenario, _ := strings.Cut(r.Name, "/")
	ex := cmp.Or(exceptions[r.Name], exceptions[scenario])
	if got := strings.Join(slices.Sorted(maps.Keys(differences)), " "); got != ex.aspects {
		t.Errorf("%s differs in %q, want %q (%s): %.300v", r.Name, got, ex.aspects, ex.why, differences)
	}
}

type exception struct{ aspects, why string }

func summary(envs []envelope.Envelope) (s corpus.Thread) {
	s.Usage = map[string]corpus.Bill{}
	for _, e := range envs {
		switch {
		case e.Kind == envelope.UserMessage:
			s.User = append(s.User, e.Text)
		case e.Kind == envelope.AssistantText && !e.Partial:
			s.Assistant = append(s.Assistant, e.Text)
		case e.Kind == envelope.TurnEnded && e.EndReason != envelope.Lost:
			s.Turns = append(s.Turns, e.EndReason)
		case e.Kind == envelope.TokenUsage:
			b := s.Usage[e.Model]
			s.Usage[e.Model] = corpus.Bill{
				Input: b.Input + e.InputTokens, Cached: b.Cached + e.CachedInputTokens, CacheWrite: b.CacheWrite + e.CacheWriteInputTokens,
				Output: b.Output + e.OutputTokens, Reasoning: b.Reasoning + e.ReasoningTokens,
			}
		}
	}
	return s
}

func TestAnImportHoldsTheTruth(t *testing.T) {
	eachRollout(t, func(t *testing.T, r corpus.Recording, history iter.Seq2[envelope.Envelope, error]) {
		var m memory
		envs := m.add(t, history)
		for _, fault := range corpus.Faults(envs) {
			t.Error(fault)
		}
		threads := r.Truth(t).Threads
		want := threads[slices.IndexFunc(threads, func(th corpus.Thread) bool { return th.ID == envs[0].ThreadID })]
		got, differences := summary(envs), map[string]string{}
		for aspect, pair := range map[string][2]any{
			"prompts": {got.User, want.User}, "answers": {got.Assistant, want.Assistant},
			"turns": {got.Turns, want.Turns}, "tokens": {got.Usage, want.Usage},
		} {
			if a, b := fmt.Sprint(pair[0]), fmt.Sprint(pair[1]); a != b {
				differences[aspect] = fmt.Sprintf("got %.90s, want %.90s", a, b)
			}
		}
		if slices.ContainsFunc(envs, func(e envelope.Envelope) bool { return e.Note == envelope.NoteGap }) {
			differences["gap"] = "a note"
		}
		hold(t, r, unlikeTheTruth, differences)
		if again := m.add(t, history); len(again) > 0 {
			t.Errorf("importing again added %+v", again)
		}
	})
}

// tally counts a transcript's facts by kind, and its tokens.
func tally(envs []envelope.Envelope) map[string]int64 {
	counts, seen := map[string]int64{}, map[string]bool{}
	for _, e := range envs {
		if id := e.ThreadID + e.Key; !seen[id] {
			seen[id] = true
			counts[cmp.Or(string(e.Note), string(e.Kind))]++
		}
		counts["tokens"] += e.InputTokens + e.OutputTokens
	}
	// These follow from the tokens and the calls.
	for _, kind := range []envelope.Kind{envelope.TokenUsage, envelope.Usage, envelope.ToolResult} {
		delete(counts, string(kind))
	}
	return counts
}

func TestAnImportAndARecordingMakeOneTranscript(t *testing.T) {
	eachRollout(t, func(t *testing.T, r corpus.Recording, history iter.Seq2[envelope.Envelope, error]) {
		var liveFirst, importFirst memory
		liveFirst.replay(t, r)
		live := tally(liveFirst.all)
		liveFirst.add(t, history)
		importFirst.add(t, history)
		importFirst.replay(t, r)

		differences, both := map[string]string{}, tally(liveFirst.all)
		for what, n := range both {
			if n != live[what] {
				differences[what] = fmt.Sprintf("%+d", n-live[what])
			}
		}
		reverse := tally(importFirst.all)
		for _, counts := range []map[string]int64{both, reverse} {
			for what := range counts {
				// An import that comes first cannot know what a recording will make up for.
				if reverse[what] != both[what] && what != string(envelope.NoteUsageUnreported) {
					differences["reverse:"+what] = fmt.Sprintf("%+d", reverse[what]-both[what])
				}
			}
		}
		hold(t, r, beyondTheRecording, differences)
	})
}
