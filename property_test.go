package steno_test

import (
	"bytes"
	"context"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/internal/testkit/property"
)

func byThread(envelopes []envelope.Envelope) map[string][]envelope.Envelope {
	threads := map[string][]envelope.Envelope{}
	for _, e := range envelopes {
		if e.Kind == envelope.SessionStarted || e.Partial {
			e.Time = time.Time{} // a response and the end of input borrow their neighbour's
		}
		threads[e.ThreadID] = append(threads[e.ThreadID], e)
	}
	return threads
}

// Recordings are shuffled onto one connection, in front of a buffer and a sink of
// any size and speed.
func TestAnyInterleavingAndSpeedGiveTheSameTranscript(t *testing.T) {
	names := []string{
		"0.177.3/subagent", "0.177.3/interrupt-message", "0.177.3/review-raw-events", "0.177.3/fork-stale-usage",
		"0.177.3/command-background", "0.147.0/stream-cut", "0.147.0/reroute", "0.147.0/plan-mode",
	}
	streams, alone := map[string][][]byte{}, map[string][]envelope.Envelope{}
	for _, name := range names {
		recording := corpus.Get(t, name)
		// Server requests are left out: their ids would clash across recordings.
		streams[name] = slices.DeleteFunc(slices.Collect(bytes.Lines(recording.Stream(t))), func(line []byte) bool {
			return bytes.Contains(line, []byte(`"item/tool/requestUserInput"`))
		})
		var sink tape
		recordStream(t, &sink, bytes.Join(streams[name], nil))
		recording.Check(t, sink.envelopes)
		alone[name] = sink.envelopes
	}

	property.Check(t, func(t *rapid.T) {
		chosen := rapid.SliceOfNDistinct(rapid.SampledFrom(names), 1, 3, rapid.ID).Draw(t, "recordings")
		delays := rapid.SliceOfN(rapid.IntRange(0, 300), 1, 5).Draw(t, "the sink's delays in ms")
		options := steno.Options{
			Emit: true, BufferCount: rapid.IntRange(1, 20).Draw(t, "count"), BufferBytes: rapid.IntRange(1, 20000).Draw(t, "bytes"),
		}
		var want []envelope.Envelope
		var rest [][][]byte
		for _, name := range chosen {
			want, rest = append(want, alone[name]...), append(rest, streams[name])
		}
		var sink tape
		rapid.SyncTest(t, func(t *rapid.T) {
			writes := 0
			rec := steno.New(steno.SinkFunc(func(ctx context.Context, batch []envelope.Envelope) error {
				writes++
				time.Sleep(time.Duration(delays[writes%len(delays)]) * time.Millisecond)
				return sink.Write(ctx, batch)
			}), &options)
			for len(rest) > 0 {
				i := rapid.IntRange(0, len(rest)-1).Draw(t, "stream")
				n := min(rapid.IntRange(1, 20).Draw(t, "lines"), len(rest[i]))
				for _, line := range rest[i][:n] {
					_ = rec.Received(t.Context(), line) // Close returns any fault
				}
				if rest[i] = rest[i][n:]; len(rest[i]) == 0 {
					rest = slices.Delete(rest, i, i+1)
				}
				time.Sleep(time.Duration(n) * 7 * time.Millisecond)
			}
			if err := rec.Close(t.Context()); err != nil {
				t.Fatal(err)
			}
		})
		if want, got := byThread(want), byThread(sink.lane(false)); !reflect.DeepEqual(want, got) {
			t.Fatal(cmp.Diff(want, got))
		}
		if faults := corpus.Faults(sink.envelopes); faults != nil {
			t.Fatal(faults)
		}
		checkConvergence(t, sink.envelopes)
	})
}

// checkConvergence holds each snapshot of an answer to be a prefix of what follows.
func checkConvergence(t *rapid.T, envelopes []envelope.Envelope) {
	soFar := map[[3]string]string{}
	for _, e := range envelopes {
		item := [3]string{e.ThreadID, e.TurnID, e.ItemID}
		switch {
		case e.Kind != envelope.AssistantText && e.Kind != envelope.AssistantThinking:
		case !strings.HasPrefix(strings.Join(strings.Fields(e.Text), ""), soFar[item]):
			t.Fatalf("%q does not go on from %q", e.Text, soFar[item])
		case e.Ephemeral:
			soFar[item] = strings.Join(strings.Fields(e.Text), "")
		default:
			delete(soFar, item)
		}
	}
	if len(soFar) > 0 {
		t.Fatalf("never finalised: %q", soFar)
	}
}
