// Package transcript folds a thread's envelopes into what a reader wants to see.
//
// Give a [Thread] its envelopes in order, from a store or as they happen, with
// [Thread.Add]. At any point, use [Thread.Turns] for what was said and done,
// [Thread.Plan] for the latest plan, [Thread.Bill] for the tokens by model, and
// [Thread.Verdict] to learn whether anything is damaged or missing. A view that
// draws as envelopes arrive follows the [Change] that Add returns.
//
// Ephemeral envelopes are optional: once their items are final, the fold is the
// same with all, some or none of them.
package transcript

import (
	"slices"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/usage"
)

// A Thread is the fold of one thread's envelopes. The zero value is an empty
// thread. But for Outline and ID, its fields and all that it returns are for
// reading only, and later calls of Add change them. It is not safe for concurrent
// use, and must not be copied after the first Add.
type Thread struct {
	// Outline makes the thread forget a finished item at the next Add, so that it
	// keeps little more than its turns and a hash of each key. Bills and the
	// verdict are unaffected.
	Outline bool

	// ID is that of the first envelope, and any other thread's is then a finding.
	// Set it beforehand to hold the first to it too.
	ID string
	// Title is the latest, or "".
	Title string
	// Model and Cwd are those that the thread started with.
	Model, Cwd string
	// ParentID is the thread that spawned this one or, with Fork, that it was
	// forked from.
	ParentID string
	Fork     bool
	// Ended reports whether the host ended the session, and no turn began since.
	Ended bool
	// ContextUsed and ContextWindow say how full the context is; 0 if unknown.
	ContextUsed, ContextWindow int64
	// Bill covers the whole thread, with its reverted turns.
	Bill Bill

	turns    []*Turn // in order of their first canonical envelope
	byID     map[string]*Turn
	outside  *Turn              // takes what has no turn id, until another turn is listed
	facts    map[uint64]fact    // by the hash of its key
	drafts   map[itemID]*Item   // known from ephemerals alone
	calls    map[itemID][]*Item // waiting for a result, oldest first
	orphans  map[itemID]*Item   // results waiting for their call to be recovered
	findings Verdict            // those that nothing can heal
	last     *Item              // what the latest Add changed

	next               int64 // the seq that is due
	arrivals           int
	announced          bool
	titledAt, filledAt time.Time
}

// A Bill is the tokens that each model served. The model "" is unknown.
type Bill map[string]usage.Tokens

// Total returns the sum over all models.
func (b Bill) Total() (sum usage.Tokens) {
	for _, tokens := range b {
		sum = sum.Add(tokens)
	}
	return sum
}

func (b *Bill) add(model string, tokens usage.Tokens) {
	if *b == nil {
		*b = Bill{}
	}
	(*b)[model] = (*b)[model].Add(tokens)
}

// takeUnknown takes tokens off the unknown model.
func (b *Bill) takeUnknown(tokens usage.Tokens) {
	left, _ := (*b)[""].Sub(tokens)
	(*b)[""] = left
	if left.IsZero() {
		delete(*b, "")
	}
}

// Turns returns the turns that stand, in order of arrival, with recovered ones
// placed by their time. Each run of items outside any turn is a Turn with no ID.
func (t *Thread) Turns() []*Turn {
	turns := slices.DeleteFunc(t.placed(), func(turn *Turn) bool {
		return turn.Reverted || turn.ID == "" && len(turn.standing())+len(turn.live)+turn.forgotten == 0
	})
	for _, draft := range byArrival(t.drafts) {
		if turn := draft.turn; !turn.listed && !slices.Contains(turns, turn) {
			turns = append(turns, turn)
		}
	}
	return turns
}

// Reverted returns the turns that were taken back. They hold no items, but
// their bills stand.
func (t *Thread) Reverted() []*Turn {
	return slices.DeleteFunc(t.placed(), func(turn *Turn) bool { return !turn.Reverted })
}

// Plan returns the latest plan of the turns that stand, or nil.
func (t *Thread) Plan() *Item {
	for _, turn := range slices.Backward(t.Turns()) {
		for _, item := range slices.Backward(turn.Items()) {
			if item.Envelope.Kind == envelope.Plan {
				return item
			}
		}
	}
	return nil
}

func (t *Thread) placed() []*Turn {
	return place(t.turns, func(turn *Turn) (time.Time, bool) { return turn.Time, turn.Recovered })
}
