package jetstream

import "sync"

const maxHeads = 4096

// heads remembers the last run that this store wrote to each thread, until its turn
// or session ends, which saves a round trip. A stale one is harmless, since the
// server checks every write.
type heads struct {
	mu   sync.Mutex
	runs map[string]run
}

// take removes a thread's head and returns it, or the zero run.
func (h *heads) take(threadID string) run {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.runs[threadID]
	delete(h.runs, threadID)
	return r
}

func (h *heads) put(threadID string, r run) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.runs == nil || len(h.runs) == maxHeads {
		h.runs = map[string]run{}
	}
	r.body = nil
	h.runs[threadID] = r
}
