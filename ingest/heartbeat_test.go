package ingest_test

import (
	"testing"
	"time"

	"github.com/steno/steno/access"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/forward"
	"github.com/steno/steno/ingest"
	"github.com/steno/steno/store"
)

// beginQuietTurn stores a turn that has said nothing for an hour.
func beginQuietTurn(t *testing.T, s store.Store, threadID string) {
	then := time.Now().Add(-time.Hour)
	check(t, s.Write(t.Context(), []envelope.Envelope{
		{ThreadID: threadID, Kind: envelope.SessionStarted, Time: then},
		{ThreadID: threadID, Kind: envelope.TurnStarted, Seq: 1, TurnID: "1", Time: then},
	}))
}

func runs(t *testing.T, s store.Store, threadID string) bool {
	return !must(store.Unrecorded(t.Context(), s, must(s.Thread(t.Context(), threadID))))
}

func TestAQuietTurnRunsOnTheServerWhileItIsRecordedAtHome(t *testing.T) {
	local, srv := newStore(t), newServer(t, ingest.Options{})
	client := srv.client(t, access.Token{Name: "a", Write: true})
	beginQuietTurn(t, local, "killed")
	check(t, forwardOnce(t, local, client))
	beginQuietTurn(t, local, "quiet")
	check(t, local.Lease(t.Context(), []string{"quiet"}, time.Now().Add(time.Hour)))

	f := must(forward.Follow(t.Context(), local, client, nil))
	defer f.Close()
	check(t, f.Wait(t.Context()))
	for deadline := time.Now().Add(time.Minute); !runs(t, srv.store, "quiet"); <-time.After(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the quiet turn is unrecorded")
		}
	}
	check(t, srv.client(t, access.Token{Name: "b", Write: true}).Heartbeat(t.Context(), []string{"killed"}))
	if runs(t, srv.store, "killed") {
		t.Error("a turn runs that nothing records")
	}

	sink := forward.New(client, nil)
	defer sink.Close()
	check(t, sink.Heartbeat(t.Context(), []string{"killed"}))
	if !runs(t, srv.store, "killed") {
		t.Error("a sink's heartbeat did not arrive")
	}
}
