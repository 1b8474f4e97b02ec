package jetstream_test

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/store"
)

func soFar(id, text string) []envelope.Envelope {
	return []envelope.Envelope{{ThreadID: id, ItemID: "i", Kind: envelope.AssistantText, Ephemeral: true, Text: text}}
}

// listen returns a function that waits for the next snapshot.
func listen(t *testing.T, s store.Relay) func() (store.Snapshot, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	snapshots, err := s.Snapshots(ctx)
	must(t, err)
	next, stop := iter.Pull2(snapshots)
	t.Cleanup(stop)
	return func() (store.Snapshot, error) {
		snapshot, err, _ := next()
		return snapshot, err
	}
}

func TestSnapshotsComeWithTheirPlaceAndAreNotKept(t *testing.T) {
	t.Parallel()
	url := testenv.NATS(t).URL
	reader, writer, js := open(t, url), open(t, url), admin(t, url)
	next := listen(t, reader)
	want := func(text string, seq int64) {
		t.Helper()
		if got, err := next(); err != nil || got.Envelope.Text != text || got.NextSeq != seq || got.Envelope.Truncated {
			t.Fatalf("got %+v, %v; want %q at %d", got, err, text, seq)
		}
	}
	must(t, errors.Join(js.Conn().Publish("steno-live.STENO", []byte("noise")), js.Conn().Flush()))
	must(t, writer.Write(t.Context(), slices.Concat(say("t", 0, 0), soFar("t", "a"), say("t", 1, 0))))
	want("a", 1)
	if err := writer.Write(t.Context(), slices.Concat(say("t", 7, 0), soFar("t", "refused"))); err == nil {
		t.Fatal("a gap was written")
	}
	must(t, writer.Write(t.Context(), soFar("t", "b")))
	want("b", 2)
	must(t, open(t, url).Write(t.Context(), soFar("t", "from a new writer")))
	want("from a new writer", 2)
	must(t, open(t, url).Write(t.Context(), slices.Concat(soFar("t", "before"), say("t", 2, 0))))
	want("before", 2)

	if kept := stream(t, js).CachedInfo().State.Msgs; kept != 2 {
		t.Errorf("the stream has %d messages for two writes", kept)
	}
	must(t, reader.Close())
	_, err := next()
	wantError(t, err, "closed")
}

func TestAThreadIsForgottenWhenItsTurnEnds(t *testing.T) {
	t.Parallel()
	s := open(t, testenv.NATS(t).URL)
	next := listen(t, s)
	for seq, kind := range []envelope.Kind{envelope.TurnStarted, envelope.TurnEnded, envelope.TurnStarted, envelope.SessionEnded} {
		must(t, s.Write(t.Context(), []envelope.Envelope{{ThreadID: "t", Seq: int64(seq), Kind: kind, TurnID: "turn", EndReason: envelope.Completed}}))
		if got := s.Remembers("t"); got != (kind == envelope.TurnStarted) {
			t.Errorf("after %s, the thread is remembered: %t", kind, got)
		}
	}
	must(t, s.Write(t.Context(), soFar("t", "outlives its turn")))
	if got, err := next(); err != nil || got.NextSeq != 4 {
		t.Errorf("got a snapshot at %d, %v", got.NextSeq, err)
	}
}

func TestASnapshotOverThePayloadLimitIsCut(t *testing.T) {
	t.Parallel()
	s := open(t, testenv.NATS(t, "max_payload: 16384").URL)
	next := listen(t, s)
	must(t, s.Write(t.Context(), say("t", 0, 0)))
	for _, unit := range []string{"x", "語", "\x01"} {
		text := strings.Repeat(unit, 100_000)
		must(t, s.Write(t.Context(), soFar("t", text)))
		got, err := next()
		if e := got.Envelope; err != nil || !e.Truncated || len(e.Text) < 2000 || !strings.HasPrefix(text, e.Text) {
			t.Errorf("%q: got %d bytes, truncated %v, %v", unit, len(e.Text), e.Truncated, err)
		}
	}
}

func TestSnapshotsNeverHoldUpAWrite(t *testing.T) {
	t.Parallel()
	server := testenv.NATS(t)
	s := open(t, server.URL)
	listen(t, s) // and never read
	server.Kill()
	for range 10_000 {
		must(t, s.Write(t.Context(), soFar("t", "lost")))
	}
	server.Start()
	must(t, s.Write(t.Context(), slices.Concat(say("t", 0, 0), soFar("t", "a"))))
	wantHistory(t, s, "t", 0, say("t", 0, 0))
}

func TestAUserWithoutTheLiveSubjectStillWrites(t *testing.T) {
	t.Parallel()
	url := testenv.NATS(t, `authorization { users: [{user: u, password: p,
		permissions: {publish: ["$JS.API.>", "steno.>"], subscribe: "_INBOX.>"}}] }`).URL
	s := open(t, as("u:p", url))
	for seq := range int64(20) {
		must(t, s.Write(t.Context(), slices.Concat(say("t", seq, 0), soFar("t", "a"))))
	}
	_, err := s.Snapshots(t.Context())
	wantError(t, err, "Permissions Violation")
}
