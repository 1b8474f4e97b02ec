package feed

import (
	"cmp"
	"context"
	"io"
	"iter"
	"time"

	"github.com/steno/steno/internal/backoff"
	"github.com/steno/steno/store"
)

const minRetry, maxRetry = 50 * time.Millisecond, 5 * time.Second

// watch starts to follow what other writers do to the store.
func (h *Handler) watch() error {
	changes := source[store.Thread]{open: h.store.Watch, use: h.changed, maxWait: maxRetry}
	changes.report = func(err error) {
		if err != nil {
			h.opts.Logger.Error("the feed has lost the store, and will try again", "cause", err)
		}
		h.setBlind(err != nil)
	}
	changes.connect(h.ctx)
	if changes.err != nil {
		changes.disconnect()
		return changes.err
	}
	h.wg.Go(func() { changes.run(h.ctx) })
	h.wg.Go(h.watchLeases)
	if h.opts.AuthorizeThread != nil {
		h.wg.Go(h.reauthorize)
	}

	if relay, ok := h.store.(store.Relay); ok {
		// A refusal may be for good, so it is not asked for often.
		snapshots := source[store.Snapshot]{open: relay.Snapshots, use: h.topics.relayed, maxWait: time.Minute}
		snapshots.report = func(err error) {
			if err != nil {
				h.opts.Logger.Warn("the store relays no ephemerals, so items show once they are complete", "cause", err)
			}
		}
		snapshots.connect(h.ctx)
		h.wg.Go(func() { snapshots.run(h.ctx) })
	}
	return nil
}

// A source is a sequence from the store that is opened again whenever it fails.
type source[T any] struct {
	open    func(context.Context) (iter.Seq2[T, error], error)
	use     func(T)
	report  func(error) // is given the cause as an outage begins, and nil as it ends
	maxWait time.Duration

	values     iter.Seq2[T, error]
	err        error
	disconnect context.CancelFunc
}

func (s *source[T]) connect(ctx context.Context) {
	ctx, s.disconnect = context.WithCancel(ctx)
	s.values, s.err = s.open(ctx)
}

// run goes on from the first connect until ctx ends.
func (s *source[T]) run(ctx context.Context) {
	wait := backoff.Wait{Next: minRetry, Limit: s.maxWait}
	down := false
	for {
		if s.err == nil {
			down = false
			s.report(nil)
			for value, err := range s.values {
				s.err = err
				if err != nil {
					break
				}
				s.use(value)
				wait.Next = minRetry
			}
		}
		s.disconnect()
		if ctx.Err() != nil {
			return
		}
		if !down {
			down = true
			s.report(cmp.Or(s.err, io.EOF))
		}
		if !wait.Sleep(ctx) {
			return
		}
		s.connect(ctx)
	}
}

func (h *Handler) changed(t store.Thread) {
	h.topics.changed(t)
	h.announcing.Lock()
	defer h.announcing.Unlock()
	d, _ := h.describe(h.ctx, t) // if its lease cannot be read, it is in flight until the next poll
	h.announce(d)
}

// setBlind turns sockets away while changes go unheard, since they would miss
// them in silence. They resume from their cursors afterwards.
func (h *Handler) setBlind(blind bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.blind = blind
	if blind {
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
