package appserver

import (
	"cmp"
	"context"
	"fmt"

	"github.com/steno/steno/appserver/internal/rpc"
	"github.com/steno/steno/usage"
)

// A Turn is Codex's work on one prompt or review. It is safe for concurrent use.
type Turn struct {
	conn     *Conn
	threadID string
	review   bool

	// Each channel is closed once, by the tracker.
	named   chan struct{} // the turn has an id, or has ended
	started chan struct{} // Codex is at work on it, or it has ended
	ended   chan struct{}

	// Guarded by the tracker's lock.
	id        string
	startedAs string // the id in turn/started, which differs for a review
	grantedAs string // the id in the response that granted it
	faulted   bool   // the thread has reported a system error
	idle      bool   // the thread has stopped work, so the turn's end is the next news of it
	err       error
	answer    string
	bill      usage.Tokens
	changes   map[string][]string // the paths of each change of files that has yet to end, by item
}

// ID returns the id that the turn's envelopes carry.
func (t *Turn) ID() string {
	t.conn.turns.mu.Lock()
	defer t.conn.turns.mu.Unlock()
	return t.id
}

// Answer returns the last message that the model has completed in the turn.
// It is as Codex gave it: only the transcript is redacted.
func (t *Turn) Answer() string {
	t.conn.turns.mu.Lock()
	defer t.conn.turns.mu.Unlock()
	return t.answer
}

// Bill returns the sum of the turn's bills, which is final once [Turn.Wait] has seen the
// turn end. A sub-agent is billed in a thread of its own.
func (t *Turn) Bill() usage.Tokens {
	t.conn.turns.mu.Lock()
	defer t.conn.turns.mu.Unlock()
	return t.bill
}

// activeID returns the id by which Codex lets the turn be interrupted.
func (t *Turn) activeID() string {
	t.conn.turns.mu.Lock()
	defer t.conn.turns.mu.Unlock()
	return cmp.Or(t.startedAs, t.id)
}

// dropped reports whether the prompt met a review or a compaction whose start had
// not been read yet. Codex 0.147 grants it all the same, under the id of no turn,
// and tells of the loss only by the thread's status. It needs the tracker's lock.
func (t *Turn) dropped() bool {
	return t.faulted && !t.review && t.grantedAs != "" && t.grantedAs != t.id
}

// Wait waits for the turn's end, however long that takes, and returns nil if it
// completed. Otherwise the error is [ErrInterrupted], wraps [ErrTurnFailed], or is
// that of the connection or of ctx. The end of ctx leaves the turn running. A turn
// that Codex accepts and does not start within [Options.CallTimeout] has failed.
//
// The recorder has the turn's end before Wait sees it; [steno.Recorder.Flush] then
// waits for the sink. A command can outlive its turn.
func (t *Turn) Wait(ctx context.Context) error {
	starting, cancel := t.conn.wire.Bound(ctx)
	err := t.conn.await(starting, t.started)
	cancel()
	if err != nil && ctx.Err() == nil && t.conn.Err() == nil {
		t.conn.turns.neverStarted(t, err)
	}
	if err := t.conn.await(ctx, t.ended); err != nil {
		return err
	}
	return t.err
}

// Steer adds a prompt to the turn. The error wraps [ErrTurnEnded] if that came
// too late. opts must have no Params.
//
// Success means that Codex accepted the prompt, not that the model saw it: an
// interrupt can still discard it. The proof is its user_message in the transcript,
// which has the [PromptOptions.ClientID].
func (t *Turn) Steer(ctx context.Context, prompt string, opts *PromptOptions) error {
	ctx, cancel := t.conn.wire.Bound(ctx)
	defer cancel()
	err := t.conn.await(ctx, t.started)
	if err == nil && !happened(t.ended) {
		o := orZero(opts)
		if len(o.Params) > 0 {
			return fmt.Errorf("turn/steer: thread %s is running a turn, which cannot take a prompt's Params", t.threadID)
		}
		params := o.params(prompt)
		params["threadId"] = t.threadID
		params["expectedTurnId"] = t.ID()
		if err = t.conn.Call(ctx, "turn/steer", params, nil); !rpc.NoSuchTurn(err) {
			return err
		}
		err = t.conn.await(ctx, t.ended)
	}
	if err == nil {
		err = ErrTurnEnded
	}
	return fmt.Errorf("turn/steer: %w", err)
}

// Interrupt asks Codex to stop the turn; [Turn.Wait] tells how it ended. It does
// nothing to a turn that is over.
//
// The request goes out even while a sink holds up Codex's output, though Interrupt
// then returns only with the response, or when ctx ends.
func (t *Turn) Interrupt(ctx context.Context) error {
	ctx, cancel := t.conn.wire.Bound(ctx)
	defer cancel()
	// Codex may never respond for a turn that ends by itself meanwhile.
	go func() {
		_ = t.conn.await(ctx, t.ended)
		if happened(t.ended) {
			cancel()
		}
	}()
	// The first try does not wait for news of the start, which a sink may hold up,
	// and so it can come too early.
	var err error
	for _, ready := range []chan struct{}{t.named, t.started} {
		if err = t.conn.await(ctx, ready); err != nil || happened(t.ended) {
			break
		}
		err = t.conn.Call(ctx, "turn/interrupt", rpc.Object{"threadId": t.threadID, "turnId": t.activeID()}, nil)
		if !rpc.NoSuchTurn(err) {
			break
		}
	}
	if rpc.NoSuchTurn(err) {
		_ = t.conn.await(ctx, t.ended)
	}
	if happened(t.ended) {
		return nil
	}
	return err
}

// stop interrupts the turn and waits for its end.
func (t *Turn) stop(ctx context.Context) error {
	ctx, cancel := t.conn.wire.Bound(ctx)
	defer cancel()
	if err := t.Interrupt(ctx); err != nil {
		return err
	}
	return t.conn.await(ctx, t.ended)
}
