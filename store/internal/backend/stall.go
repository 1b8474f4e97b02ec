package backend

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/steno/steno"
)

// Bounded runs one exchange with a store's file or server. Unless limit is 0, it fails
// with [steno.ErrStalled] if that takes longer.
func Bounded(ctx context.Context, limit time.Duration, exchange func(context.Context) error) error {
	if limit <= 0 {
		return exchange(ctx)
	}
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := exchange(bounded)
	if errors.Is(err, context.DeadlineExceeded) && bounded.Err() != nil && ctx.Err() == nil {
		return stalled{fmt.Errorf("stalled: the store did not answer for %v: %w", limit, err)}
	}
	return err
}

// stalled is a [steno.ErrStalled] without its words, which are about a recorder.
type stalled struct{ error }

func (e stalled) Unwrap() []error { return []error{steno.ErrStalled, e.error} }
