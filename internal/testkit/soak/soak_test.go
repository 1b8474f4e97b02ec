package soak

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/store"
	"github.com/steno/steno/usage"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	threadsAtOnce = 3
	leastRounds   = 3
	// What may be added between the first third of the rounds and the last.
	heapSlack      = 1 << 20
	goroutineSlack = 5
)

func TestSoak(t *testing.T) {
	duration, err := time.ParseDuration(cmp.Or(os.Getenv("STENO_SOAK"), "3s"))
	if err != nil {
		t.Fatal("STENO_SOAK: ", err)
	}
	steno := testenv.Steno(t)
	ctx, cancel := context.WithTimeout(t.Context(), duration+3*time.Minute)
	defer cancel()
	d := startDaemon(ctx, t)

	var heap, goroutines []int
	for end := time.Now().Add(duration); !t.Failed() && (len(heap) < leastRounds || time.Now().Before(end)); {
		var wg sync.WaitGroup
		for range threadsAtOnce {
			wg.Go(func() {
				if err := d.converse(ctx); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		heap, goroutines = append(heap, liveHeap()), append(goroutines, runtime.NumGoroutine())
	}
	must(t, d.codex.Close(ctx))
	must(t, d.recorder.Close(ctx))
	if t.Failed() {
		return
	}
	wantFlat(t, "bytes of heap", heap, heapSlack)
	wantFlat(t, "goroutines", goroutines, goroutineSlack)

	var stored usage.Tokens
	var threads, envelopes int64
	for thread, err := range d.store.List(ctx, store.Query{}) {
		must(t, err)
		stored, threads, envelopes = stored.Add(thread.Tokens), threads+1, envelopes+thread.NextSeq
	}
	if billed := d.model.total(); stored != billed || threads != int64(len(heap)*threadsAtOnce) {
		t.Errorf("the store has %d threads and %+v after %d rounds, and the model billed %+v", threads, stored, len(heap), billed)
	}
	if out, err := exec.CommandContext(ctx, steno, "verify", "--store", d.path).CombinedOutput(); err != nil {
		t.Errorf("steno verify: %v\n%s", err, out)
	}
	t.Logf("%d threads, %d turns, %d envelopes, %d viewers, %+v", threads, threads*turnsInThread, envelopes, d.viewers.Load(), stored)
}

func liveHeap() int {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC() // pools are emptied by the second
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc)
}

// wantFlat compares the least samples, since work under way only ever adds.
func wantFlat(t *testing.T, what string, samples []int, slack int) {
	t.Helper()
	third := len(samples) / 3
	early, late := slices.Min(samples[:third]), slices.Min(samples[len(samples)-third:])
	t.Logf("%s: %d early, %d late, %d at most", what, early, late, slices.Max(samples))
	if late > early+slack {
		t.Errorf("%s grew from %d to %d", what, early, late)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
