package appserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/steno/steno/appserver/internal/rpc"
)

// Run is [Thread.Start] and then [Turn.Wait]: the error is nil only if the turn completed.
// The turn is returned with an error too, if there is one by then. It takes at most one opts.
//
// If ctx ends first, Run returns at once and has the turn interrupted. The thread's
// next prompt waits for that.
func (t *Thread) Run(ctx context.Context, prompt string, opts ...*PromptOptions) (*Turn, error) {
	if len(opts) > 1 {
		return nil, fmt.Errorf("turn/start: a prompt takes one PromptOptions, and got %d", len(opts))
	}
	if err := t.ready(ctx); err != nil {
		return nil, err
	}
	var turn *Turn
	var failure error
	started := make(chan struct{})
	over := make(chan struct{})
	go func() {
		defer close(over)
		// A start is seen through even if ctx ends, or its turn could not be stopped.
		detached := context.WithoutCancel(ctx)
		turn, failure = t.start(detached, prompt, cmp.Or(opts...))
		close(started)
		if failure == nil && t.conn.await(ctx, turn.ended) != nil {
			_ = turn.stop(detached) // no one is left to tell, and Close tries again
		}
	}()
	defer func() {
		if ctx.Err() != nil {
			t.abandoned.Store(&over)
		}
	}()
	if err := t.conn.await(ctx, started); err != nil {
		return nil, err
	}
	if failure != nil {
		return nil, failure
	}
	return turn, turn.Wait(ctx)
}

// ready waits until no abandoned turn is left, whose interrupt would discard a prompt.
func (t *Thread) ready(ctx context.Context) error {
	if over := t.abandoned.Load(); over != nil {
		if err := t.conn.await(ctx, *over); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// Start sends a prompt, and returns the turn that it belongs to without waiting
// for its end. If a turn is running, the prompt steers it and that turn is
// returned; that fails for a review, a compaction, or a prompt with
// [PromptOptions.Params]. ctx bounds only the sending, and a start that is given up
// may still take effect.
func (t *Thread) Start(ctx context.Context, prompt string, opts *PromptOptions) (*Turn, error) {
	if err := t.ready(ctx); err != nil {
		return nil, err
	}
	return t.start(ctx, prompt, opts)
}

func (t *Thread) start(ctx context.Context, prompt string, opts *PromptOptions) (*Turn, error) {
	for {
		turn, fresh := t.conn.turns.claim(t.id, false)
		if fresh {
			return t.begin(ctx, turn, "turn/start", orZero(opts).params(prompt))
		}
		// Not turn/start, to which Codex 0.147 responds with the id of no turn, and
		// with success even where it drops the prompt.
		if err := turn.Steer(ctx, prompt, opts); err == nil {
			return turn, nil
		} else if !errors.Is(err, ErrTurnEnded) {
			return nil, err
		}
	}
}

// Review starts a code review as a turn of the thread, without waiting for its
// end. With no instructions it reviews the uncommitted changes. It fails if a turn
// is running.
func (t *Thread) Review(ctx context.Context, instructions string) (*Turn, error) {
	if err := t.ready(ctx); err != nil {
		return nil, err
	}
	turn, fresh := t.conn.turns.claim(t.id, true)
	if !fresh {
		return nil, fmt.Errorf("review/start: thread %s is running a turn", t.id)
	}
	target := rpc.Object{"type": "uncommittedChanges"}
	if instructions != "" {
		target = rpc.Object{"type": "custom", "instructions": instructions}
	}
	return t.begin(ctx, turn, "review/start", rpc.Object{"target": target, "delivery": "inline"})
}

// begin asks Codex for the turn that was claimed.
func (t *Thread) begin(ctx context.Context, turn *Turn, method string, params rpc.Object) (*Turn, error) {
	params["threadId"] = t.id
	request := t.conn.turns.ask(turn)
	err := t.conn.wire.CallAs(ctx, request, method, params)
	turn = t.conn.turns.answered(request, err)
	if err != nil {
		return nil, err
	}
	return turn, nil
}
