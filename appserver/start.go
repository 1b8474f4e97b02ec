package appserver

import (
	"context"
	"errors"
	"fmt"

	"github.com/sourcegraph/jsonrpc2"
)

// Run is [Thread.Start] with no options and then [Turn.Wait]: the error is nil only if
// the turn completed. The turn is returned with an error too, if there is one by then.
//
// If ctx ends first, Run returns at once and has the turn interrupted. The thread's
// next prompt waits for that.
func (t *Thread) Run(ctx context.Context, prompt string) (*Turn, error) {
	if err := t.ready(ctx); err != nil {
		return nil, err
	}
	var (
		turn             *Turn
		failure          error
		started, settled = make(chan struct{}), make(chan struct{})
	)
	go func() {
		defer close(settled)
		// A start is seen through even if ctx ends, or its turn could not be stopped.
		detached := context.WithoutCancel(ctx)
		turn, failure = t.start(detached, prompt, nil)
		close(started)
		if failure == nil && t.conn.await(ctx, turn.ended) != nil {
			_ = turn.stop(detached) // no one is left to tell, and Close tries again
		}
	}()
	defer func() {
		if ctx.Err() != nil {
			t.abandoned.Store(&settled)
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
	if settled := t.abandoned.Load(); settled != nil {
		if err := t.conn.await(ctx, *settled); err != nil {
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
		turn, fresh := t.conn.turns.claim(t.conn, t.id, false)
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
	turn, fresh := t.conn.turns.claim(t.conn, t.id, true)
	if !fresh {
		return nil, fmt.Errorf("review/start: thread %s is running a turn", t.id)
	}
	target := object{"type": "uncommittedChanges"}
	if instructions != "" {
		target = object{"type": "custom", "instructions": instructions}
	}
	return t.begin(ctx, turn, "review/start", object{"target": target, "delivery": "inline"})
}

// begin asks Codex for the turn that was claimed.
func (t *Thread) begin(ctx context.Context, turn *Turn, method string, params object) (*Turn, error) {
	params["threadId"] = t.id
	request := t.conn.turns.ask(turn)
	err := t.conn.call(ctx, method, params, nil, jsonrpc2.PickID(jsonrpc2.ID{Str: request, IsString: true}))
	if turn = t.conn.turns.answered(request, err); err != nil {
		return nil, err
	}
	return turn, nil
}
