package pipeline

import (
	"time"

	"github.com/steno/steno/envelope"
)

// A clock paces ephemerals: by a recording's own times, or by the wall with a
// timer for the last state of a quiet item.
type clock struct {
	recorded time.Time
	timer    *time.Timer
	alarm    time.Time // when the timer will fire; zero if it will not
}

// untimedStep is how long a message is taken to last in a recording without times.
const untimedStep = 10 * time.Millisecond

func (p *Pipeline) now(messageTime time.Time) time.Time {
	switch {
	case !p.opts.Offline:
		return time.Now()
	case messageTime.IsZero():
		p.clock.recorded = p.clock.recorded.Add(untimedStep)
	default:
		p.clock.recorded = messageTime
	}
	return p.clock.recorded
}

// enqueue paces envelopes into the backlog.
func (p *Pipeline) enqueue(envelopes []envelope.Envelope, messageTime time.Time) {
	b := &p.backlog
	old := len(b.envelopes)
	if p.opts.NoEphemeral {
		b.envelopes = append(b.envelopes, envelopes...)
	} else {
		now := p.now(messageTime)
		b.envelopes = p.pacer.Due(b.envelopes, now)
		for i := range envelopes {
			b.envelopes = p.pacer.Offer(b.envelopes, &envelopes[i], now)
		}
		p.setAlarm()
	}
	clear(envelopes)
	for i := old; i < len(b.envelopes); i++ {
		b.bytes += b.envelopes[i].Size()
	}
}

func (p *Pipeline) setAlarm() {
	c := &p.clock
	next, held := p.pacer.Next()
	if !held || p.opts.Offline || p.sealed || !c.alarm.IsZero() && !next.Before(c.alarm) {
		return
	}
	c.alarm = next
	if c.timer == nil {
		c.timer = time.AfterFunc(time.Until(next), p.sendDueSnapshots)
	} else {
		c.timer.Reset(time.Until(next))
	}
}

func (p *Pipeline) sendDueSnapshots() {
	p.mu.Lock()
	refused := p.refusal() != nil
	if !refused {
		p.clock.alarm = time.Time{}
		p.enqueue(nil, time.Time{})
	}
	p.mu.Unlock()
	if !refused {
		_ = p.move(p.writer.ctx) // an error is the fault or the stop, which callers learn of
	}
}

// resendSnapshots makes up for ephemerals that the buffer dropped, any of which
// may have been the last state of a quiet item.
func (p *Pipeline) resendSnapshots() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refusal() == nil {
		p.pacer.Again()
		p.setAlarm()
	}
}
