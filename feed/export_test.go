package feed

import "runtime"

// WaitUntilQueued returns once all that was written is in the sockets' queues.
func (h *Handler) WaitUntilQueued() {
	for ts, busy := h.topics, true; busy; runtime.Gosched() {
		ts.mu.Lock()
		busy = false
		for _, t := range ts.byID {
			busy = busy || t.pumping
		}
		ts.mu.Unlock()
	}
}

// Topics returns how many threads the handler remembers.
func (h *Handler) Topics() int {
	h.topics.mu.Lock()
	defer h.topics.mu.Unlock()
	return len(h.topics.byID)
}

// OpenBytes returns the size of the open items that the topics hold.
func (h *Handler) OpenBytes() (n int) {
	h.topics.mu.Lock()
	defer h.topics.mu.Unlock()
	for _, t := range h.topics.byID {
		for _, item := range t.open {
			n += item.snapshot.Size()
		}
	}
	return n
}
