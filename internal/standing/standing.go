// Package standing is the one fold that answers "where does this thread stand?".
// The ledger, a store's summary and the forwarder all use it, so they cannot disagree.
package standing

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/usage"
)

// Billing is where a thread's billing stands. The zero value knows nothing.
type Billing struct {
	// Total is the agent's latest running total, or nil if that is unknown.
	Total *usage.Tokens
	// TotalTime is when Total was reported, or voided by a revert.
	TotalTime time.Time
	// SinceTotal is what bills without a total have added to it.
	SinceTotal usage.Tokens
	// Model is the thread's own model, or "". A reroute does not change it.
	Model string

	reroutedTurn string
}

// Add folds in the thread's next canonical envelope, whose details are d.
func (b *Billing) Add(e *envelope.Envelope, d *envelope.Detail) {
	if Predates(e, b.TotalTime) {
		return
	}
	switch {
	case e.Kind == envelope.TurnReverted || e.Note == envelope.NoteReverted:
		// The agent rewinds its total, and does not say how far.
		b.Total = nil
		b.TotalTime = e.Time
	case e.Note == envelope.NoteRerouted:
		b.reroutedTurn = e.TurnID
	case HasTotal(e.Kind) && d.Total != nil:
		b.Total = d.Total
		b.TotalTime = e.Time
		b.SinceTotal = usage.Tokens{}
	case e.Kind == envelope.TokenUsage:
		b.SinceTotal = b.SinceTotal.Add(e.Tokens())
	}
	rerouted := b.reroutedTurn != "" && e.TurnID == b.reroutedTurn
	if e.Kind == envelope.SessionStarted || e.Kind == envelope.TokenUsage && !rerouted {
		b.Model = cmp.Or(e.Model, b.Model)
	}
}

// HasTotal reports whether envelopes of a kind carry the agent's running total. For the
// other kinds, [Billing.Add] does not look at the details.
func HasTotal(kind envelope.Kind) bool {
	return kind == envelope.TokenUsage || kind == envelope.Usage || kind == envelope.SessionStarted
}

// Predates reports whether e is history from before at. It then arrives after
// what replaced it, and says nothing of the present.
func Predates(e *envelope.Envelope, at time.Time) bool {
	return e.Recovered && e.Time.Before(at)
}

// Labels returns a thread's labels after an envelope whose details are d. It never
// changes the map that it is given, so copies of a summary can share one.
func Labels(labels map[string]string, d *envelope.Detail) map[string]string {
	if len(d.Labels) == 0 {
		return labels
	}
	merged := map[string]string{}
	maps.Copy(merged, labels)
	maps.Copy(merged, d.Labels)
	maps.DeleteFunc(merged, func(_, value string) bool { return value == "" })
	if len(merged) == 0 {
		return nil
	}
	return merged
}

// UnnamedAgent returns the agent of a thread whose session_started names none, as in
// a store of format 1. That knew two agents, and only Kimi's ids begin this way.
func UnnamedAgent(threadID string) string {
	if strings.HasPrefix(threadID, "session_") {
		return "kimi"
	}
	return "codex"
}
