package sqlite

import (
	"context"
	"iter"
	"sync"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

// A hub fans changes out to watchers, and never waits for one. It keeps for each
// the latest state of every thread that changed, and the deletion before that if
// there was one. The zero value is ready, and safe for concurrent use.
type hub struct {
	mu       sync.Mutex
	watchers map[*watcher]bool
}

type watcher struct {
	fail    context.CancelCauseFunc
	wake    chan struct{}
	order   []string
	pending map[string]news
}

type news struct {
	deleted bool
	latest  store.Thread
}

// watch returns what is published from now on, as [store.Store.Watch] does.
func (h *hub) watch(ctx context.Context) iter.Seq2[store.Thread, error] {
	outer := ctx
	ctx, fail := context.WithCancelCause(ctx)
	w := &watcher{fail: fail, wake: make(chan struct{}, 1), pending: map[string]news{}}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.watchers == nil {
		h.watchers = map[*watcher]bool{}
	}
	h.watchers[w] = true
	context.AfterFunc(ctx, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.watchers, w)
	})

	return backend.Once(func(yield func(store.Thread, error) bool) {
		defer fail(nil)
		for ctx.Err() == nil {
			if t, ok := h.take(w); ok {
				if !yield(t, nil) {
					return
				}
				continue
			}
			select {
			case <-w.wake:
			case <-ctx.Done():
			}
		}
		err := outer.Err()
		if err == nil {
			err = context.Cause(ctx)
		}
		yield(store.Thread{}, err)
	})
}

func (h *hub) take(w *watcher) (store.Thread, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(w.order) == 0 {
		return store.Thread{}, false
	}
	id := w.order[0]
	c := w.pending[id]
	if c.deleted && c.latest.NextSeq > 0 {
		w.pending[id] = news{latest: c.latest}
		return store.Thread{ID: id}, true
	}
	w.order = w.order[1:]
	delete(w.pending, id)
	return c.latest, true
}

// publish tells every watcher of a thread's new state; NextSeq 0 is its deletion.
func (h *hub) publish(t store.Thread) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for w := range h.watchers {
		c, queued := w.pending[t.ID]
		if !queued {
			w.order = append(w.order, t.ID)
		}
		w.pending[t.ID] = news{deleted: c.deleted || t.NextSeq == 0, latest: t}
		signal(w.wake)
	}
}

// fail ends the present watchers with err. Later ones are not affected.
func (h *hub) fail(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for w := range h.watchers {
		w.fail(err)
	}
	clear(h.watchers)
}

// idle reports whether nobody watches.
func (h *hub) idle() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.watchers) == 0
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
