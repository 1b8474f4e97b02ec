package buffer_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/steno/steno/buffer"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/property"
)

func Example() {
	ctx := context.Background()
	b := buffer.New(nil)
	_ = b.Put(ctx, envelope.Envelope{Text: "a fact"})
	_ = b.Put(ctx, envelope.Envelope{Text: "Hel", ItemID: "msg", Ephemeral: true})
	_ = b.Put(ctx, envelope.Envelope{Text: "Hello", ItemID: "msg", Ephemeral: true})
	b.Close()
	for {
		batch, err := b.Take(ctx, nil, 100)
		if err != nil {
			break
		}
		for _, e := range batch {
			fmt.Println(e.Text)
		}
		b.Done()
	}
	// Output:
	// a fact
	// Hello
}

func fact(text string) envelope.Envelope { return envelope.Envelope{Text: text} }

func live(item, text string) envelope.Envelope {
	return envelope.Envelope{ItemID: item, Text: text, Ephemeral: true}
}

func put(t *testing.T, b *buffer.Buffer, envelopes ...envelope.Envelope) {
	t.Helper()
	for _, e := range envelopes {
		if err := b.Put(t.Context(), e); err != nil {
			t.Fatal(err)
		}
	}
}

func take(t *testing.T, b *buffer.Buffer, limit int) (texts []string) {
	t.Helper()
	batch, err := b.Take(t.Context(), nil, limit)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range batch {
		texts = append(texts, e.Text)
	}
	return texts
}

func background(f func() error) chan error {
	result := make(chan error, 1)
	go func() { result <- f() }()
	synctest.Wait()
	return result
}

func TestEphemerals(t *testing.T) {
	for name, tc := range map[string]struct {
		in      []envelope.Envelope
		want    []string
		dropped int64
	}{
		"replace their item's":  {[]envelope.Envelope{live("a", "1"), fact("f"), live("b", "2"), live("a", "3")}, []string{"f", "2", "3"}, 0},
		"drop when full":        {[]envelope.Envelope{fact("f"), fact("g"), fact("h"), live("a", "1")}, []string{"f", "g", "h"}, 1},
		"give way to a fact":    {[]envelope.Envelope{live("a", "1"), live("b", "2"), fact("f"), fact("g")}, []string{"2", "f", "g"}, 1},
		"end with their item's": {[]envelope.Envelope{live("a", "1"), {ItemID: "a", Text: "final"}}, []string{"final"}, 0},
	} {
		b := buffer.New(&buffer.Options{Count: 3, StallTimeout: -1})
		put(t, b, tc.in...)
		if diff := cmp.Diff(tc.want, take(t, b, 9)); diff != "" || b.Stats().Dropped != tc.dropped {
			t.Errorf("%s: %+v %s", name, b.Stats(), diff)
		}
	}
}

func TestALargeEnvelopePassesAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := buffer.New(&buffer.Options{Bytes: 2000})
		large := strings.Repeat("x", 5000)
		put(t, b, fact("before"))
		background(func() error { return b.Put(t.Context(), fact(large)) })
		background(func() error { return b.Put(t.Context(), fact("after")) })
		for _, want := range []string{"before", large, "after"} {
			if got := take(t, b, 9); len(got) != 1 || got[0] != want {
				t.Fatalf("got %.9q, want %.9q alone", got, want)
			}
			b.Done()
		}
	})
}

func TestStallReachesEveryone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, start := buffer.New(&buffer.Options{Count: 1}), time.Now()
		put(t, b, fact("taken"))
		take(t, b, 1)
		blocked := background(func() error { return b.Put(t.Context(), fact("blocked")) })
		draining := background(func() error { return b.Drain(t.Context()) })
		<-b.Failed()
		if waited := time.Since(start); waited != 30*time.Second {
			t.Errorf("stalled after %v", waited)
		}
		b.Fail(io.ErrClosedPipe)
		_, takeErr := b.Take(t.Context(), nil, 1)
		for i, err := range []error{<-blocked, <-draining, takeErr, b.Err(), b.Put(t.Context(), live("a", ""))} {
			if !errors.Is(err, buffer.ErrStalled) {
				t.Errorf("error %d is %v", i, err)
			}
		}
	})
}

func TestWatchdog(t *testing.T) {
	for name, tc := range map[string]struct {
		e       envelope.Envelope
		consume bool
		stalls  bool
	}{
		"a buffer that is not full":  {fact("f"), false, true},
		"a slow, steady consumer":    {fact("f"), true, false},
		"ephemerals that no one has": {live("a", "1"), false, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			b := buffer.New(nil)
			time.Sleep(time.Hour) // idleness does not count
			put(t, b, tc.e, tc.e, tc.e)
			for range 3 {
				if time.Sleep(29 * time.Second); tc.consume {
					take(t, b, 1)
					b.Done()
				}
			}
			if time.Sleep(time.Hour); errors.Is(b.Err(), buffer.ErrStalled) != tc.stalls {
				t.Errorf("%s: the fault is %v", name, b.Err())
			}
		})
	}
}

func TestCancellingAPutIsNoFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := buffer.New(&buffer.Options{Count: 1})
		put(t, b, fact("kept"))
		ctx, cancel := context.WithCancel(t.Context())
		blocked := background(func() error { return b.Put(ctx, fact("withdrawn")) })
		cancel()
		if err := <-blocked; !errors.Is(err, context.Canceled) {
			t.Errorf("Put = %v", err)
		}
		b.Close()
		take(t, b, 9)
		b.Done()
		if rest, err := b.Take(t.Context(), nil, 9); !errors.Is(err, io.EOF) || !errors.Is(b.Put(ctx, fact("")), buffer.ErrClosed) {
			t.Errorf("after Close: %v, %v", rest, err)
		}
	})
}

func TestFactsSurviveAnyInterleavingWithinTheBounds(t *testing.T) {
	property.Check(t, func(rt *rapid.T) {
		opts := buffer.Options{Count: rapid.IntRange(1, 40).Draw(rt, "count"), Bytes: rapid.IntRange(1, 30000).Draw(rt, "bytes")}
		limit := rapid.IntRange(1, 9).Draw(rt, "limit")
		var in []envelope.Envelope
		var want, got []int64
		for i, n := range rapid.SliceOfN(rapid.IntRange(0, 2000), 0, 150).Draw(rt, "sizes") {
			e := envelope.Envelope{Seq: int64(i), Text: strings.Repeat("x", n), ItemID: fmt.Sprint(n % 5), Ephemeral: n%2 == 0}
			if in = append(in, e); !e.Ephemeral {
				want = append(want, e.Seq)
			}
		}
		b := buffer.New(&opts)
		go func() {
			defer b.Close()
			for _, e := range in {
				_ = b.Put(t.Context(), e) // a loss shows in what is taken
			}
		}()
		last := int64(-1)
		for batch, err := b.Take(t.Context(), nil, limit); err == nil; batch, err = b.Take(t.Context(), nil, limit) {
			s := b.Stats()
			if held := s.Canonical + s.Ephemeral; held > opts.Count || held > 1 && s.Bytes > opts.Bytes || len(batch) > limit {
				rt.Fatalf("out of bounds: %+v", s)
			}
			for _, e := range batch {
				if e.Seq <= last {
					rt.Fatalf("%d follows %d", e.Seq, last)
				}
				if last = e.Seq; !e.Ephemeral {
					got = append(got, e.Seq)
				}
			}
			b.Done()
		}
		if diff := cmp.Diff(want, got); diff != "" {
			rt.Fatal(diff)
		}
	})
}
