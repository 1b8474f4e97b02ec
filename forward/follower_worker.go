package forward

import (
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/backoff"
	"github.com/steno/steno/store"
)

// maxSnapshots bounds the ephemerals that wait for one thread.
const maxSnapshots = 64

var retries = backoff.Wait{Next: 100 * time.Millisecond, Limit: 15 * time.Second}

// threadFaults are the errors that trying a thread again cannot mend.
var threadFaults = []error{ErrRejected, ErrTooLarge, ErrServerAhead, ErrNoProgress, ErrNotAccepted, store.ErrDamaged}

func (f *Follower) runWorker() {
	wait := retries
	for t := f.take(); t != nil; t = f.take() {
		err := f.deliver(t)
		if f.ctx.Err() != nil {
			return
		}
		if f.finish(t, err) {
			wait = retries
		} else {
			wait.Sleep(f.ctx)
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
	mark, behind := t.bookmark, t.behind()
	f.mu.Unlock()
	if behind {
		if err := f.transfer(t, mark); err != nil {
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

func (f *Follower) transfer(t *followed, mark bookmark) error {
	summary, err := f.store.Thread(f.ctx, t.id)
	if errors.Is(err, store.ErrNotFound) {
		f.note(store.Thread{ID: t.id})
		return nil
	}
	if err != nil {
		return err
	}
	x := &Transfer{Thread: summary, Delivered: min(mark.Delivered, summary.NextSeq), State: mark.State}
	x.History = func(from int64) iter.Seq2[envelope.Envelope, error] { return f.history(summary, from) }
	x.Advance = func(delivered int64) { f.advance(t, bookmark{min(delivered, summary.NextSeq-1), x.State}) }
	err = f.destination.Deliver(f.ctx, x)
	if errors.Is(err, ErrServerAhead) {
		// Another follower of the same store may have sent what came after the summary.
		if now, _ := f.store.Thread(f.ctx, t.id); now.NextSeq > summary.NextSeq {
			return nil
		}
	}
	if err != nil && !errors.Is(err, ErrUnwanted) {
		return err
	}
	f.advance(t, bookmark{summary.NextSeq, x.State})
	if summary.Running() && time.Since(summary.Updated) > steno.HeartbeatInterval {
		signal(f.beat) // its envelopes are too old to show that it runs
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if t.next > summary.NextSeq && mark.Delivered >= summary.NextSeq {
		t.next = summary.NextSeq // it was deleted, and has begun again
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

// finish takes the outcome of a delivery, and reports whether the destination was reached.
func (f *Follower) finish(t *followed, err error) (reached bool) {
	stops := slices.ContainsFunc(threadFaults, func(fault error) bool { return errors.Is(err, fault) })
	if stops {
		err = &ThreadError{ThreadID: t.id, Err: err}
		f.opts.Logger.Error("a thread is no longer forwarded", "cause", err)
	}
	if err == nil || stops {
		f.setOutage(nil)
	} else {
		f.setOutage(err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if stops {
		t.fault = err
	}
	if err != nil {
		t.snapshots = nil
	}
	t.scheduled = false
	f.schedule(t)
	f.broadcast()
	return err == nil || stops
}

// setOutage notes why the destination is out of reach, or with nil that it is not.
func (f *Follower) setOutage(err error) {
	f.mu.Lock()
	was := f.outage
	f.outage = err
	f.broadcast()
	f.mu.Unlock()
	switch {
	case was == nil && err != nil:
		f.opts.Logger.Warn("forwarding is held up, and will go on by itself", "cause", err)
	case was != nil && err == nil:
		f.opts.Logger.Info("forwarding goes on")
		signal(f.audit)
	}
}
