package forward_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/forward"
	"github.com/steno/steno/wirecompat"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// facts returns the seqs of a thread from first up to end.
func facts(id string, first, end int) (batch []envelope.Envelope) {
	for seq := first; seq < end; seq++ {
		e := envelope.Envelope{ThreadID: id, Seq: int64(seq), Kind: envelope.AssistantText, Text: "earlier"}
		if seq == 0 {
			e.Kind, e.Text = envelope.SessionStarted, ""
		}
		batch = append(batch, e)
	}
	return batch
}

// seedThread leaves n envelopes on the server, as an earlier process would.
func seedThread(t *testing.T, server *wirecompat.Server, id string, n int, persist bool) {
	batch, err := json.Marshal(facts(id, 0, n))
	must(t, err)
	for again := true; again; again = persist && len(server.Transcript(id)) < n {
		_, err = server.Send(t.Context(), id, batch)
		must(t, err)
	}
}

func decode(t *testing.T, data []byte) (batch []envelope.Envelope) {
	if err := json.Unmarshal(data, &batch); err != nil {
		t.Error(err)
	}
	return batch
}

func texts(records []wirecompat.Record) (all []string) {
	for _, r := range records {
		if r.Text == nil {
			r.Text = &r.Kind
		}
		all = append(all, *r.Text)
	}
	return all
}

func wantUndelivered(t *testing.T, err error, count int, cause error) {
	t.Helper()
	if u, ok := errors.AsType[*steno.UndeliveredError](err); !ok || u.Count != count || !errors.Is(err, cause) {
		t.Errorf("got %v, want %d undelivered for %v", err, count, cause)
	}
}

func TestTerminalAckStopsOneThreadLoudly(t *testing.T) {
	for ack, want := range map[string]struct {
		err   error
		sends int
	}{
		`{"accepted_seq":3,"persisted_seq":3,"expected_next_seq":2,"rejected":true}`: {forward.ErrRejected, 1},
		`{"accepted_seq":1,"persisted_seq":1,"expected_next_seq":2}`:                 {forward.ErrNoProgress, 5},
		`{"accepted_seq":2,"persisted_seq":1}`:                                       {forward.ErrNotAccepted, 1},
		`{"accepted_seq":0,"persisted_seq":0,"expected_next_seq":1}`:                 {forward.ErrCursorLost, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			server, sends := &wirecompat.Server{PersistLag: 2}, 0
			seedThread(t, server, "bad", 2, true)
			sink := forward.New(forward.TransportFunc(func(ctx context.Context, id string, batch []byte) ([]byte, error) {
				if id == "good" || string(batch) == "[]" {
					return server.Send(ctx, id, batch)
				}
				sends++
				return []byte(ack), nil
			}), nil)
			defer sink.Close()
			must(t, sink.Write(t.Context(), append(facts("bad", 2, 4), facts("good", 0, 3)...)))
			<-sink.Failed()
			wantUndelivered(t, sink.Flush(t.Context()), 2, want.err)
			err := sink.Write(t.Context(), facts("good", 3, 4))
			if e, ok := errors.AsType[*forward.ThreadError](err); !ok || e.ThreadID != "bad" || sends != want.sends {
				t.Errorf("%s: Write returned %v after %d sends", ack, err, sends)
			}
		})
	}
}

func TestBacksOffWithTheSameCanonicalEnvelopes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got []string
		start := time.Now()
		sink := forward.New(forward.TransportFunc(func(_ context.Context, _ string, batch []byte) ([]byte, error) {
			if string(batch) == "[]" {
				return []byte(`{"accepted_seq":-1,"persisted_seq":-1}`), nil
			}
			got = append(got, fmt.Sprint(time.Since(start).Seconds(), ":", len(decode(t, batch))))
			return []byte("{}"), nil
		}), &forward.Options{WindowCount: 3})
		live := []envelope.Envelope{{ThreadID: "a", Kind: envelope.AssistantText, Ephemeral: true}}
		must(t, sink.Write(t.Context(), append(facts("a", 0, 2), live...)))
		synctest.Wait()
		must(t, sink.Write(t.Context(), facts("a", 2, 3)))
		must(t, sink.Write(t.Context(), live))
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Second)
		defer cancel()
		if err := sink.Write(ctx, facts("a", 3, 4)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Write to a full window returned %v", err)
		}
		wantUndelivered(t, sink.Flush(ctx), 3, context.DeadlineExceeded)
		wantUndelivered(t, sink.Close(), 3, forward.ErrClosed)
		if want := []string{"0:3", "1:2", "3:2", "7:2", "15:2", "31:2", "61:2", "91:2"}; !slices.Equal(got, want) {
			t.Errorf("seconds:envelopes = %v, want %v", got, want)
		}
	})
}

func TestOutageAtTheFirstEnvelopeIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, back := &wirecompat.Server{}, time.Now().Add(10*time.Minute)
		seedThread(t, server, "7", 3, true)
		sink := forward.New(forward.TransportFunc(func(ctx context.Context, id string, batch []byte) ([]byte, error) {
			if time.Now().Before(back) {
				<-ctx.Done()
			}
			return server.Send(ctx, id, batch)
		}), nil)
		defer sink.Close()
		rec := steno.New(sink, &steno.Options{Emit: true, BufferCount: 4})
		for _, text := range []string{"during", "after"} {
			for id := range 50 {
				must(t, rec.Append(t.Context(), envelope.Envelope{ThreadID: fmt.Sprint(id), Kind: envelope.UserMessage, Key: text, Text: text}))
			}
			must(t, rec.Flush(t.Context()))
		}
		must(t, rec.Close(t.Context()))
		if got := texts(server.Transcript("7")); !slices.Equal(got, []string{"session_started", "earlier", "earlier", "during", "after"}) {
			t.Errorf("the resumed thread is %q", got)
		}
		synctest.Wait()
		if n := sink.Threads(); n != 1 {
			t.Errorf("the sink remembers %d threads, want only the renumbered one", n)
		}
	})
}

func TestPositionCountsTheWindowAndTheServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &wirecompat.Server{PersistLag: 1}
		seedThread(t, server, "a", 3, false)
		sink := forward.New(server, nil)
		defer sink.Close()
		for _, want := range []int{3, 5} {
			if p, err := sink.Position(t.Context(), "a"); err != nil || p.NextSeq != int64(want) {
				t.Fatalf("Position = %+v, %v; want seq %d", p, err, want)
			}
			server.Inject(wirecompat.LostBatch)
			must(t, sink.Write(t.Context(), facts("a", want, want+2)))
		}
		if err := sink.Write(t.Context(), facts("a", 9, 10)); err == nil {
			t.Error("Write took a seq out of order")
		}
		must(t, sink.Flush(t.Context()))
	})
}

func TestEphemeralsKeepTheirPlaceAndTheLatestWins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &wirecompat.Server{}
		var got []string
		sink := forward.New(forward.TransportFunc(func(ctx context.Context, id string, batch []byte) ([]byte, error) {
			for _, e := range decode(t, batch) {
				got = append(got, fmt.Sprint(e.Seq, e.Text))
			}
			return server.Send(ctx, id, batch)
		}), &forward.Options{BatchCount: 2})
		live := func(item, text string) envelope.Envelope {
			return envelope.Envelope{ThreadID: "a", Kind: envelope.AssistantText, Ephemeral: true, ItemID: item, Text: text}
		}
		f := facts("a", 0, 3)
		must(t, sink.Write(t.Context(), []envelope.Envelope{f[0], live("x", "old"), f[1], live("x", "new"), f[2], live("y", "last")}))
		synctest.Wait()
		must(t, sink.Close())
		if want := []string{"0", "1earlier", "0new", "2earlier", "0last"}; !slices.Equal(got, want) {
			t.Errorf("sent %q, want %q", got, want)
		}
	})
}

func TestAcceptedIsNotDelivered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sink := forward.New(&wirecompat.Server{PersistLag: 30}, &forward.Options{WindowCount: 2})
		defer sink.Close()
		must(t, sink.Write(t.Context(), facts("a", 0, 2)))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		wantUndelivered(t, sink.Flush(ctx), 2, context.DeadlineExceeded)
		must(t, sink.Write(t.Context(), facts("a", 2, 4))) // the full window empties with no new traffic
		must(t, sink.Flush(t.Context()))
	})
}
