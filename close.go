package steno

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// Failed returns a channel that is closed at the recorder's one terminal fault:
// a stall, or an error from the sink. Closing the recorder does not close it. With
// the gate closed it is nil, and so never ready.
func (r *Recorder) Failed() <-chan struct{} {
	if !r.Emitting() {
		return nil
	}
	return r.writer.failed
}

// Err returns the terminal fault, or nil.
func (r *Recorder) Err() error {
	if !r.Emitting() {
		return nil
	}
	return r.writer.fault()
}

// Flush waits until the sink has all that was recorded before the call, and then
// flushes it, if it is a [Flusher].
func (r *Recorder) Flush(ctx context.Context) error {
	if !r.Emitting() {
		return nil
	}
	if err := r.deliver(ctx); err != nil {
		return err
	}
	if err := r.buffer.Drain(ctx); err != nil {
		return err
	}
	err := flush(ctx, r.writer.sink)
	if err != nil && ctx.Err() == nil {
		r.buffer.Fail(err)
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
	r.closed = true
	if ended {
		r.mapper.End()
	}
	r.enqueue(r.mapper.Take(), r.mapper.Now())
	if r.clock.timer != nil {
		r.clock.timer.Stop()
	}
	r.mu.Unlock()

	err := r.Flush(ctx)
	r.writer.stop()
	if err == nil {
		return nil
	}
	r.delivering <- struct{}{} // no caller is left between the backlog and the buffer
	defer func() { <-r.delivering }()
	undelivered := &UndeliveredError{Count: r.Stats().Queued, Err: cmp.Or(r.Err(), err)}
	if unsafe, ok := errors.AsType[*UndeliveredError](err); ok {
		undelivered.Count, undelivered.Err = undelivered.Count+unsafe.Count, unsafe.Err
	} else {
		undelivered.Count += r.held(ctx)
	}
	return undelivered
}

// held returns how many envelopes a [Flusher] has accepted and not made safe. It
// does not wait for them, and leaves behind a sink that ignores its context.
func (r *Recorder) held(ctx context.Context) int {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	answer := make(chan error, 1)
	go func() { answer <- flush(ctx, r.writer.sink) }()
	select {
	case err := <-answer:
		if unsafe, ok := errors.AsType[*UndeliveredError](err); ok {
			return unsafe.Count
		}
	case <-time.After(stopGrace):
	}
	return 0
}
