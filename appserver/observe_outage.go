package appserver

import (
	"slices"
	"time"

	"github.com/steno/steno/envelope"
)

// maxOutages is how many outages an observer remembers.
const maxOutages = 256

// An outage lasts from the last message of one connection to the start of the next.
type outage struct{ from, to time.Time }

func (o outage) overlaps(turn turnSpan) bool {
	return turn.start.Before(o.to) && (turn.end.IsZero() || turn.end.After(o.from))
}

// reconnected counts a new connection, and the outage before it.
func (o *observer) reconnected() {
	o.connection++
	if o.connection > 1 {
		o.outages = append(o.outages, outage{time.UnixMilli(o.lastHeard.Load()), time.Now()})
		o.outages = o.outages[max(len(o.outages)-maxOutages, 0):]
	}
	o.lastHeard.Store(time.Now().UnixMilli())
}

// noteOutage returns history with a note in each turn that ran during an outage. For a
// thread that was never recorded, the time before the observer's start is none.
func (f *follower) noteOutage(history []envelope.Envelope) []envelope.Envelope {
	w := f.w
	w.mu.Lock()
	last := f.mark
	healedBy := f.healedBy
	w.mu.Unlock()
	switch {
	case healedBy == w.connection:
		return history
	case last.turn != "": // which is where history begins
		return withUnobserved(history, func(turn turnSpan) bool { return turn.id != last.turn || !last.ended })
	}
	// What follows a transcript that an earlier process left was missed too.
	ended := map[string]bool{}
	for e, err := range w.rec.History(w.ctx, f.id, 0) {
		if err == nil && (e.Kind == envelope.TurnStarted || e.Kind == envelope.TurnEnded) { // the recorder reports an error
			ended[e.TurnID] = e.Kind == envelope.TurnEnded && !e.Provisional()
		}
	}
	return withUnobserved(history, func(turn turnSpan) bool {
		afterRestart := len(ended) > 0 && !ended[turn.id] && turn.start.Before(w.started)
		return afterRestart || slices.ContainsFunc(w.outages, func(o outage) bool { return o.overlaps(turn) })
	})
}
