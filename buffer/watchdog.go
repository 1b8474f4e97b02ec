package buffer

import (
	"fmt"
	"time"
)

// A watchdog measures how long something has waited without progress.
type watchdog struct {
	timeout time.Duration
	timer   *time.Timer
	armed   bool
	since   time.Time
}

func (w *watchdog) progress() {
	if w.armed {
		w.since = time.Now()
	}
}

// watch runs the watchdog for as long as anything waits on the consumer.
func (b *Buffer) watch() {
	w := &b.watchdog
	waiting := b.fault == nil && b.queue.canonical+b.taken.canonical+len(b.blocked)+len(b.drainers) > 0
	if w.timeout < 0 || waiting == w.armed {
		return
	}
	w.armed = waiting
	w.since = time.Now()
	switch {
	case !waiting:
		w.timer.Stop()
	case w.timer == nil:
		w.timer = time.AfterFunc(w.timeout, b.bark)
	default:
		w.timer.Reset(w.timeout)
	}
}

func (b *Buffer) bark() {
	b.mu.Lock()
	defer b.mu.Unlock()
	w := &b.watchdog
	if !w.armed {
		return
	}
	if left := w.timeout - time.Since(w.since); left > 0 {
		w.timer.Reset(left)
		return
	}
	b.fail(fmt.Errorf("%w: no progress for %v", ErrStalled, w.timeout))
}
