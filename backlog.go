package steno

import (
	"context"
	"time"

	"github.com/steno/steno/envelope"
)

// A backlog is what has been mapped and is not yet in the buffer. It is empty
// unless a caller is waiting for room, or gave up waiting.
type backlog struct {
	envelopes []envelope.Envelope
	head      int
	bytes     int
	// stranded is whether a goroutine is delivering for a caller that gave up.
	stranded bool
	// unsettled is the start of a turn whose thread the mapper is yet to be told about.
	unsettled *envelope.Envelope
}

func (b *backlog) waiting() []envelope.Envelope { return b.envelopes[b.head:] }

func (b *backlog) pop() {
	b.bytes -= b.envelopes[b.head].Size()
	b.envelopes[b.head] = envelope.Envelope{}
	if b.head++; b.head == len(b.envelopes) {
		b.envelopes, b.head = b.envelopes[:0], 0
		if cap(b.envelopes) > maxBatch {
			b.envelopes = nil
		}
	}
}

// A clock paces ephemerals: by a recording's own times, or by the wall with a
// timer for the last state of a quiet item.
type clock struct {
	recorded time.Time
	timer    *time.Timer
	alarm    time.Time // when the timer will fire; zero if it will not
}

// untimedStep is how long a message is taken to last in a recording without times.
const untimedStep = 10 * time.Millisecond

func (r *Recorder) now(messageTime time.Time) time.Time {
	c := &r.clock
	switch {
	case !r.opts.Offline:
		return time.Now()
	case messageTime.IsZero():
		c.recorded = c.recorded.Add(untimedStep)
	default:
		c.recorded = messageTime
	}
	return c.recorded
}

// enqueue paces envelopes into the backlog, and reports whether anything waits there.
func (r *Recorder) enqueue(envelopes []envelope.Envelope, messageTime time.Time) bool {
	b, old := &r.backlog, len(r.backlog.envelopes)
	if r.opts.NoEphemeral {
		b.envelopes = append(b.envelopes, envelopes...)
	} else {
		now := r.now(messageTime)
		b.envelopes = r.pacer.Due(b.envelopes, now)
		for i := range envelopes {
			b.envelopes = r.pacer.Offer(b.envelopes, &envelopes[i], now)
		}
		r.setAlarm()
	}
	clear(envelopes)
	for i := old; i < len(b.envelopes); i++ {
		b.bytes += b.envelopes[i].Size()
	}
	return len(b.waiting()) > 0
}

func (r *Recorder) setAlarm() {
	c := &r.clock
	next, held := r.pacer.Next()
	if !held || r.opts.Offline || r.closed || !c.alarm.IsZero() && !next.Before(c.alarm) {
		return
	}
	if c.alarm = next; c.timer == nil {
		c.timer = time.AfterFunc(time.Until(next), r.releaseSnapshots)
	} else {
		c.timer.Reset(time.Until(next))
	}
}

func (r *Recorder) releaseSnapshots() {
	if r.lock() != nil {
		return
	}
	r.clock.alarm = time.Time{}
	r.enqueue(nil, time.Time{})
	r.mu.Unlock()
	_ = r.move(r.writer.ctx) // an error is the fault or the close, which callers learn of
}

// resendSnapshots makes up for ephemerals that the buffer dropped, any of which
// may have been the last state of a quiet item.
func (r *Recorder) resendSnapshots() {
	if r.lock() != nil {
		return
	}
	defer r.mu.Unlock()
	r.pacer.Again()
	r.setAlarm()
}

// deliver moves the backlog to the buffer. If ctx ends first, a goroutine that
// lives no longer than the writer takes over.
func (r *Recorder) deliver(ctx context.Context) error {
	err := r.move(ctx)
	if err == nil || ctx.Err() == nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.backlog.stranded && !r.closed {
		r.backlog.stranded = true
		go func() { _ = r.move(r.writer.ctx) }() // an error is the fault or the close
	}
	return err
}

// move empties the backlog, in order.
func (r *Recorder) move(ctx context.Context) error {
	select {
	case r.delivering <- struct{}{}:
	default:
		select {
		case r.delivering <- struct{}{}: // the holder lets go at a fault
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer func() { <-r.delivering }()

	for b := &r.backlog; ; {
		if err := r.settle(ctx); err != nil {
			return err
		}
		r.mu.Lock()
		if len(b.waiting()) == 0 {
			b.stranded = false
			r.mu.Unlock()
			return nil
		}
		e := b.waiting()[0]
		r.mu.Unlock()
		if err := r.put(ctx, &e); err != nil {
			return err
		}
		r.mu.Lock()
		b.pop()
		if e.Kind == envelope.TurnStarted && !e.Recovered && r.writer.stored && r.mapper.Unsettled(e.ThreadID) {
			b.unsettled = new(e)
		}
		r.mu.Unlock()
	}
}

func (r *Recorder) put(ctx context.Context, e *envelope.Envelope) error {
	if !e.Ephemeral || !r.opts.Offline {
		return r.buffer.Put(ctx, *e)
	}
	// Alone in the buffer, an ephemeral is neither dropped nor replaced.
	if err := r.buffer.Drain(ctx); err != nil {
		return err
	}
	if err := r.buffer.Put(ctx, *e); err != nil {
		return err
	}
	return r.buffer.Drain(ctx)
}

// release passes on that the mapper has forgotten a thread, with r.mu held. The writer
// sees only the buffer, so it is not told while the backlog may have more of the thread.
func (r *Recorder) release(threadID string) {
	if len(r.backlog.waiting()) == 0 {
		r.writer.release(threadID)
	}
}

// settle tells the mapper where the stored transcript left a thread, before the
// first bill of its first turn here. The writer learns that with the turn's start.
func (r *Recorder) settle(ctx context.Context) error {
	start := r.backlog.unsettled // only the holder of r.delivering touches it
	if start == nil {
		return nil
	}
	if err := r.buffer.Drain(ctx); err != nil {
		return err
	}
	mark := r.writer.before(start.ThreadID, start.TurnID)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.mapper.Settle(start.ThreadID, mark.Total, mark.Model)
	r.backlog.unsettled = nil
	return nil
}
