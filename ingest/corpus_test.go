package ingest_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/forward"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/rollout"
	"github.com/steno/steno/store"
)

func recordLive(t *testing.T, s store.Store, r corpus.Recording) {
	rec := steno.New(s, &steno.Options{Emit: true, Offline: true, NoEphemeral: true})
	for line := range bytes.Lines(r.Stream(t)) {
		check(t, rec.Received(t.Context(), line))
	}
	check(t, rec.Close(t.Context()))
}

func recordRollout(t *testing.T, s store.Store, r corpus.Recording) {
	rec := steno.New(s, &steno.Options{Emit: true, Offline: true})
	for e, err := range rollout.ReadFile(r.RolloutPath, nil) {
		check(t, err, rec.Append(t.Context(), e))
	}
	check(t, rec.Close(t.Context()))
}

// tally counts a store's envelopes by kind, and its tokens.
func tally(t *testing.T, s store.Store) map[envelope.Kind]int64 {
	all := map[envelope.Kind]int64{}
	for _, thread := range contents(t, s) {
		for _, e := range thread {
			all[e.Kind]++
			all["tokens"] += e.InputTokens + e.OutputTokens
		}
	}
	return all
}

// A laptop that has lost its store records its threads again, from Codex's files.
func TestAMergeGivesWhatOneStoreWouldHave(t *testing.T) {
	for _, name := range []string{"0.147.0/model-switch", "0.147.0/interrupt-command", "0.177.3/subagent"} {
		r := corpus.Get(t, name)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tm, one, again := newTeam(t), newStore(t), newStore(t)
			recordLive(t, one, r)
			check(t, forwardOnce(t, one, tm.client))
			recordRollout(t, one, r)
			recordRollout(t, again, r)
			for _, thread := range contents(t, again) {
				for part := range slices.Chunk(thread, 1) {
					check(t, tm.laptop.Write(t.Context(), part))
					if err := forwardOnce(t, tm.laptop, tm.client); !errors.Is(err, forward.ErrServerAhead) {
						check(t, err)
					}
				}
			}
			check(t, forwardOnce(t, tm.laptop, tm.client))
			if diff := cmp.Diff(tally(t, one), tally(t, tm.server.store)); diff != "" {
				t.Errorf("(-in one store +merged):\n%s", diff)
			}
		})
	}
}
