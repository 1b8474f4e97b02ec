package appserver

import (
	"context"
	"errors"
	"fmt"
	"time"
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
		unsettled := c.settle(ctx)
		c.fail(ErrClosed)
		c.transport.hangUp()
		c.awaitEnd(ctx)
		switch {
		case !errors.Is(c.Err(), ErrClosed):
			c.closeErr = c.Err()
		case c.unrecorded != nil:
			c.closeErr = fmt.Errorf("closing Codex with its output still waiting for the sink: %w", c.unrecorded)
		case unsettled != nil:
			c.closeErr = fmt.Errorf("closing Codex before it had finished: %w", unsettled)
		}
	})
	return c.closeErr
}

// settle brings Codex to rest and catches up with its output. At the end of its
// input Codex exits at once, and says nothing of the turns that it abandons.
func (c *Conn) settle(ctx context.Context) error {
	ctx, cancel := c.bound(ctx)
	defer cancel()
	for {
		// Output keeps its order, so any response shows that what preceded it is read.
		// The interrupts come first, as they must not wait for a paused sink.
		if err := c.interruptAll(ctx); err != nil {
			return err
		}
		err := c.Call(ctx, "thread/loaded/list", object{"limit": 1}, nil)
		if err != nil && !refused(err) {
			return err
		}
		if c.shared || len(c.turns.running()) == 0 {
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
		if _, _, err := readThread(ctx, c.Call, id); err != nil && !refused(err) {
			return err
		}
	}
	return nil
}

// interruptAll interrupts the running turns together, and waits for their ends.
func (c *Conn) interruptAll(ctx context.Context) error {
	if c.shared {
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

// awaitEnd waits for Codex's output to end, and forces that when it takes too long.
func (c *Conn) awaitEnd(ctx context.Context) {
	defer c.stopRecording()
	stop := context.AfterFunc(ctx, c.stopRecording)
	defer stop()
	patience, cancel := c.clock.withTimeout(ctx, exitDelay)
	defer cancel(nil)
	select {
	case <-c.rpc.DisconnectNotify():
	case <-patience.Done():
		c.transport.abort()
	}
	c.loops.Wait()
}

// abort ends the connection without waiting for Codex or the recorder.
func (c *Conn) abort() {
	c.fail(ErrClosed)
	c.stopRecording()
	c.transport.abort()
	c.loops.Wait()
}
