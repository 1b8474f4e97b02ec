package feed_test

import (
	"context"
	"iter"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/store"
)

func turnEvent(thread string, seq int64, kind envelope.Kind) envelope.Envelope {
	e := answer(thread, seq, "")
	if e.Kind = kind; kind == envelope.TurnEnded {
		e.EndReason = envelope.Completed
	}
	return e
}

// remembers fails unless the handler comes to rest with topics for n threads.
func (r *rig) remembers(n int) {
	r.t.Helper()
	r.handler.WaitUntilQueued()
	same(r.t, n, r.handler.Topics())
}

// A countedHistory is a store that counts how often a history is read.
type countedHistory struct {
	store.Store
	reads *atomic.Int64
}

func (s countedHistory) History(ctx context.Context, id string, from int64) iter.Seq2[envelope.Envelope, error] {
	s.reads.Add(1)
	return s.Store.History(ctx, id, from)
}

func TestAThreadIsRememberedOnlyWhileItIsBusyOrFollowed(t *testing.T) {
	var reads atomic.Int64
	r := newRig(t, feed.Options{}, func(s store.Store) store.Store { return countedHistory{toldWatch{Store: s}, &reads} })
	for _, step := range []struct {
		envelope.Envelope
		topics int
	}{
		{answer("t", 0, ""), 0},
		{turnEvent("t", 1, envelope.TurnStarted), 1},
		{draft("t", 2, "a"), 1},
		{answer("t", 2, ""), 1},
		{draft("t", 9, "abandoned"), 1},
		{turnEvent("t", 3, envelope.TurnEnded), 0},
		{draft("u", 0, "outside a turn"), 1},
		{answer("u", 0, ""), 0},
	} {
		r.write(step.Envelope)
		r.remembers(step.topics)
	}
	same(t, 0, reads.Load())

	p := r.dial()
	same(t, "2 3", outline(p.follow("t", 2)))
	r.remembers(1)
	p.say(`{"type":"unsubscribe","thread":"t"}`)
	p.say(`{"type":"ping"}`)
	p.expect("pong")
	r.remembers(0)
}

func TestATurnThatAnotherWriterEndsIsForgotten(t *testing.T) {
	watch := make(chan store.Thread)
	r := newRig(t, feed.Options{}, func(s store.Store) store.Store { return toldWatch{s, watch} })
	r.write(turnEvent("t", 0, envelope.TurnStarted), draft("t", 9, "a"))
	r.remembers(1)
	check(t, r.db.Write(r.ctx, []envelope.Envelope{turnEvent("t", 1, envelope.TurnEnded)}))
	state, err := r.db.Thread(r.ctx, "t")
	check(t, err)
	watch <- state
	watch <- store.Thread{ID: "taken once the first is handled"}
	r.remembers(0)
}

func TestALateSnapshotDoesNotReopenAForgottenThread(t *testing.T) {
	var relay lateRelay
	r := newRig(t, feed.Options{}, func(s store.Store) store.Store { return toldWatch{Store: s} }, relay.wrap)
	r.write(answers("t", 0, 2, 0)...)
	r.remembers(0)
	relay.relay(draft("t", 1, "relayed"), 1)
	r.remembers(0)
	r.write(draft("t", 1, "teed"))
	r.remembers(0)
	same(t, "0 1", outline(r.dial().follow("t", 0)))
}

func TestWhatTheHandlerHasNoRoomForComesFromTheStore(t *testing.T) {
	r := newRig(t, feed.Options{})
	p := r.dial()
	p.follow("t", 0)
	r.write(answer("t", 0, ""), draft("t", 1, strings.Repeat("x", 33<<20)))
	same(t, "0", outline(p.expect("live").Envelopes))
}

func TestOpenItemsAreBounded(t *testing.T) {
	r := newRig(t, feed.Options{})
	text := strings.Repeat("x", 10<<20)
	for _, id := range strings.Fields("a b c d e f g h") {
		r.write(draft(id, 1, text), draft(id, 2, text))
		r.handler.WaitUntilQueued()
		if kept := r.handler.OpenBytes(); kept > 64<<20 || kept < 10<<20 {
			t.Fatalf("%d bytes are kept", kept)
		}
	}
	same(t, 0, len(r.dial().follow("a", 0)))
}
