package feed

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/steno/steno/store"
)

// leasePoll is how often the open turns are checked for a recorder. With
// [store.HeartbeatLease], it stays under 30 s.
const leasePoll = 2 * time.Second

// openTurns holds the threads whose turn has no end, as clients were last told of
// them. A recorder's death is no change in the store, so the handler has to look.
type openTurns struct {
	mu   sync.Mutex
	byID map[string]thread
}

// withState returns t with whether something records its turn.
func withState(ctx context.Context, s store.Store, t store.Thread) (thread, error) {
	unrecorded, err := store.Unrecorded(ctx, s, t)
	return thread{Thread: t, InFlight: t.Running() && !unrecorded, Unrecorded: unrecorded}, err
}

// describe returns t as clients get it, and remembers it while its turn is open.
func (h *Handler) describe(ctx context.Context, t store.Thread) (thread, error) {
	d, err := withState(ctx, h.store, t)
	d.Name = h.names.Of(ctx, h.store, t)
	if h.opts.AuthorizeThread != nil && t.NextSeq > 0 {
		h.known.remember(t)
	}
	if err == nil && t.Running() {
		h.turns.mu.Lock()
		defer h.turns.mu.Unlock()
		// Only announce replaces an entry, since this tells one client alone.
		if _, known := h.turns.byID[t.ID]; !known {
			h.turns.byID[t.ID] = d
		}
	}
	return d, err
}

// announce tells the listings of a thread's new state. The caller holds h.announcing.
func (h *Handler) announce(d thread) {
	h.turns.mu.Lock()
	if d.Running() {
		h.turns.byID[d.ID] = d
	} else {
		delete(h.turns.byID, d.ID)
	}
	h.turns.mu.Unlock()
	for _, l := range h.listings() {
		l.note(d)
	}
}

// watchLeases announces each open turn that loses its recorder, or gets one again.
func (h *Handler) watchLeases() {
	for pause(h.ctx, leasePoll) {
		if len(h.listings()) == 0 {
			continue
		}
		h.turns.mu.Lock()
		open := maps.Clone(h.turns.byID)
		h.turns.mu.Unlock()
		for _, told := range open {
			// What cannot be read now is asked for again at the next poll.
			if now, err := store.Unrecorded(h.ctx, h.store, told.Thread); err == nil && now != told.Unrecorded {
				h.reannounce(told.ID)
			}
		}
	}
}

// reannounce reads the thread again, since its turn may have ended meanwhile.
func (h *Handler) reannounce(threadID string) {
	h.announcing.Lock()
	defer h.announcing.Unlock()
	t, err := h.store.Thread(h.ctx, threadID)
	if errors.Is(err, store.ErrNotFound) {
		h.announce(thread{Thread: store.Thread{ID: threadID}})
	}
	if err != nil {
		return
	}
	if d, err := h.describe(h.ctx, t); err == nil {
		h.announce(d)
	}
}
