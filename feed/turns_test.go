package feed_test

import (
	"testing"
	"time"

	"github.com/coder/websocket/wsjson"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/store"
)

func TestATurnIsInFlightOnlyWhileSomethingRecordsIt(t *testing.T) {
	t.Parallel()
	type state struct {
		InFlight   bool `json:"in_flight"`
		Unrecorded bool
	}
	r := newRig(t, feed.Options{})
	recorder := r.open().(store.Leaser)
	check(t, recorder.Heartbeat(r.ctx, []string{"a"}))
	p := r.dial()
	check(t, wsjson.Write(r.ctx, p.conn, map[string]any{"type": "subscribe", "list": true}))
	check(t, wsjson.Read(r.ctx, p.conn, new(reply)))
	expect := func(want state) {
		t.Helper()
		var change struct{ Threads []state }
		check(t, wsjson.Read(r.ctx, p.conn, &change))
		same(t, []state{want}, change.Threads)
		var thread state
		r.get("/api/v1/threads/a", &thread)
		same(t, want, thread)
		var page reply
		r.get("/api/v1/threads/a/history", &page)
		same(t, want.InFlight, page.InFlight)
	}
	r.write(envelope.Envelope{ThreadID: "a", Key: "start", Kind: envelope.TurnStarted, TurnID: "turn", Time: time.Now().Add(-time.Hour)})
	expect(state{InFlight: true})
	check(t, recorder.Lease(r.ctx, []string{"a"}, time.Now().Add(-time.Second)))
	expect(state{Unrecorded: true})
	check(t, recorder.Heartbeat(r.ctx, []string{"a"}))
	expect(state{InFlight: true})
}
