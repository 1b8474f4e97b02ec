// Package backoff spaces out the attempts at something that may fail.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

// A Wait doubles from Next up to Limit.
type Wait struct{ Next, Limit time.Duration }

// Sleep waits, for a time that many clients do not share, or until ctx ends. It
// reports whether ctx still runs.
func (w *Wait) Sleep(ctx context.Context) bool {
	d := w.Step()
	select {
	case <-time.After(d - rand.N(d/4+1)):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Step returns the next wait, for a caller that waits by itself, and doubles the one after.
func (w *Wait) Step() time.Duration {
	d := w.Next
	w.Next = min(2*d, w.Limit)
	return d
}
