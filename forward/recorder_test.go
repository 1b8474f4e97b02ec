package forward_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/forward"
	"github.com/steno/steno/wirecompat"
)

// storeAt is a sink in which every thread has that many envelopes.
type storeAt int64

func (storeAt) Write(context.Context, []envelope.Envelope) error { return nil }

func (s storeAt) Position(context.Context, string) (steno.Position, error) {
	return steno.Position{NextSeq: int64(s)}, nil
}

func say(t *testing.T, rec *steno.Recorder, all ...string) {
	t.Helper()
	var batch []envelope.Envelope
	for _, text := range all {
		batch = append(batch, envelope.Envelope{ThreadID: "a", Kind: envelope.UserMessage, Text: text})
	}
	must(t, rec.Append(t.Context(), batch...))
}

func TestBehindAStoreEndsExactOrLoud(t *testing.T) {
	for stored, want := range map[storeAt]error{0: forward.ErrServerAhead, 2: forward.ErrServerAhead, 3: nil, 4: forward.ErrCursorLost} {
		synctest.Test(t, func(t *testing.T) {
			server := &wirecompat.Server{}
			seedThread(t, server, "a", 3, true)
			server.Inject(wirecompat.LostBatch, wirecompat.LostAck, wirecompat.LostBatch)
			sink := forward.New(server, nil)
			defer sink.Close()
			rec := steno.New(steno.Tee(stored, sink), &steno.Options{Emit: true})
			say(t, rec, "x", "y", "z")
			if err := rec.Close(t.Context()); !errors.Is(err, want) {
				t.Errorf("with %d stored, Close returned %v, want %v", stored, err, want)
			}
			transcript := []string{"session_started", "earlier", "earlier"}
			if want == nil {
				transcript = append(transcript, "x", "y", "z")
			}
			if got := texts(server.Transcript("a")); !slices.Equal(got, transcript) {
				t.Errorf("with %d stored, the server has %q, want %q", stored, got, transcript)
			}
		})
	}
}

func TestAnotherWriterIsAFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &wirecompat.Server{}
		sink := forward.New(server, nil)
		defer sink.Close()
		rec := steno.New(sink, &steno.Options{Emit: true})
		say(t, rec, "first")
		must(t, rec.Flush(t.Context()))
		seedThread(t, server, "a", 5, true)
		say(t, rec, "skipped")
		wantUndelivered(t, rec.Close(t.Context()), 1, forward.ErrServerAhead)
	})
}

func TestCloseAfterAStallCountsTheWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sink := forward.New(forward.TransportFunc(func(context.Context, string, []byte) ([]byte, error) {
			return nil, wirecompat.ErrLost
		}), &forward.Options{WindowCount: 3})
		defer sink.Close()
		rec := steno.New(sink, &steno.Options{Emit: true, StallTimeout: time.Minute, BufferCount: 2})
		say(t, rec, "in the window", "likewise")
		synctest.Wait()
		say(t, rec, "queued", "likewise")
		e := envelope.Envelope{ThreadID: "a", Kind: envelope.UserMessage, Text: "waits"}
		_ = rec.Append(t.Context(), e) // Close tells of the stall
		<-rec.Failed()
		wantUndelivered(t, rec.Close(t.Context()), 6, steno.ErrStalled)
	})
}
