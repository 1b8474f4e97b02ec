package observer

import (
	"cmp"
	"slices"
	"time"

	"github.com/steno/steno/appserver/internal/heal"
	"github.com/steno/steno/appserver/internal/rpc"
	"github.com/steno/steno/envelope"
)

// maxOutages is how many outages an observer remembers.
const maxOutages = 256

// An outage lasts from the last message of one connection to the start of the next.
type outage struct{ from, to time.Time }

func (o outage) overlaps(turn heal.Turn) bool {
	return turn.Start.Before(o.to) && (turn.End.IsZero() || turn.End.After(o.from))
}

// reconnected counts a new connection, and the outage before it.
func (o *observer) reconnected() {
	o.connections++
	if o.connections > 1 {
		from := time.UnixMilli(o.lastHeard.Load())
		o.unlisted = cmp.Or(o.unlisted, from)
		o.outages = append(o.outages, outage{from, time.Now()})
		o.outages = o.outages[max(len(o.outages)-maxOutages, 0):]
	}
	o.lastHeard.Store(time.Now().UnixMilli())
}

// discoverMissed goes after the threads that have changed since an outage began.
// One that was loaded and unloaded again during an outage leaves no other sign.
func (c *connection) discoverMissed() error {
	if c.unlisted.IsZero() || c.ThreadID != "" {
		return nil
	}
	// These are the sources that Codex gives a server's threads.
	params := rpc.Object{"sortKey": "updated_at", "sourceKinds": []string{"vscode", "appServer"}, "modelProviders": []string{}}
	for more := true; more; {
		var page struct {
			Data []struct {
				ID        string
				UpdatedAt int64
			}
			NextCursor string
		}
		if err := c.call(c.ctx, "thread/list", params, &page); rpc.Refused(err) {
			c.Logger.Warn("cannot list the threads that came and went during the outage", "cause", err)
			return nil
		} else if err != nil {
			return err
		}
		params["cursor"] = page.NextCursor
		more = page.NextCursor != ""
		for _, thread := range page.Data {
			if thread.UpdatedAt < c.unlisted.Unix() {
				more = false
				break
			}
			c.discover(thread.ID)
		}
	}
	c.unlisted = time.Time{}
	return nil
}

// noteOutage returns history with a note in each turn that ran during an outage. For a
// thread that was never recorded, the time before the observer's start is none.
func (f *follower) noteOutage(history []envelope.Envelope) []envelope.Envelope {
	c := f.c
	c.mu.Lock()
	last := f.mark
	backfilledBy := f.backfilledBy
	c.mu.Unlock()
	switch {
	case backfilledBy == c.connections:
		return history
	case last.turn != "": // which is where history begins
		return heal.WithUnobserved(history, func(turn heal.Turn) bool { return turn.ID != last.turn || !last.ended })
	}
	// What follows a transcript that an earlier process left was missed too.
	ended := map[string]bool{}
	for e, err := range c.rec.History(c.ctx, f.id, 0) {
		if err == nil && (e.Kind == envelope.TurnStarted || e.Kind == envelope.TurnEnded) { // the recorder reports an error
			ended[e.TurnID] = e.Kind == envelope.TurnEnded && !e.Provisional()
		}
	}
	return heal.WithUnobserved(history, func(turn heal.Turn) bool {
		afterRestart := len(ended) > 0 && !ended[turn.ID] && turn.Start.Before(c.started)
		return afterRestart || slices.ContainsFunc(c.outages, func(o outage) bool { return o.overlaps(turn) })
	})
}
