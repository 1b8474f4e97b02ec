package store

import (
	"context"
	"fmt"
	"iter"

	"github.com/steno/steno/envelope"
)

// Follow yields a thread's envelopes from seq from, and then each new one, with
// no gap or repeat. It waits for a thread that does not exist yet. It ends only
// with an error: that of ctx or the store, or one that wraps [ErrNotFound] if the
// thread is deleted.
func Follow(ctx context.Context, s Store, threadID string, from int64) iter.Seq2[envelope.Envelope, error] {
	return func(yield func(envelope.Envelope, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		changes, err := s.Watch(ctx)
		if err != nil {
			yield(envelope.Envelope{}, err)
			return
		}
		next := max(from, 0)
		catchUp := func() bool {
			for e, err := range s.History(ctx, threadID, next) {
				if err == nil && e.Seq != next {
					e = envelope.Envelope{}
					err = fmt.Errorf("%w: thread %q lacks seq %d", ErrDamaged, threadID, next)
				}
				if !yield(e, err) || err != nil {
					return false
				}
				next++
			}
			return true
		}
		if !catchUp() {
			return
		}
		for t, err := range changes {
			if err == nil && t.ID == threadID && t.NextSeq == 0 {
				err = fmt.Errorf("%w: %s was deleted", ErrNotFound, threadID)
			}
			if err != nil {
				yield(envelope.Envelope{}, err)
				return
			}
			if t.ID == threadID && t.NextSeq > next && !catchUp() {
				return
			}
		}
	}
}
