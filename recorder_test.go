package steno_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/usage"
)

// tape is a sink that keeps what it is given.
type tape struct {
	mu        sync.Mutex
	envelopes []envelope.Envelope
}

func (s *tape) Write(_ context.Context, batch []envelope.Envelope) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.envelopes = append(s.envelopes, batch...)
	return nil
}

func (s *tape) lane(ephemeral bool) []envelope.Envelope {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.envelopes), func(e envelope.Envelope) bool { return e.Ephemeral != ephemeral })
}

// gated is a sink that waits for open to be closed.
func gated(open chan struct{}, sink steno.Sink) steno.Sink {
	return steno.SinkFunc(func(ctx context.Context, batch []envelope.Envelope) error {
		select {
		case <-open:
			return sink.Write(ctx, batch)
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

func deltaLine(text string) []byte {
	return []byte(`{"method":"item/agentMessage/delta","params":{"threadId":"th","turnId":"t1","itemId":"a","delta":"` + text + `"}}`)
}

func titleLine(n int) []byte {
	return fmt.Appendf(nil, `{"method":"thread/name/updated","params":{"threadId":"th","threadName":"%d"}}`, n)
}

func noError(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func undelivered(t *testing.T, err, cause error, count int) {
	t.Helper()
	if u, ok := errors.AsType[*steno.UndeliveredError](err); !ok || !errors.Is(err, cause) || u.Count != count {
		t.Errorf("got %v, want %d undelivered because %v", err, count, cause)
	}
}

func TestTheGateIsClosedByDefault(t *testing.T) {
	for _, opts := range []*steno.Options{nil, {BufferCount: 1}} {
		var sink tape
		before, ctx := runtime.NumGoroutine(), t.Context()
		rec := steno.New(&sink, opts)
		noError(t, rec.Received(ctx, titleLine(1)), rec.Sent(ctx, []byte("x")), rec.Append(ctx, envelope.Envelope{}), rec.Flush(ctx))
		if runtime.NumGoroutine() > before || !slices.Contains(rec.OptOut(), "item/agentMessage/delta") {
			t.Errorf("%d goroutines after %d; opts out of %v", runtime.NumGoroutine(), before, rec.OptOut())
		}
		noError(t, rec.Close(ctx), rec.Err())
		if diff := cmp.Diff(steno.Stats{}, rec.Stats()); diff != "" || sink.envelopes != nil {
			t.Error(diff, sink.envelopes)
		}
	}
}

func TestEphemeralsArePacedAndEndWithTheLastState(t *testing.T) {
	for size, want := range map[int]int{1: 21, 40 << 10: 3} {
		synctest.Test(t, func(t *testing.T) {
			var sink tape
			rec := steno.New(&sink, &steno.Options{Emit: true})
			text := strings.Repeat("x", size)
			noError(t, rec.Received(t.Context(), deltaLine(text)))
			for range 990 {
				time.Sleep(time.Millisecond)
				noError(t, rec.Received(t.Context(), deltaLine("y")))
			}
			time.Sleep(time.Minute)
			got := sink.lane(true)
			if len(got) != want || got[len(got)-1].Text != text+strings.Repeat("y", 990) || rec.OptOut() != nil {
				t.Errorf("an item of %d bytes had %d snapshots, want %d and the last one whole", size, len(got), want)
			}
			noError(t, rec.Close(t.Context()))
		})
	}
}

func TestADroppedLastStateIsSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sink tape
		open := make(chan struct{})
		rec := steno.New(gated(open, &sink), &steno.Options{Emit: true, BufferCount: 2})
		noError(t, rec.Received(t.Context(), deltaLine("quiet")))
		close(open)
		time.Sleep(time.Second)
		if got := sink.lane(true); rec.Stats().Dropped != 1 || len(got) != 1 || got[0].Text != "quiet" {
			t.Errorf("got %v with %+v", got, rec.Stats())
		}
		noError(t, rec.Close(t.Context()))
	})
}

func TestAHungSinkIsOneLoudFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rec, ctx := steno.New(gated(nil, nil), &steno.Options{Emit: true, BufferCount: 2}), t.Context()
		noError(t, rec.Received(ctx, titleLine(1)))
		blocked := make(chan error)
		go func() { blocked <- rec.Received(ctx, titleLine(2)) }()
		synctest.Wait()
		start := time.Now()
		if err := rec.Sent(ctx, []byte(`{"id":1,"method":"turn/interrupt"}`)); err != nil || time.Since(start) > 0 {
			t.Errorf("Sent waited %v: %v", time.Since(start), err)
		}
		<-rec.Failed()
		for _, err := range []error{<-blocked, rec.Err(), rec.Received(ctx, titleLine(3)), rec.Flush(ctx)} {
			if !errors.Is(err, steno.ErrStalled) {
				t.Errorf("got %v", err)
			}
		}
		undelivered(t, rec.Close(ctx), steno.ErrStalled, 3)
	})
}

func TestASinkErrorIsTheFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sink := steno.SinkFunc(func(context.Context, []envelope.Envelope) error { return io.ErrShortWrite })
		rec := steno.New(sink, &steno.Options{Emit: true})
		_ = rec.Received(t.Context(), titleLine(1)) // the fault may come before or after it returns
		<-rec.Failed()
		undelivered(t, rec.Close(t.Context()), io.ErrShortWrite, 2)
	})
}

func TestCancellingCloseIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rec := steno.New(gated(nil, nil), &steno.Options{Emit: true})
		noError(t, rec.Received(t.Context(), titleLine(1)))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		undelivered(t, rec.Close(ctx), context.DeadlineExceeded, 2)
		select {
		case <-rec.Failed():
			t.Errorf("a fault: %v", rec.Err())
		case <-time.After(time.Hour):
		}
		if err := rec.Received(t.Context(), titleLine(2)); !errors.Is(err, steno.ErrClosed) {
			t.Errorf("Received after Close = %v", err)
		}
	})
}

func TestALineIsKeptWhenItsCallerGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sink tape
		open := make(chan struct{})
		rec := steno.New(gated(open, &sink), &steno.Options{Emit: true, BufferCount: 1})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := rec.Received(ctx, titleLine(1)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Received = %v", err)
		}
		close(open)
		synctest.Wait()
		if got := sink.lane(false); len(got) != 2 || got[1].Text != "1" {
			t.Errorf("got %v", got)
		}
		noError(t, rec.Close(t.Context()))
	})
}

func TestCallersThatNeverWaitAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rec := steno.New(gated(nil, nil), &steno.Options{Emit: true, BufferBytes: 10_000})
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		for i := range 100 {
			_ = rec.Received(ctx, titleLine(i)) // Close returns the fault
		}
		if err := rec.Close(t.Context()); !errors.Is(err, steno.ErrStalled) || rec.Stats().Queued > 40 {
			t.Errorf("Close = %v with %+v", err, rec.Stats())
		}
	})
}

func TestAppendIsRedactedDeduplicatedAndNumbered(t *testing.T) {
	var sink tape
	rec := steno.New(&sink, &steno.Options{Emit: true, Redact: func(e *envelope.Envelope) {
		e.Text, e.Key, e.ThreadID = strings.ReplaceAll(e.Text, "hunter2", "***"), "", ""
	}})
	note := envelope.Envelope{Kind: envelope.SystemNote, ThreadID: "th", Text: "hunter2", Seq: 9}
	partial := envelope.Envelope{Kind: envelope.AssistantText, ThreadID: "th", Key: "k", Text: "par", Partial: true}
	whole := envelope.Envelope{Kind: envelope.AssistantText, ThreadID: "th", Key: "k", Text: "whole"}
	noError(t, rec.Append(t.Context(), note, note, partial, partial, whole, whole, partial))
	for _, unfit := range []envelope.Envelope{
		{Kind: envelope.Plan}, {Kind: envelope.Plan, ThreadID: "th", Ephemeral: true},
		{Kind: envelope.ToolCall, ThreadID: "th", ToolInputJSON: "[]"}, {Kind: envelope.Plan, ThreadID: "th", Details: []byte("{")},
	} {
		if rec.Append(t.Context(), note, unfit) == nil {
			t.Errorf("took %+v", unfit)
		}
	}
	noError(t, rec.Close(t.Context()))
	var got []string
	for _, e := range sink.envelopes {
		got = append(got, fmt.Sprint(e.ThreadID, " ", e.Seq, " ", e.Text, " ", e.Recovered))
	}
	want := []string{"th 0  false", "th 1 *** false", "th 2 *** false", "th 3 par false", "th 4 whole true"}
	if diff := cmp.Diff(want, got) + cmp.Diff(steno.Stats{Canonical: 5, Duplicates: 3}, rec.Stats()); diff != "" {
		t.Error(diff)
	}
}

func TestRedactCannotChangeIdentityOrBill(t *testing.T) {
	var sink tape
	rec := steno.New(&sink, &steno.Options{Emit: true, Redact: func(e *envelope.Envelope) { *e = envelope.Envelope{} }})
	want := []envelope.Envelope{
		{Kind: envelope.SessionStarted, ThreadID: "th", Key: "session", ParentThreadID: "parent"},
		{Seq: 1, Kind: envelope.UserMessage, ThreadID: "th", TurnID: "t", Key: "line", ClientID: "c", Truncated: true},
		{Seq: 2, Kind: envelope.TokenUsage, ThreadID: "th", TurnID: "t", Key: "bill", Model: "m"},
	}
	want[2].SetTokens(usage.Tokens{Input: 5, Cached: 4, CacheWrite: 1, Output: 3, Reasoning: 2})
	given := slices.Clone(want)
	given[1].Text = "hunter2"
	noError(t, rec.Append(t.Context(), given...))
	noError(t, rec.Close(t.Context()))
	if diff := cmp.Diff(want, sink.envelopes); diff != "" {
		t.Error(diff)
	}
}

func TestNumberingOutlastsForgetting(t *testing.T) {
	var sink tape
	rec := steno.New(&sink, &steno.Options{Emit: true})
	const threads = 3000
	for i := range 2 * threads {
		noError(t, rec.Append(t.Context(), envelope.Envelope{Kind: envelope.SystemNote, ThreadID: fmt.Sprint(i % threads)}))
	}
	noError(t, rec.Close(t.Context()))
	next := map[string]int64{}
	for _, e := range sink.envelopes {
		if e.Seq != next[e.ThreadID] || (e.Seq == 0) != (e.Kind == envelope.SessionStarted) {
			t.Fatalf("thread %s has %s at seq %d, want seq %d", e.ThreadID, e.Kind, e.Seq, next[e.ThreadID])
		}
		next[e.ThreadID]++
	}
}

// One long answer must cost in proportion to its length, in time and in bytes.
func BenchmarkLongAnswer(b *testing.B) {
	for _, deltas := range []int{5_000, 50_000} {
		var lines [][]byte
		for i := range deltas {
			line := deltaLine("word ")
			lines = append(lines, fmt.Appendf(line[:len(line)-1], `,"emittedAtMs":%d}`, 1_800_000_000_000+int64(i)*10))
		}
		b.Run(fmt.Sprint(deltas), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				rec := steno.New(steno.JSONLines(io.Discard), &steno.Options{Emit: true, Offline: true})
				for _, line := range lines {
					if err := rec.Received(b.Context(), line); err != nil {
						b.Fatal(err)
					}
				}
				noError(b, rec.Close(b.Context()))
			}
		})
	}
}
