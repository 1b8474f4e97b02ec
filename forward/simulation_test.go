package forward_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/forward"
	"github.com/steno/steno/wirecompat"
)

func TestSimulationEndsExactOrLoud(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range uint64(1000) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { outcomes[simulate(t, seed)]++ })
		})
	}
	t.Log(outcomes)
}

// simulate records up to three threads through random faults. Some of them an
// earlier process began, and in some runs the server has not persisted its part.
func simulate(t *testing.T, seed uint64) (outcome string) {
	r := rand.New(rand.NewPCG(seed, 0))
	server := &wirecompat.Server{PersistLag: r.IntN(3)}
	ids, want := []string{"a", "b", "c"}[:1+r.IntN(3)], map[string][]string{}
	unsafe := map[string]bool{}
	for _, id := range ids {
		want[id] = []string{"session_started"}
		if r.IntN(3) == 0 {
			want[id] = append(want[id], "earlier", "earlier")[:1+r.IntN(3)]
			safe := r.IntN(4) > 0
			seedThread(t, server, id, len(want[id]), safe)
			unsafe[id] = !safe && server.PersistLag > 0
		}
	}
	rejects := r.IntN(20) == 0
	for range 30 {
		faults := []wirecompat.Fault{wirecompat.LostAck, wirecompat.LostBatch, wirecompat.Restart, 0, 0, 0, 0}
		if rejects {
			faults = append(faults, wirecompat.Reject)
		}
		server.Inject(faults[r.IntN(len(faults))])
	}

	opts := &forward.Options{BatchCount: 1 + r.IntN(5), BatchBytes: 1500 + r.IntN(3000), WindowCount: 1 + r.IntN(20), Concurrency: 1 + r.IntN(2)}
	var mu sync.Mutex
	inFlight, latency := map[string]bool{}, rand.New(rand.NewPCG(seed, 1))
	sink := forward.New(forward.TransportFunc(func(ctx context.Context, id string, batch []byte) ([]byte, error) {
		mu.Lock()
		if inFlight[id] || len(inFlight) >= opts.Concurrency || len(batch) > opts.BatchBytes || len(decode(t, batch)) > opts.BatchCount {
			t.Errorf("a batch of %d bytes for %s, beside %v, breaks a bound of %+v", len(batch), id, inFlight, opts)
		}
		inFlight[id] = true
		delay := time.Duration(latency.Int64N(int64(2500 * time.Millisecond)))
		mu.Unlock()
		time.Sleep(delay)
		mu.Lock()
		defer mu.Unlock()
		delete(inFlight, id)
		return server.Send(ctx, id, batch)
	}), opts)
	defer sink.Close()

	rec := steno.New(sink, &steno.Options{Emit: true, StallTimeout: -1})
	var err error
	for i := range 5 + r.IntN(10) {
		id, text := ids[i%len(ids)], fmt.Sprint("fact ", i)
		e := envelope.Envelope{Kind: envelope.AssistantText, ThreadID: id, ItemID: text, Key: text, Text: text, Ephemeral: r.IntN(3) == 0}
		if i < len(ids) || !e.Ephemeral {
			e.Ephemeral, want[id] = false, append(want[id], text)
		}
		err = cmp.Or(err, rec.Append(t.Context(), e))
		time.Sleep(time.Duration(r.Int64N(int64(3 * time.Second))))
	}
	err = cmp.Or(rec.Close(t.Context()), err)
	switch stopped, typed := errors.AsType[*forward.ThreadError](err); {
	case err == nil:
		outcome = "exact"
	case typed && rejects && errors.Is(err, forward.ErrRejected):
		outcome = "rejected"
	case typed && unsafe[stopped.ThreadID] && errors.Is(err, forward.ErrCursorLost):
		outcome = "cursor lost"
	default:
		t.Fatal(err)
	}
	for _, id := range ids {
		got := texts(server.Transcript(id))
		if unsafe[id] && !slices.Contains(got, "earlier") {
			// The server forgot the earlier process's part before it told this one of it.
			want[id] = slices.DeleteFunc(want[id], func(text string) bool { return text == "earlier" })
		}
		if err != nil {
			want[id] = want[id][:min(len(got), len(want[id]))]
		}
		if !slices.Equal(got, want[id]) {
			t.Errorf("thread %s is %q, want %q", id, got, want[id])
		}
		if live := texts(server.Relayed(id)); len(slices.Compact(slices.Sorted(slices.Values(live)))) != len(live) {
			t.Errorf("thread %s had an ephemeral twice: %q", id, live)
		}
	}
	return outcome
}
