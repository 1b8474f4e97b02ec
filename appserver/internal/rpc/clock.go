package rpc

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// A clock measures the time spent listening to Codex. It stands still while the
// listener has the read loop, since no response can be seen then, however promptly
// Codex sent it.
type clock struct {
	mu      sync.Mutex
	counted time.Duration
	since   time.Time // zero while stopped
}

func (c *clock) start() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.since = time.Now()
}

func (c *clock) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counted += time.Since(c.since)
	c.since = time.Time{}
}

func (c *clock) now() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.since.IsZero() {
		return c.counted
	}
	return c.counted + time.Since(c.since)
}

// withTimeout is [context.WithTimeout] by this clock. The context's cause wraps
// [context.DeadlineExceeded].
func (c *clock) withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelCauseFunc) {
	const resolution = 10 * time.Millisecond // keeps a stopped clock from being polled hard
	ctx, cancel := context.WithCancelCause(ctx)
	began := c.now()
	go func() {
		for left := timeout; left > 0; left = timeout - (c.now() - began) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(max(left, resolution)):
			}
		}
		cancel(fmt.Errorf("no response from Codex in %v: %w", timeout, context.DeadlineExceeded))
	}()
	return ctx, cancel
}
