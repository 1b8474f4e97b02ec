package feed

import (
	"context"
	"iter"
	"time"

	"github.com/steno/steno/store"
)

const minRetry, maxRetry = 50 * time.Millisecond, 5 * time.Second

// watch starts to follow what other writers do to the store.
func (h *Handler) watch() error {
	if err := keepReading(h, h.store.Watch, h.changed, h.setBlind); err != nil {
		return err
	}
	if relay, ok := h.store.(store.Relay); ok {
		return keepReading(h, relay.Snapshots, h.topics.relayed, func(bool) {})
	}
	return nil
}

// keepReading gives use all that open yields, and opens it again when it fails,
// until h is closed. It tells down when an outage begins and ends.
func keepReading[T any](h *Handler, open func(context.Context) (iter.Seq2[T, error], error), use func(T), down func(bool)) error {
	ctx, release := context.WithCancel(h.ctx)
	values, err := open(ctx)
	if err != nil {
		release()
		return err
	}
	h.wg.Go(func() {
		for wait := minRetry; ; wait = min(2*wait, maxRetry) {
			if err == nil {
				down(false)
				for value, failure := range values {
					if err = failure; err != nil {
						break
					}
					use(value)
					wait = minRetry
				}
			}
			if release(); h.ctx.Err() != nil {
				return
			}
			h.opts.Logger.Error("the feed has lost the store, and will try again", "cause", err)
			down(true)
			if !pause(h.ctx, wait) {
				return
			}
			ctx, release = context.WithCancel(h.ctx)
			values, err = open(ctx)
		}
	})
	return nil
}

func (h *Handler) changed(t store.Thread) {
	h.topics.changed(t)
	h.mu.Lock()
	defer h.mu.Unlock()
	for s := range h.sockets {
		if s.list != nil {
			s.list.note(t)
		}
	}
}

// setBlind turns sockets away while changes go unheard, since they would miss
// them in silence. They resume from their cursors afterwards.
func (h *Handler) setBlind(blind bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.blind = blind; blind {
		for s := range h.sockets {
			s.queue.close(storeLost)
		}
	}
}

// pause waits for d, and reports whether ctx lasted.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
