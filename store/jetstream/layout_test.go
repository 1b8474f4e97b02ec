package jetstream_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/store"
)

// longThread writes n runs of "a", between those of another thread.
func longThread(t *testing.T, s store.Store, n int64) (all []envelope.Envelope) {
	t.Helper()
	for i := range n {
		run := append(say("a", 2*i, 0), say("a", 2*i+1, 0)...)
		all = append(all, run...)
		must(t, s.Write(t.Context(), append(run, say("other", i, 0)...)))
	}
	return all
}

func TestReadsFromAnySeqWithoutScanningOrLeaking(t *testing.T) {
	t.Parallel()
	url := testenv.NATS(t).URL
	s, js := open(t, url), admin(t, url)
	must(t, s.Write(t.Context(), say("a", 0, 1)))
	must(t, s.Delete(t.Context(), "a"))
	all := longThread(t, s, 200)
	for from := 0; from <= len(all); from += 21 {
		wantHistory(t, s, "a", int64(from), all[from:])
	}
	for _, err := range s.History(t.Context(), "a", 0) {
		must(t, err)
		if n := stream(t, js).CachedInfo().State.Consumers; n != 1 {
			t.Errorf("a long read has %d consumers, want 1", n)
		}
		break
	}
	for _, err := range s.List(t.Context(), store.Query{}) {
		must(t, err)
	}
	if n := stream(t, js).CachedInfo().State.Consumers; n != 0 {
		t.Errorf("%d consumers are left", n)
	}

	for from, most := range map[int]int64{398: 1, 390: 5, 360: 40} {
		var link tap
		reader := open(t, url, nats.SetCustomDialer(&link))
		before := link.messages.Load()
		wantHistory(t, reader, "a", int64(from), all[from:])
		if got := link.messages.Load() - before; got > most {
			t.Errorf("reading from %d took %d messages, want at most %d", from, got, most)
		}
	}
}

func TestRemovedMessageIsReportedAsDamage(t *testing.T) {
	t.Parallel()
	url := testenv.NATS(t).URL
	s, js := open(t, url), admin(t, url)
	var at []uint64
	for seq := range int64(20) {
		must(t, s.Write(t.Context(), say("a", seq, 0)))
		at = append(at, stream(t, js).CachedInfo().State.LastSeq)
	}
	for _, seq := range []int{17, 5, 0} {
		must(t, stream(t, js).DeleteMsg(t.Context(), at[seq]))
		got, err := history(t, s, "a", 0)
		wantError(t, err, "damaged")
		if len(got) != seq {
			t.Errorf("got %d envelopes before the hole at %d", len(got), seq)
		}
	}
}

func TestDeleteDuringAReadEndsItLoudly(t *testing.T) {
	t.Parallel()
	s := open(t, testenv.NATS(t).URL)
	longThread(t, s, 100)
	var last error
	for e, err := range s.History(t.Context(), "a", 0) {
		if last = err; err == nil && e.Seq == 0 {
			must(t, s.Delete(t.Context(), "a"))
		}
	}
	if !errors.Is(last, store.ErrNotFound) {
		t.Errorf("got %v, want ErrNotFound", last)
	}
}

func TestPartsLeaveNoOrphans(t *testing.T) {
	t.Parallel()
	url := testenv.NATS(t, "max_payload: 4096").URL
	s, js := open(t, url), admin(t, url)
	wantParted := func(want int) (subject string) {
		t.Helper()
		info, err := stream(t, js).Info(t.Context(), natsjs.WithSubjectFilter("steno.STENO.parts.>"))
		must(t, err)
		if len(info.State.Subjects) != want {
			t.Fatalf("got parts %v, want those of %d envelopes", info.State.Subjects, want)
		}
		for subject = range info.State.Subjects {
			break
		}
		return subject
	}
	all := say("a", 0, 20_000)
	must(t, s.Write(t.Context(), all))
	must(t, open(t, url).Write(t.Context(), all))
	if err := open(t, url).Write(t.Context(), say("a", 0, 20_001)); !errors.Is(err, steno.ErrConflict) {
		t.Fatalf("got %v, want a conflict", err)
	}
	// This is what a writer leaves when it is killed before its commit.
	subject := wantParted(1)
	_, err := js.Publish(t.Context(), subject[:strings.LastIndex(subject, ".")]+".killed", []byte("half"))
	must(t, err)
	wantHistory(t, s, "a", 0, all)

	// Sizes around the limit, in one batch.
	for size := 0; size < 4200; size += 100 {
		all = append(all, say("a", int64(len(all)), size)...)
	}
	must(t, open(t, url).Write(t.Context(), all))
	wantHistory(t, s, "a", 0, all)
	if _, err := stream(t, js).GetLastMsgForSubject(t.Context(), "steno.STENO.parts.*.*.killed"); !errors.Is(err, natsjs.ErrMsgNotFound) {
		t.Errorf("the orphan is still there: %v", err)
	}

	must(t, s.Delete(t.Context(), "a"))
	wantParted(0)
	if n := stream(t, js).CachedInfo().State.Msgs; n != 1 {
		t.Errorf("%d messages are left, want the tombstone alone", n)
	}
}

func TestListHasEveryThreadWhileTheyGrow(t *testing.T) {
	t.Parallel()
	const threads = 20
	url := testenv.NATS(t).URL
	s, reader := open(t, url), open(t, url)
	grow := func(seq int64) error {
		var batch []envelope.Envelope
		for i := range threads {
			batch = append(batch, say(fmt.Sprint(i), seq, 0)...)
		}
		return s.Write(t.Context(), batch)
	}
	must(t, grow(0))
	var stop atomic.Bool
	done := make(chan error, 1)
	go func() {
		var err error
		for seq := int64(1); err == nil && !stop.Load(); seq++ {
			err = grow(seq)
		}
		done <- err
	}()
	for range 30 {
		if got := len(list(t, reader)); got != threads {
			t.Errorf("listed %d threads, want %d", got, threads)
		}
	}
	stop.Store(true)
	must(t, <-done)
}
