package feed

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/steno/steno/store"
)

// A subscription is one socket's interest in one thread.
type subscription struct {
	socket *socket
	topic  *topic
	viewer bool            // it is the page's
	ctx    context.Context // ends with the subscription
	cancel context.CancelFunc
	done   chan struct{} // closed once it can queue nothing more
}

// run recovers the thread from a cursor, leaves the topic to send the rest, and
// returns when the subscription ends.
func (sub *subscription) run(from int64) {
	t := sub.topic
	defer close(sub.done)
	defer t.topics.unhold(t)
	err := t.enter(sub, from)
	for live := false; err == nil && !live && sub.socket.queue.pace(sub.ctx); {
		from, live, err = sub.recover(from)
	}
	if err == nil {
		<-sub.ctx.Done()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.readers[sub] {
		t.live--
	}
	delete(t.readers, sub)
	if sub.ctx.Err() == nil {
		sub.end(t.topics.public(err, t.id))
	}
}

// end is called under the topic's lock, so that the error is the last word.
func (sub *subscription) end(reason *Error) {
	if sub.ctx.Err() == nil {
		sub.cancel()
		sub.socket.send(message{Type: "error", Thread: sub.topic.id, Error: reason})
	}
}

func (t *topic) subscriptions() []*subscription {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.readers))
}

// endWhere ends the subscriptions that are refused. It holds no lock while it asks.
func (t *topic) endWhere(refused func(*subscription) bool) {
	for _, sub := range t.subscriptions() {
		if refused(sub) {
			t.mu.Lock()
			sub.end(errForbidden)
			t.mu.Unlock()
		}
	}
}

// enter brings the topic up to the store's end, checks the cursor and acknowledges.
func (t *topic) enter(sub *subscription, from int64) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.advance()
	end, err := t.storedEnd()
	if err != nil {
		return err
	}
	if end == 0 && t.next > 0 {
		t.fail(errDeleted)
	} else if end < t.next {
		t.fail(errStore)
	}
	t.advance() // the inbox goes first, for its snapshots
	if err := t.catchUp(end); err != nil {
		t.fail(err)
		return err
	}
	t.flush()
	switch {
	case from > 0 && t.next == 0:
		return errDeleted
	case from > t.next:
		return pastEnd(from, t.next)
	case t.readers == nil:
		t.readers = map[*subscription]bool{}
	}
	t.readers[sub] = false
	sub.socket.send(message{Type: "ack", Thread: t.id, From: &from})
	return nil
}

func (t *topic) storedEnd() (int64, error) {
	state, err := t.topics.store.Thread(t.topics.ctx, t.id)
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	}
	return state.NextSeq, err
}

// recover queues one page, in the turn that pace gave. The last page is read with
// the topic held still, which is what joins it to the live stream.
func (sub *subscription) recover(from int64) (next int64, live bool, err error) {
	t := sub.topic
	page := frame{paced: true, recovery: true}
	t.mu.Lock()
	defer t.mu.Unlock()
	defer func() { sub.socket.queue.push(page) }()

	end := min(t.next, from+pageEnvelopes)
	far := end < t.next
	if far {
		t.mu.Unlock()
	}
	lines, err := readForward(sub.ctx, t.topics.store, t.id, from, end, pageBytes)
	if far {
		t.mu.Lock()
	}
	if err != nil || sub.ctx.Err() != nil {
		return from, false, cmp.Or(err, sub.ctx.Err())
	}
	next = from + int64(len(lines))
	live = next == t.next
	if live {
		for i := range t.open {
			if line, err := encode(&t.open[i].snapshot); err == nil {
				lines = append(lines, line)
			}
		}
		t.readers[sub] = true
		t.live++
	}
	page.data = recoveryMessage(t.id, lines, next, live)
	return next, live, nil
}
