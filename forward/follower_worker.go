package forward

import (
	"errors"
	"iter"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// maxSnapshots bounds the ephemerals that wait for one thread.
const maxSnapshots = 64

func (f *Follower) runWorker() {
	wait := retries
	for t := f.take(); t != nil; t = f.take() {
		err := f.deliver(t)
		if f.ctx.Err() != nil {
			return
		}
		// One more thread that fails speaks of an outage, and one that fails again does not.
		if f.finish(t, err) {
			wait.Sleep(f.ctx)
		} else if err == nil {
			wait = retries
		}
	}
}

// take waits for the next thread of the queue, and returns nil once the follower is closed.
func (f *Follower) take() *followed {
	for f.ctx.Err() == nil {
		f.mu.Lock()
		if len(f.queue) > 0 && f.audited {
			t := f.queue[0]
			f.queue = f.queue[1:]
			signal(f.work) // another worker may take the next
			f.mu.Unlock()
			return t
		}
		f.mu.Unlock()
		select {
		case <-f.work:
		case <-f.ctx.Done():
		}
	}
	return nil
}

// deliver sends what the store has of t, and then its snapshots.
func (f *Follower) deliver(t *followed) error {
	f.mu.Lock()
	behind := t.behind()
	f.mu.Unlock()
	if behind {
		if err := f.transfer(t); err != nil {
			return err
		}
	}
	f.mu.Lock()
	snapshots := t.snapshots
	t.snapshots = nil
	f.mu.Unlock()
	if relay, ok := f.destination.(Relay); ok && len(snapshots) > 0 {
		_ = relay.Relay(f.ctx, t.id, snapshots) // ephemerals may be lost
	}
	return nil
}

// transfer gives the destination what it lacks of the thread as it is stored now.
func (f *Follower) transfer(t *followed) error {
	f.mu.Lock()
	mark, noted := t.bookmark, t.next
	f.mu.Unlock()
	summary, err := f.store.Thread(f.ctx, t.id)
	if errors.Is(err, store.ErrNotFound) {
		f.note(store.Thread{ID: t.id})
		return nil
	}
	if err != nil {
		return err
	}
	err = f.send(t, summary, mark)
	if errors.Is(err, ErrServerAhead) {
		// Another follower of the same store may have sent what came after the summary.
		if now, _ := f.store.Thread(f.ctx, t.id); now.NextSeq > summary.NextSeq {
			return nil
		}
	}
	if summary.Running() && time.Since(summary.Updated) > steno.HeartbeatInterval {
		signal(f.beat) // its envelopes are too old to show that it runs
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if t.next == noted {
		t.next = summary.NextSeq // which is less if it was deleted, and has begun again
	}
	t.stoppedAt = summary.NextSeq
	t.inDoubt = t.inDoubt && err != nil
	return err
}

// send calls the destination, and moves t's bookmark as far as that gets.
func (f *Follower) send(t *followed, summary store.Thread, mark bookmark) error {
	x := &Transfer{Thread: summary, Delivered: mark.Delivered, Held: mark.Held, State: mark.State}
	if f.renumbered(summary, &mark) {
		x = &Transfer{Thread: summary, Renumbered: true}
	}
	x.History = func(from int64) iter.Seq2[envelope.Envelope, error] {
		return func(yield func(envelope.Envelope, error) bool) {
			for e, err := range f.history(summary, from) {
				if err == nil {
					mark.Sample = sampleOf(&e)
				}
				if !yield(e, err) {
					return
				}
			}
		}
	}
	advance := func(delivered int64) {
		f.advance(t, bookmark{Delivered: delivered, Sample: mark.Sample, Updated: summary.Updated, Held: x.Held, State: x.State})
	}
	x.Advance = func(delivered int64) { advance(min(delivered, summary.NextSeq-1)) }
	if x.Delivered < summary.NextSeq {
		if err := f.destination.Deliver(f.ctx, x); err != nil {
			return err
		}
	}
	advance(summary.NextSeq)
	if mark.Held == 0 && x.Held > 0 {
		f.opts.Logger.Info("the destination had another recording of a thread, and has added what that lacked", "thread", t.id)
	}
	return nil
}

func (f *Follower) history(t store.Thread, from int64) iter.Seq2[envelope.Envelope, error] {
	return func(yield func(envelope.Envelope, error) bool) {
		for e, err := range f.store.History(f.ctx, t.ID, from) {
			if err == nil && e.Seq >= t.NextSeq || !yield(e, err) {
				return
			}
		}
	}
}

func (f *Follower) advance(t *followed, mark bookmark) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if mark.Delivered != t.Delivered {
		f.progress = time.Now()
	}
	t.bookmark = mark
	f.unsaved[t.id] = true
}
