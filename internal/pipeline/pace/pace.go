// Package pace thins out ephemeral envelopes, so that an item's snapshots cost
// time and bytes in proportion to its content and not to the square of it.
package pace

import (
	"maps"
	"slices"
	"time"

	"github.com/steno/steno/envelope"
)

// An item's interval is the base up to evenBytes of content, and then grows with
// the content, up to slowest times the base.
const (
	evenBytes = 4 << 10
	slowest   = 100
)

type itemID struct{ thread, turn, id string }

type item struct {
	latest  envelope.Envelope
	allowed time.Time // when the next snapshot may go
	held    bool      // latest has not gone
}

// A Pacer passes each item's snapshots at most once an interval, always ending
// with the latest. It reads no clock, and is not safe for concurrent use.
type Pacer struct {
	interval time.Duration
	items    map[itemID]*item
	held     []*item
	next     time.Time
}

// New returns a Pacer with the given base interval.
func New(interval time.Duration) *Pacer {
	return &Pacer{interval: interval, items: map[itemID]*item{}}
}

// Offer appends e to dst, unless it is an ephemeral that comes too soon. That
// one is held, until [Pacer.Due] releases it or a later envelope replaces it.
func (p *Pacer) Offer(dst []envelope.Envelope, e *envelope.Envelope, now time.Time) []envelope.Envelope {
	id := itemID{e.ThreadID, e.TurnID, e.ItemID}
	if !e.Ephemeral {
		p.finalise(id, e.Kind)
		return append(dst, *e)
	}
	it := p.items[id]
	if it == nil {
		it = &item{}
		p.items[id] = it
	}
	it.latest = *e
	if now.Before(it.allowed) || it.held {
		p.hold(it)
		return dst
	}
	return p.pass(dst, it, now)
}

// finalise forgets the items that a canonical envelope ends.
func (p *Pacer) finalise(id itemID, kind envelope.Kind) {
	if it := p.items[id]; it != nil {
		it.held = false
		delete(p.items, id)
	}
	if kind != envelope.TurnEnded && kind != envelope.SessionEnded {
		return
	}
	maps.DeleteFunc(p.items, func(other itemID, it *item) bool {
		// Only a command's output goes on after its turn.
		over := other.thread == id.thread &&
			(kind == envelope.SessionEnded || other.turn == id.turn && it.latest.Kind != envelope.ToolResult)
		it.held = it.held && !over
		return over
	})
}

func (p *Pacer) hold(it *item) {
	if it.held {
		return
	}
	if len(p.held) == 0 || it.allowed.Before(p.next) {
		p.next = it.allowed
	}
	it.held = true
	p.held = append(p.held, it)
}

func (p *Pacer) pass(dst []envelope.Envelope, it *item, now time.Time) []envelope.Envelope {
	size := len(it.latest.Text) + len(it.latest.ToolResult) + len(it.latest.ToolInputJSON)
	factor := min(max(float64(size)/evenBytes, 1), slowest)
	it.held = false
	it.allowed = now.Add(time.Duration(factor * float64(p.interval)))
	return append(dst, it.latest)
}

// Due appends the held snapshots whose time has come.
func (p *Pacer) Due(dst []envelope.Envelope, now time.Time) []envelope.Envelope {
	if len(p.held) == 0 || now.Before(p.next) {
		return dst
	}
	p.next = time.Time{}
	p.held = slices.DeleteFunc(p.held, func(it *item) bool {
		switch {
		case !it.held:
		case !now.Before(it.allowed):
			dst = p.pass(dst, it, now)
		case p.next.IsZero() || it.allowed.Before(p.next):
			p.next = it.allowed
		}
		return !it.held
	})
	return dst
}

// Next returns when to call [Pacer.Due] again, and false if nothing is held.
func (p *Pacer) Next() (time.Time, bool) { return p.next, len(p.held) > 0 }

// Again holds the latest snapshot of every open item, for when some were lost.
func (p *Pacer) Again() {
	for _, it := range p.items {
		p.hold(it)
	}
}
