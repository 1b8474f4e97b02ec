package transcript_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/transcript"
)

// shuffled interleaves lanes at random, each in its own order.
func shuffled(r *rand.Rand, lanes ...[]step) (steps []step) {
	for {
		if lanes = slices.DeleteFunc(lanes, func(lane []step) bool { return len(lane) == 0 }); len(lanes) == 0 {
			return steps
		}
		i := r.IntN(len(lanes))
		steps, lanes[i] = append(steps, lanes[i][0]), lanes[i][1:]
	}
}

// session returns turns whose items overlap, reuse ids, are abandoned or outlive them.
func session(r *rand.Rand) (steps []step) {
	var late []step
	for n := range 1 + r.IntN(4) {
		turn := fmt.Sprint("t", n)
		lanes := [][]step{late, {bill(turn, fmt.Sprint("m", r.IntN(2)), r.Int64N(100))}}
		late = nil
		for i := range r.IntN(5) {
			id := fmt.Sprint("i", i)
			text := []step{say(turn, id, "a").live(), say(turn, id, "ab").live(), say(turn, id, fmt.Sprint(r.Int()))}
			tool := []step{call(turn, id, "shell"), result(turn, id, "o").live(), result(turn, id, "ou").live(), result(turn, id, "out")}
			switch r.IntN(6) {
			case 0:
				lanes = append(lanes, text[:2])
			case 1:
				lanes = append(lanes, slices.Concat(text, text[:1+r.IntN(3)]))
			case 2:
				cut := 1 + r.IntN(len(tool))
				lanes, late = append(lanes, tool[:cut]), append(late, tool[cut:]...)
			case 3:
				patch := []step{call(turn, id, "apply_patch").live(), result(turn, id, "o").live(), call(turn, id, "apply_patch"), result(turn, id, "done")}
				lanes = append(lanes, patch[:1+r.IntN(len(patch))])
			case 4:
				for i := range text {
					text[i].Kind = envelope.Plan
				}
				lanes = append(lanes, text)
			default:
				text[2] = text[2].recovered().at(r.Int64N(10))
				lanes = append(lanes, text)
			}
		}
		steps = append(steps, shuffled(r, shuffled(r, lanes...), []step{start(turn)})...)
		steps = append(steps, end(turn, []envelope.EndReason{envelope.Completed, envelope.Lost}[r.IntN(2)]))
		if r.IntN(5) == 0 {
			steps = append(steps, revert(turn))
		}
	}
	return append(steps, late...)
}

// view returns all that a reader can learn of thread.
func view(thread *transcript.Thread) []any {
	v := []any{thread, thread.Plan(), thread.Verdict(), thread.Reverted()}
	for _, turn := range thread.Turns() {
		v = append(v, turn, turn.Items())
	}
	return v
}

var exported = cmpopts.IgnoreUnexported(transcript.Thread{}, transcript.Turn{}, transcript.Item{})

func TestEphemeralsConvergeOnTheCanonicalFold(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		envs := script(session(r)...)
		kept := r.Float64() * 2
		some := slices.DeleteFunc(slices.Clone(envs), func(e envelope.Envelope) bool { return e.Ephemeral && r.Float64() > kept })
		none := slices.DeleteFunc(envs, func(e envelope.Envelope) bool { return e.Ephemeral })
		if diff := cmp.Diff(view(fold(none)), view(fold(some)), exported); diff != "" {
			t.Fatalf("seed %d (-canonical +both lanes):\n%s", seed, diff)
		}
	}
}

func TestLosingOrRepeatingAnEnvelopeIsFound(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		envs := slices.DeleteFunc(script(session(r)...), func(e envelope.Envelope) bool { return e.Ephemeral })
		i := r.IntN(len(envs) - 1)
		repeated := fold(slices.Insert(slices.Clone(envs), i+1+r.IntN(len(envs)-i), envs[i]))
		if whole := fold(envs); sketch(repeated) != sketch(whole) || !cmp.Equal(repeated.Bill, whole.Bill) {
			t.Fatalf("seed %d: repeating seq %d changes the fold", seed, i)
		}
		for _, thread := range []*transcript.Thread{repeated, fold(slices.Delete(envs, i, i+1))} {
			if !slices.ContainsFunc(thread.Verdict(), func(f transcript.Finding) bool { return f.Code == transcript.Numbering }) {
				t.Fatalf("seed %d: nothing is found at seq %d", seed, i)
			}
		}
	}
}
