package appserver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/steno/steno/appserver/internal/rpc"
)

// exitDelay is how long Codex has to exit after its input has ended.
const exitDelay = 5 * time.Second

// Close interrupts the turns that are running, gives the recorder all that Codex
// still has to say, and ends Codex. It does not close the recorder. On a
// connection from [Dial] it only catches up and leaves: turns and server go on.
//
// If ctx ends first, Close gives up on the output and returns in about a second.
// Either way the connection is over when it returns. Close returns nil only if the
// recorder has it all and the connection had not failed. Later calls return the same.
func (c *Conn) Close(ctx context.Context) error {
	c.closeOnce.Do(func() {
		unfinished := c.quiesce(ctx)
		stop := context.AfterFunc(ctx, c.stopRecording)
		unrecorded := c.wire.Shutdown(ctx, exitDelay)
		stop()
		c.stopRecording()
		c.watching.Wait()
		switch {
		case !errors.Is(c.Err(), ErrClosed):
			c.closeErr = c.Err()
		case unrecorded != nil:
			c.closeErr = fmt.Errorf("closing Codex with its output still waiting for the sink: %w", unrecorded)
		case unfinished != nil:
			c.closeErr = fmt.Errorf("closing Codex before it had finished: %w", unfinished)
		}
	})
	return c.closeErr
}

// quiesce brings Codex to rest and catches up with its output. At the end of its
// input Codex exits at once, and says nothing of the turns that it abandons.
func (c *Conn) quiesce(ctx context.Context) error {
	ctx, cancel := c.wire.Bound(ctx)
	defer cancel()
	for {
		// Output keeps its order, so any response shows that what preceded it is read.
		// The interrupts come first, as they must not wait for a paused sink.
		if err := c.interruptAll(ctx); err != nil {
			return err
		}
		err := c.Call(ctx, "thread/loaded/list", rpc.Object{"limit": 1}, nil)
		if err != nil && !rpc.Refused(err) {
			return err
		}
		if c.wire.Shared() || len(c.turns.running()) == 0 {
			return c.describeThreads(ctx)
		}
	}
}

// describeThreads has Codex tell the recorder each thread's repository and role, which
// it knows only after the first turn and does not send unasked.
func (c *Conn) describeThreads(ctx context.Context) error {
	if !c.rec.Emitting() {
		return nil
	}
	for _, id := range c.turns.used() {
		if _, _, err := rpc.ReadThread(ctx, c.Call, id); err != nil && !rpc.Refused(err) {
			return err
		}
	}
	return nil
}

// interruptAll interrupts the running turns together, and waits for their ends.
func (c *Conn) interruptAll(ctx context.Context) error {
	if c.wire.Shared() {
		return nil
	}
	turns := c.turns.running()
	results := make(chan error)
	for _, turn := range turns {
		go func() { results <- turn.stop(ctx) }()
	}
	var first error
	for range turns {
		if err := <-results; first == nil {
			first = err
		}
	}
	return first
}

// abort ends the connection without waiting for Codex or the recorder.
func (c *Conn) abort() {
	c.wire.Fail(ErrClosed)
	c.stopRecording()
	c.wire.Abort()
	c.watching.Wait()
}
