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
	select {
	case <-time.After(w.Next - rand.N(w.Next/4+1)):
	case <-ctx.Done():
	}
	w.Next = min(2*w.Next, w.Limit)
	return ctx.Err() == nil
}
