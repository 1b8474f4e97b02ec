package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver/internal/heal"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/backoff"
)

// maxHoldUp is how long a recorder that can be replaced may hold up the session.
const maxHoldUp = 2 * time.Second

// errNoRecorder ends the first attempt of a session that begins without a recorder.
var errNoRecorder = errors.New("there is no recorder yet")

// record gives the session's lines to rec and its successors. Call the result once the
// feeds are closed.
func (p *proxy) record(ctx context.Context, rec *steno.Recorder) (finish func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	r := &recording{proxy: p}
	if first := r.begin(ctx, rec); !rec.Emitting() {
		first.fail(errNoRecorder)
	}
	f := p.openFeed(ctx, "recording", r.take)
	f.giveUp = func(cause error) { r.current.Load().fail(cause) }
	if p.Reopen != nil {
		f.patience = min(f.patience, maxHoldUp)
	}
	watching, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		r.watch(watching, ctx)
	}()
	return func() {
		defer cancel()
		defer time.AfterFunc(p.StallTimeout, cancel).Stop()
		stop()
		<-stopped
		r.finish(ctx)
	}
}

// watch acts on each recorder's fault until watching ends. Attempts last as long as ctx.
func (r *recording) watch(watching, ctx context.Context) {
	checks := time.NewTicker(time.Second)
	defer checks.Stop()
	for {
		a := r.current.Load()
		select {
		case <-a.rec.Failed():
			a.fail(a.rec.Err())
		case <-a.ctx.Done():
		case <-checks.C:
			err := r.proxy.Check(watching)
			if err == nil {
				continue
			}
			a.fail(err)
		case <-watching.Done():
			return
		}
		cause := context.Cause(a.ctx)
		if r.proxy.Reopen == nil {
			r.fail(cause)
			return
		}
		if !errors.Is(cause, errNoRecorder) {
			r.proxy.warn(fmt.Errorf("recording is interrupted, and will catch up from Codex's session files: %w", cause))
		}
		wait := backoff.Wait{Next: 100 * time.Millisecond, Limit: 5 * time.Second}
		for r.replace(watching, ctx, false) != nil {
			if !wait.Sleep(watching) {
				return
			}
		}
	}
}

// fail reports that the recording has ended for good.
func (r *recording) fail(cause error) {
	r.failOnce.Do(func() { r.proxy.fault(fmt.Errorf("recording has failed: %w", cause)) })
}

// finish records the end of the session, with one more recorder if the current one fails.
func (r *recording) finish(ctx context.Context) {
	a := r.current.Load()
	err := cmp.Or(context.Cause(a.ctx), a.rec.Err(), r.proxy.Check(ctx))
	if r.proxy.Reopen == nil {
		// After a fault the end is recorded all the same, without a wait for a stalled sink.
		if err = cmp.Or(err, a.rec.End(a.ctx)); err != nil {
			r.fail(err)
		}
		return
	}
	for _, t := range r.threads.byID {
		if err == nil {
			err = r.readAgain(a, t, true)
		}
	}
	if err == nil {
		err = cmp.Or(a.rec.End(a.ctx), a.rec.Flush(a.ctx))
	}
	switch {
	case err == nil:
	case ctx.Err() != nil:
		r.fail(fmt.Errorf("%w: the proxy waited for %v", steno.ErrStalled, r.proxy.StallTimeout))
	default:
		a.fail(err)
		if !errors.Is(err, errNoRecorder) {
			r.proxy.warn(fmt.Errorf("recording is behind at the session's end: %w", err))
		}
		if err := r.replace(ctx, ctx, true); err != nil {
			r.fail(err)
		}
	}
}

// replace puts a new recorder in the place of one that was given up, and returns nil
// once its sink has caught up. opening bounds the waits, and ctx the new attempt.
func (r *recording) replace(opening, ctx context.Context, exited bool) error {
	old := r.current.Load()
	_ = old.rec.Detach(old.ctx) // what it has not delivered is read from the rollouts
	rec, err := r.proxy.Reopen(opening)
	if err != nil {
		return err
	}
	r.mu.Lock()
	a := r.begin(ctx, rec)
	// The ids sort by time, so that a parent comes before its sub-agents.
	for _, id := range slices.Sorted(maps.Keys(r.threads.byID)) {
		if err := r.catchUp(a, r.threads.byID[id], exited); err != nil {
			a.fail(err)
			break
		}
	}
	r.mu.Unlock()
	if exited && a.ctx.Err() == nil {
		err = rec.End(a.ctx)
	}
	if err = cmp.Or(context.Cause(a.ctx), err); err == nil {
		err = rec.Flush(a.ctx)
	}
	if err != nil {
		a.fail(err)
		return err
	}
	r.proxy.warn(errors.New("recording has caught up"))
	return nil
}

// catchUp gives a new recorder a thread's rollout, and then what it takes to follow the
// thread from the next line on.
func (r *recording) catchUp(a *attempt, t *thread, exited bool) error {
	result, err := t.resumeResult()
	if err != nil {
		return err
	}
	params := fmt.Appendf(nil, `{"threadId":%q}`, t.id)
	if t.isNew && t.lastTurn == "" { // it has no rollout yet
		return a.rec.Called(a.ctx, "thread/start", nil, result)
	}
	history, unread := r.history(a.ctx, t, exited)
	if unread == nil {
		history = heal.WithUnobserved(history, func(turn heal.Turn) bool { return t.unrepeatable[turn.ID] })
	} else if history, err = r.standIn(a, t, result, unread); err != nil {
		return err
	}
	t.caughtUp = unread == nil
	// As for a thread that was out of its sight, the recorder then takes the total from history.
	errs := []error{
		a.rec.Called(a.ctx, "thread/read", params, result),
		a.rec.Called(a.ctx, "thread/unsubscribe", params, nil),
		heal.Append(a.ctx, a.rec, history),
		a.rec.Called(a.ctx, "thread/resume", params, result),
	}
	if unread != nil && t.lastTotal != nil {
		errs = append(errs, a.rec.Received(a.ctx, t.lastTotal))
	}
	if r.withheld != "" {
		errs = append(errs, r.noteWithheld(a, t.id))
	}
	if t.running {
		errs = append(errs, a.rec.Notified(a.ctx, "turn/started", fmt.Appendf(nil, `{"threadId":%q,"turn":{"id":%q}}`, t.id, t.lastTurn)))
	}
	if t.closed {
		errs = append(errs, a.rec.Notified(a.ctx, "thread/closed", params))
	}
	return cmp.Or(errs...)
}

// standIn returns what takes the place of a rollout that cannot be read: a gap note,
// unless the sink has the thread's last turn to its end.
func (r *recording) standIn(a *attempt, t *thread, result []byte, unread error) ([]envelope.Envelope, error) {
	for e, err := range a.rec.History(a.ctx, t.id, 0) {
		switch {
		case errors.Is(err, steno.ErrDamaged):
			return nil, nil // the recorder names it
		case err != nil:
			return nil, err
		case e.Kind == envelope.TurnEnded && e.TurnID == t.lastTurn && !e.Provisional():
			return nil, nil
		}
	}
	r.proxy.warn(fmt.Errorf("thread %s cannot be caught up from its rollout: %w", t.id, unread))
	return heal.UnreadPast(result, t.lastTurn), nil
}

// readAgain appends what the rollout did not have yet when the thread was caught up.
func (r *recording) readAgain(a *attempt, t *thread, exited bool) error {
	if !t.caughtUp {
		return nil
	}
	t.caughtUp = false
	history, err := r.history(a.ctx, t, exited)
	if err != nil {
		r.proxy.warn(fmt.Errorf("thread %s cannot be checked against its rollout: %w", t.id, err))
	}
	return heal.Append(a.ctx, a.rec, history)
}

func (r *recording) history(ctx context.Context, t *thread, exited bool) ([]envelope.Envelope, error) {
	if t.ephemeral {
		return nil, errors.New("it is ephemeral")
	}
	return heal.RolloutBefore(ctx, r.threads.rolloutPath(t), t.id, exited || t.closed, time.Now())
}
