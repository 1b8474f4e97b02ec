package feed

import (
	"encoding/json"
	"errors"
	"sync"

	"github.com/steno/steno/envelope"
)

// A topic makes one stream of all that is heard about a thread. The store is its
// truth: a canonical envelope goes out only if its seq is next, and a gap is filled
// from the store. A snapshot goes out only if its item has not ended since.
type topic struct {
	topics *topics
	id     string
	mail

	mu      sync.Mutex // guards the rest; may be held while the store is read
	next    int64      // the seq that is due, or unknown
	open    []openItem // in order of arrival
	readers map[*subscription]bool
	live    int // how many of the readers have recovered
	out     outgoing
}

// outgoing is the live frame that is being put together.
type outgoing struct {
	all, canonical []json.RawMessage
	size           int
}

// publish returns once all that has been heard of the thread is in the readers' queues.
func (t *topic) publish() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.advance()
}

// advance publishes what is in the inbox, and then what only the store has.
func (t *topic) advance() {
	inbox, stored := t.topics.collect(t)
	defer t.topics.freeInbox(inbox)
	for _, d := range inbox {
		if err := t.deliver(d); err != nil {
			t.fail(err)
		}
		if t.out.size >= pageBytes {
			t.flush()
		}
	}
	if err := t.catchUp(stored); err != nil {
		t.fail(err)
	}
	t.flush()
}

func (t *topic) deliver(d delivery) error {
	if d.deleted {
		return errDeleted
	}
	// The item may have ended while the thread had no topic to hear of it.
	if t.next == unknown && (d.at == unknown || d.relayed) {
		end, err := t.storedEnd()
		if err != nil {
			return err
		}
		t.next = end
	}
	if err := t.catchUp(d.at); d.relayed && (errors.Is(err, errShort) || errors.Is(err, errDeleted)) {
		return nil // the snapshot has overtaken the store
	} else if err != nil {
		return err
	}
	at := d.at
	for i := range d.envelopes {
		var err error
		if e := &d.envelopes[i]; e.Ephemeral {
			err = t.addSnapshot(e, at, d.relayed)
		} else {
			at = e.Seq + 1
			err = t.addUnlessPublished(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addUnlessPublished publishes a canonical envelope, after any that are due before it.
func (t *topic) addUnlessPublished(e *envelope.Envelope) error {
	if e.Seq < t.next {
		return nil
	}
	if err := t.catchUp(e.Seq); err != nil {
		return err
	}
	return t.addCanonical(e)
}

// catchUp brings next to end, reading the store if anything depends on what is between.
func (t *topic) catchUp(end int64) error {
	if t.next >= end {
		return nil
	}
	if t.next == unknown || t.live == 0 && len(t.open) == 0 {
		t.next = end
		return nil
	}
	for e, err := range span(t.topics.ctx, t.topics.store, t.id, t.next, end) {
		if err == nil {
			err = t.addCanonical(e)
		}
		if err != nil {
			return err
		}
		if t.out.size >= pageBytes {
			t.flush()
		}
	}
	return nil
}

func (t *topic) addCanonical(e *envelope.Envelope) error {
	if err := t.emit(e); err != nil {
		return err
	}
	t.next = e.Seq + 1
	t.closeItems(func(snapshot *envelope.Envelope) bool { return ends(e, snapshot) })
	return nil
}

func (t *topic) emit(e *envelope.Envelope) error {
	if t.live == 0 {
		return nil
	}
	line, err := encode(e)
	if err != nil {
		return err
	}
	t.out.all = append(t.out.all, line)
	t.out.size += len(line)
	if !e.Ephemeral {
		t.out.canonical = append(t.out.canonical, line)
	}
	return nil
}

// flush gives every live reader the same bytes.
func (t *topic) flush() {
	out := t.out
	t.out = outgoing{}
	if len(out.all) == 0 {
		return
	}
	f := frame{data: liveMessage(t.id, out.all, t.next), ephemeral: len(out.canonical) < len(out.all)}
	if f.ephemeral && len(out.canonical) > 0 {
		f.lean = liveMessage(t.id, out.canonical, t.next)
	}
	for sub, live := range t.readers {
		if live {
			sub.socket.queue.push(f)
		}
	}
}

// fail ends every subscription, and starts afresh.
func (t *topic) fail(err error) {
	t.flush()
	reason := t.topics.public(err, t.id)
	for sub := range t.readers {
		sub.end(reason)
	}
	t.closeItems(func(*envelope.Envelope) bool { return true })
	t.next = unknown
	t.readers = nil
	t.live = 0
}
