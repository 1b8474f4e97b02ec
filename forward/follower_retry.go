package forward

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/steno/steno/internal/backoff"
	"github.com/steno/steno/store"
)

var retries = backoff.Wait{Next: 100 * time.Millisecond, Limit: 15 * time.Second}

// threadFaults are the errors that trying a thread again cannot mend.
var threadFaults = []error{ErrRejected, ErrTooLarge, ErrServerAhead, ErrRenumbered, ErrNoProgress, ErrNotAccepted, store.ErrDamaged}

// trials has the failures that may pass. A thread waits here and not with a worker, so one
// that a destination keeps failing holds up no other.
type trials struct {
	waiting []*followed
	wait    backoff.Wait
	// failing counts the threads whose last delivery failed, and latest is such an error.
	failing  int
	latest   error
	auditErr error
}

// outage returns why something is not reaching the destination, or nil.
func (tr *trials) outage() error {
	if tr.failing == 0 {
		return tr.auditErr
	}
	return cmp.Or(tr.auditErr, tr.latest)
}

// finish takes the outcome of a delivery, and reports whether the thread has begun to fail.
func (f *Follower) finish(t *followed, err error) (began bool) {
	stops := slices.ContainsFunc(threadFaults, func(fault error) bool { return errors.Is(err, fault) })
	var stoppedNow error
	f.changeTrials(func() {
		if err != nil {
			t.snapshots = nil
		}
		if err != nil && !stops {
			began = f.postpone(t, err)
			return
		}
		if t.failing {
			f.resume(t)
		}
		if stops && t.fault == nil {
			t.fault = &ThreadError{ThreadID: t.id, Err: err}
			stoppedNow = t.fault
		} else if !stops {
			t.fault = nil
		}
		t.scheduled = false
		f.schedule(t)
	})
	if stoppedNow != nil {
		f.opts.Logger.Error("a thread is no longer forwarded", "cause", stoppedNow)
	}
	return began
}

func (f *Follower) postpone(t *followed, err error) (began bool) {
	began = !t.failing
	if began {
		f.trials.failing++
	}
	t.failing = true
	f.trials.latest = fmt.Errorf("thread %s: %w", t.id, err)
	f.trials.waiting = append(f.trials.waiting, t)
	signal(f.retry)
	return began
}

// resume takes a failing thread that has got through as a sign that an outage is over.
func (f *Follower) resume(t *followed) {
	t.failing = false
	f.trials.failing--
	f.trials.wait = retries
	f.requeue(len(f.trials.waiting))
	signal(f.audit)
}

// runRetries tries one failed thread at a time while nothing gets through, and else all.
func (f *Follower) runRetries() {
	tried := time.Now()
	for {
		select {
		case <-f.retry:
		case <-f.ctx.Done():
			return
		}
		f.mu.Lock()
		wait := f.trials.wait
		f.trials.wait.Step()
		f.mu.Unlock()
		wait.Sleep(f.ctx)

		f.mu.Lock()
		n := len(f.trials.waiting)
		if f.progress.Before(tried) {
			n = min(n, 1)
		}
		tried = time.Now()
		f.requeue(n)
		f.mu.Unlock()
	}
}

// requeue queues the n threads that have waited longest.
func (f *Follower) requeue(n int) {
	f.queue = append(f.queue, f.trials.waiting[:n]...)
	f.trials.waiting = f.trials.waiting[n:]
	signal(f.work)
	if len(f.trials.waiting) > 0 {
		signal(f.retry)
	}
}

// changeTrials runs change under the lock, and logs if an outage begins or ends with it.
func (f *Follower) changeTrials(change func()) {
	f.mu.Lock()
	before := f.trials.outage()
	change()
	after := f.trials.outage()
	f.broadcast()
	f.mu.Unlock()
	switch {
	case before == nil && after != nil:
		f.opts.Logger.Warn("forwarding is held up, and will go on by itself", "cause", after)
	case before != nil && after == nil:
		f.opts.Logger.Info("forwarding goes on")
	}
}
