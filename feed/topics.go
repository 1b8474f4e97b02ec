package feed

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// topics sorts what the tee, the store's watch and its relay report into each
// thread's inbox. The recorder takes mu, so nothing slow is done under it.
//
// It has a topic only for a thread that is followed, has an open item, or is in
// the middle of a turn that comes through the tee.
type topics struct {
	ctx   context.Context
	store store.Store
	log   *slog.Logger
	pumps sync.WaitGroup

	mu         sync.Mutex
	byID       map[string]*topic
	clock      int64 // orders the topics by their last use
	crowd      int   // the number of topics at which some are forgotten
	inboxBytes int
	openBytes  int
}

// mail is the part of a topic that topics.mu guards.
type mail struct {
	inbox   []delivery
	stored  int64 // how many envelopes the store was last said to have, or unknown
	teed    int64 // the seq after the last one from the tee, or unknown
	midTurn bool  // so teed is kept, which spares the next snapshot a search of the store
	woken   bool  // there is news that the pump has not looked at
	pumping bool
	holders int // subscriptions
	used    int64
	kept    int // its share of openBytes
}

// idle reports whether no subscription or pump has the topic.
func (m *mail) idle() bool { return m.holders == 0 && !m.pumping }

// A delivery is one thread's part of a batch, a relayed snapshot, or a deletion.
type delivery struct {
	envelopes []envelope.Envelope
	at        int64 // how many canonical envelopes came before the first, or unknown
	relayed   bool
	deleted   bool
	size      int
}

const unknown = -1

func newTopics(ctx context.Context, s store.Store, log *slog.Logger) *topics {
	return &topics{ctx: ctx, store: s, log: log, byID: map[string]*topic{}, crowd: maxTopics}
}

func (ts *topics) written(batch []envelope.Envelope) {
	parts := map[string][]envelope.Envelope{}
	for i := range batch {
		parts[batch[i].ThreadID] = append(parts[batch[i].ThreadID], batch[i])
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.ctx.Err() != nil {
		return
	}
	for id, part := range parts {
		t := ts.topic(id)
		d := delivery{envelopes: part, at: t.teed}
		placed := false
		for i := range part {
			e := &part[i]
			if e.Ephemeral {
				continue
			}
			if !placed {
				d.at = e.Seq
				placed = true
			}
			t.teed = max(t.teed, e.Seq+1)
			t.midTurn = e.Kind == envelope.TurnStarted || t.midTurn && e.Kind != envelope.TurnEnded
		}
		t.stored = max(t.stored, t.teed)
		ts.post(t, d)
	}
}

func (ts *topics) relayed(s store.Snapshot) {
	if !s.Envelope.Ephemeral || s.NextSeq < 0 {
		return
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.post(ts.topic(s.Envelope.ThreadID), delivery{envelopes: []envelope.Envelope{s.Envelope}, at: s.NextSeq, relayed: true})
}

func (ts *topics) changed(state store.Thread) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	switch t := ts.byID[state.ID]; {
	case t == nil:
	case state.NextSeq == 0:
		t.stored = unknown
		t.teed = unknown
		t.midTurn = false
		ts.post(t, delivery{deleted: true})
	case state.NextSeq > t.stored:
		t.stored = state.NextSeq
		t.midTurn = t.midTurn && (state.Running() || state.NextSeq < t.teed)
		ts.wake(t)
	}
}

// post drops envelopes that there is no room for: the canonical ones are in the store.
func (ts *topics) post(t *topic, d delivery) {
	for i := range d.envelopes {
		d.size += d.envelopes[i].Size()
	}
	if ts.inboxBytes+d.size <= maxInboxBytes {
		t.inbox = append(t.inbox, d)
		ts.inboxBytes += d.size
	}
	ts.wake(t)
}

func (ts *topics) wake(t *topic) {
	t.woken = true
	if !t.pumping && ts.ctx.Err() == nil {
		t.pumping = true
		ts.pumps.Go(func() {
			for ts.due(t) {
				t.publish()
			}
		})
	}
}

func (ts *topics) due(t *topic) bool {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t.pumping = t.woken
	t.woken = false
	ts.retire(t)
	return t.pumping
}

// collect empties t's inbox. What it returns takes up room until freeInbox.
func (ts *topics) collect(t *topic) (inbox []delivery, stored int64) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	inbox = t.inbox
	stored = t.stored
	t.inbox = nil
	t.stored = unknown
	return inbox, stored
}

func (ts *topics) freeInbox(inbox []delivery) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, d := range inbox {
		ts.inboxBytes -= d.size
	}
}

// hold returns a thread's topic, which is remembered until unhold.
func (ts *topics) hold(id string) *topic {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t := ts.topic(id)
	t.holders++
	return t
}

func (ts *topics) unhold(t *topic) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t.holders--
	ts.retire(t)
}

// retire drops t if it knows nothing that the store does not.
func (ts *topics) retire(t *topic) {
	if t.idle() && t.kept == 0 && !t.midTurn {
		delete(ts.byID, t.id)
	}
}

func (ts *topics) followed() (held []*topic) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, t := range ts.byID {
		if t.holders > 0 {
			held = append(held, t)
		}
	}
	return held
}

func (ts *topics) topic(id string) *topic {
	t := ts.byID[id]
	if t == nil {
		if len(ts.byID) >= ts.crowd {
			ts.forget(func() bool { return len(ts.byID) <= maxTopics*3/4 })
			ts.crowd = max(maxTopics, len(ts.byID)+maxTopics/4)
		}
		t = &topic{topics: ts, id: id, next: unknown, mail: mail{stored: unknown, teed: unknown}}
		ts.byID[id] = t
	}
	ts.clock++
	t.used = ts.clock
	return t
}

// reserve changes by n the bytes that t keeps of open items, if there is room.
func (ts *topics) reserve(t *topic, n int) bool {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t.kept+n > maxTopicOpenBytes {
		return false
	}
	if ts.openBytes+n > maxOpenBytes {
		ts.forget(func() bool { return ts.openBytes+n <= maxOpenBytes*3/4 })
	}
	if ts.openBytes+n > maxOpenBytes {
		return false
	}
	t.kept += n
	ts.openBytes += n
	return true
}

// forget drops idle topics, oldest first, until enough.
func (ts *topics) forget(enough func() bool) {
	var idle []*topic
	for _, t := range ts.byID {
		if t.idle() {
			idle = append(idle, t)
		}
	}
	slices.SortFunc(idle, func(a, b *topic) int { return cmp.Compare(a.used, b.used) })
	for _, t := range idle {
		if enough() {
			return
		}
		delete(ts.byID, t.id)
		ts.openBytes -= t.kept
	}
}

// wait waits for the pumps, once ctx has ended.
func (ts *topics) wait() {
	ts.mu.Lock() // once it is free, no pump starts
	clear(ts.byID)
	ts.mu.Unlock()
	ts.pumps.Wait()
}
