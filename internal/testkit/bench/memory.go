//go:build unix

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"runtime"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store/sqlite"
)

func memory() (stats runtime.MemStats) {
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return stats
}

// mallocs returns the allocations of all goroutines per call of step, as a fraction.
func mallocs(calls int, step func(i int) error) (float64, error) {
	before := memory().Mallocs
	for i := range calls {
		if err := step(i); err != nil {
			return 0, err
		}
	}
	return float64(memory().Mallocs-before) / float64(calls), nil
}

func (b *bench) allocations(ctx context.Context) error {
	const items, calls = 8, 500_000
	none := target{atMost: 0.01}
	var deltas [items][]byte
	for i := range deltas {
		deltas[i] = fmt.Appendf(nil, `{"method":"item/agentMessage/delta","params":`+
			`{"threadId":"t%d","turnId":"u","itemId":"m%d","delta":"a line\n"},"emittedAtMs":1800000000000}`, i%2, i)
	}
	for _, lane := range []string{"off", "on"} {
		rec := steno.New(steno.JSONLines(io.Discard), &steno.Options{Emit: true, NoEphemeral: lane == "off"})
		n, err := mallocs(calls, func(i int) error { return rec.Received(ctx, deltas[i%items]) })
		if err = errors.Join(err, rec.Close(ctx)); err != nil {
			return err
		}
		b.report("allocations of a delta, lane "+lane, n, "", none, "%d deltas of %d items in turn", calls, items)
	}

	var all []envelope.Envelope
	keep := steno.SinkFunc(func(_ context.Context, batch []envelope.Envelope) error {
		all = append(all, batch...)
		return nil
	})
	session, err := readRecording(corpus + "/0.147.0/long-session.jsonl.gz")
	if err != nil {
		return err
	}
	rec := steno.New(keep, &steno.Options{Emit: true, Offline: true})
	if err := errors.Join(play(ctx, rec, session, 0, 1), rec.Close(ctx)); err != nil {
		return err
	}
	var line []byte
	n, err := mallocs(calls, func(i int) (err error) {
		line, err = all[i%len(all)].AppendJSON(line[:0])
		return err
	})
	b.report("allocations of encoding", n, "", none, "the long session's envelopes")
	return err
}

// play gives rec the notifications of the copies of r that are numbered in [from, to).
func play(ctx context.Context, rec *steno.Recorder, r recording, from, to int) error {
	var text bytes.Buffer
	for n := from; n < to; n++ {
		text.Reset()
		err := r.write(&text, n)
		for line := range bytes.Lines(text.Bytes()) {
			if err == nil && bytes.HasPrefix(line, []byte(`{"method":`)) {
				err = rec.Received(ctx, line)
			}
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return rec.Flush(ctx)
}

// held returns the heap that a recorder holds after each number of copies of r.
func held(ctx context.Context, sink steno.Sink, r recording, counts ...int) (heap []float64, err error) {
	before, played := float64(memory().HeapAlloc), 0
	rec := steno.New(sink, &steno.Options{Emit: true})
	defer func() { err = errors.Join(err, rec.Close(ctx)) }()
	for _, count := range counts {
		if err := play(ctx, rec, r, played, count); err != nil {
			return nil, err
		}
		heap = append(heap, float64(memory().HeapAlloc)-before)
		played = count
	}
	if stats := rec.Stats(); stats.BadLines > 0 || stats.Canonical < 3*int64(played) {
		return nil, fmt.Errorf("%d threads were not recorded in full: %+v", played, stats)
	}
	return heap, nil
}

func (b *bench) threads(ctx context.Context) (err error) {
	const few, many = 1000, 100_000
	hello, err := readRecording(corpus + "/0.147.0/hello.jsonl")
	if err != nil {
		return err
	}
	// A thread of one billed turn, without the items that would only make the run long.
	billed := regexp.MustCompile(`(?m)^\{"method":"(thread/started|turn/started|thread/tokenUsage/updated|turn/completed)".*\n`)
	closed := recording{bytes.Join(billed.FindAll(hello.data, -1), nil), hello.thread}
	closed.data = fmt.Appendf(closed.data, `{"method":"thread/closed","params":{"threadId":%q}}`+"\n", hello.thread)
	open := recording{hello.data[:bytes.LastIndex(hello.data, []byte(`{"method":"item/completed"`))], hello.thread}

	db, err := sqlite.Open(ctx, filepath.Join(b.dir, "threads.db"), nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	const from = "%.1f MB after 100,000, %.1f MB after 1,000"
	heap, err := held(ctx, db, closed, few, many)
	if err != nil {
		return err
	}
	b.report("closed threads, SQLite: heap", heap[1]/heap[0], "×", target{atMost: 1.25}, from, heap[1]/1e6, heap[0]/1e6)
	if heap, err = held(ctx, steno.JSONLines(io.Discard), closed, few, many); err != nil {
		return err
	}
	b.report("a closed thread, JSON lines", (heap[1]-heap[0])/(many-few), " B", target{atMost: 200}, from, heap[1]/1e6, heap[0]/1e6)
	if heap, err = held(ctx, steno.JSONLines(io.Discard), open, few); err != nil {
		return err
	}
	b.report("an open thread", heap[0]/few/(1<<10), " KiB", target{atMost: 32}, "1,000 threads, each in its answer")
	return nil
}
