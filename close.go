package steno

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/pipeline"
)

// Failed returns a channel that is closed at the recorder's one terminal fault:
// a stall, or an error from the sink. Closing the recorder does not close it. With
// the gate closed it is nil, and so never ready.
func (r *Recorder) Failed() <-chan struct{} {
	if !r.Emitting() {
		return nil
	}
	return r.pipeline.Failed()
}

// Err returns the terminal fault, or nil.
func (r *Recorder) Err() error {
	if !r.Emitting() {
		return nil
	}
	return r.pipeline.Err()
}

// Flush waits until the sink has all that was recorded before the call, and then
// flushes it, if it is a [Flusher].
func (r *Recorder) Flush(ctx context.Context) error {
	if !r.Emitting() {
		return nil
	}
	if err := r.pipeline.Drain(ctx); err != nil {
		return err
	}
	err := flush(ctx, r.sink)
	if err != nil && ctx.Err() == nil {
		r.pipeline.Fail(err)
	}
	return err
}

// Close ends the input as [Recorder.End] does, flushes, and stops the recorder.
// It does not close the sink. It returns nil only if all was delivered, and an
// [*UndeliveredError] otherwise. Ending ctx gives up on what is left, which is
// no fault. Later calls return the same result.
func (r *Recorder) Close(ctx context.Context) error { return r.stop(ctx, true) }

// Detach is [Recorder.Close] for a server that lives on: turns and calls that are
// running stay open, for a later recorder with the same store to complete. Only
// the first call of either counts, so a deferred Close does not undo it.
func (r *Recorder) Detach(ctx context.Context) error { return r.stop(ctx, false) }

func (r *Recorder) stop(ctx context.Context, ended bool) error {
	if r.Emitting() {
		r.closeOnce.Do(func() { r.closeErr = r.close(ctx, ended) })
	}
	return r.closeErr
}

func (r *Recorder) close(ctx context.Context, ended bool) error {
	r.mu.Lock()
	var last []envelope.Envelope
	if ended {
		last = r.mapper.End()
	}
	r.pipeline.Seal()
	r.pipeline.Add(last, r.mapper.Now())
	r.mu.Unlock()

	err := r.Flush(ctx)
	count, damage := r.pipeline.Stop()
	if err == nil && damage == nil {
		return nil
	}
	if unsafe, ok := errors.AsType[*UndeliveredError](err); ok {
		count += unsafe.Count
		err = unsafe.Err
	} else if err != nil {
		count += r.held(ctx)
		err = cmp.Or(r.Err(), err)
	}
	if damage != nil {
		err = errors.Join(err, damage)
	}
	return &UndeliveredError{Count: count, Err: err}
}

// held returns how many envelopes a [Flusher] has accepted and not made safe. It
// does not wait for them, and leaves behind a sink that ignores its context.
func (r *Recorder) held(ctx context.Context) int {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	answer := make(chan error, 1)
	go func() { answer <- flush(ctx, r.sink) }()
	select {
	case err := <-answer:
		if unsafe, ok := errors.AsType[*UndeliveredError](err); ok {
			return unsafe.Count
		}
	case <-time.After(pipeline.StopGrace):
	}
	return 0
}
