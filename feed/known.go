package feed

import (
	"sync"

	"github.com/steno/steno/store"
)

// knownThreads keeps the last state of the threads that clients may have been told of. Of a
// deleted thread the store has only the id, by which a policy on labels cannot say who may
// hear of the deletion. The zero value is ready, and safe for concurrent use.
type knownThreads struct {
	mu   sync.Mutex
	byID map[string]store.Thread
}

// remember makes room by forgetting any other thread.
func (k *knownThreads) remember(t store.Thread) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.byID == nil {
		k.byID = map[string]store.Thread{}
	}
	k.byID[t.ID] = t
	for id := range k.byID {
		if len(k.byID) <= maxKnownThreads {
			break
		}
		if id != t.ID {
			delete(k.byID, id)
		}
	}
}

// last returns a thread as it was remembered, or else only its id.
func (k *knownThreads) last(id string) store.Thread {
	k.mu.Lock()
	defer k.mu.Unlock()
	t := k.byID[id]
	t.ID = id
	return t
}
