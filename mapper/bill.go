package mapper

import (
	"cmp"
	"fmt"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/usage"
)

// billing is what a turn knows of the model's work and what has been billed of it.
type billing struct {
	responded  bool // the model has produced something
	owed       bool // it has done so since the last bill
	billed     bool
	exact      bool // a response has had a bill of its own
	awaiting   bool // such a bill has come, and its total not yet
	compacting bool
	outage     bool // the thread has been out of sight since the total last moved
	reviewed   bool // the review is over; what follows is Codex's own summary
}

// spoke notes text from the model, which always precedes its bill.
func (b *billing) spoke() {
	if !b.reviewed {
		b.responded = true
		b.owed = true
	}
}

// toolCalled notes a tool call, which Codex may run after the response's own bill.
func (b *billing) toolCalled() {
	b.responded = true
	b.owed = b.owed || !b.awaiting
}

// paid notes that the total has taken in all that the model has done.
func (b *billing) paid() {
	b.owed = false
	b.awaiting = false
}

type counts struct {
	Input      *int64 `json:"inputTokens"`
	Cached     int64  `json:"cachedInputTokens"`
	CacheWrite int64  `json:"cacheWriteInputTokens"`
	Output     int64  `json:"outputTokens"`
	Reasoning  int64  `json:"reasoningOutputTokens"`
	Total      int64  `json:"totalTokens"`
}

func (m *Mapper) tokens(c *counts) usage.Tokens {
	t := usage.Tokens{Cached: c.Cached, CacheWrite: c.CacheWrite, Output: c.Output, Reasoning: c.Reasoning, Total: c.Total}
	if c.Input != nil {
		t.Input = *c.Input
	}
	for _, n := range [...]*int64{&t.Input, &t.Cached, &t.CacheWrite, &t.Output, &t.Reasoning, &t.Total} {
		if *n < 0 {
			*n = 0
			m.count(&m.drift.Fields, "field", "a negative token count")
		}
	}
	return t
}

// noteAbsurd stands in for a report of usage that no model can have run up.
func (m *Mapper) noteAbsurd(th *thread, t *turn) {
	m.count(&m.drift.Fields, "field", "an absurd token count")
	m.note(th, t, envelope.NoteGap, "Codex reported a token count that is too large to be true, so the report is not billed.")
}

type rawResponse struct {
	fact.InTurn
	ResponseID string  `json:"responseId"`
	Usage      *counts `json:"usage"`
}

func (m *Mapper) rawResponse(p *rawResponse) {
	f := fact.ResponseBilled{InTurn: p.InTurn, ResponseID: p.ResponseID}
	if p.Usage != nil && p.Usage.Input == nil {
		m.count(&m.drift.Fields, "field", "rawResponse/completed.usage.inputTokens")
		return // the total that follows may still tell the cost
	}
	if p.Usage != nil {
		f.Cost = new(m.tokens(p.Usage))
	}
	m.responseBilled(&f)
}

func (m *Mapper) responseBilled(f *fact.ResponseBilled) {
	th := m.thread(f.ThreadID)
	if th == nil {
		return
	}
	t := th.turn(f.TurnID)
	t.exact = true
	t.awaiting = true
	t.owed = false
	var cost usage.Tokens
	if f.Cost == nil {
		m.noteUnreported(th, t, reasonMissing)
	} else {
		cost = *f.Cost
	}
	if !cost.Plausible() {
		m.noteAbsurd(th, t)
		return
	}
	bill := usage.Bill{Tokens: cost}
	if t == th.running && t.review {
		th.meter.Response(usage.Tokens{}) // no total ever includes a review
		bill.Total = th.total()
	} else if t == th.running {
		bill, _ = th.meter.Response(cost)
	}
	if th.totalUnconfirmed {
		bill.Total = nil
	}
	if !cost.IsZero() {
		m.bill(th, t, keys.Response(t.id, f.ResponseID), bill, f.ResponseID)
	}
}

func (m *Mapper) reviewBilled(f *fact.ReviewBilled) {
	th := m.thread(f.ThreadID)
	t := th.running
	switch {
	case t == nil || f.Cost.IsZero():
		return
	case !f.Cost.Plausible():
		m.noteAbsurd(th, t)
		return
	}
	key := keys.Total(t.id, f.ReviewerTotal)
	bill := usage.Bill{Tokens: f.Cost}
	if f.ResponseID != "" {
		key = keys.Response(t.id, f.ResponseID)
		bill.Total = th.total() // so that it is not taken for tokens on their way into the total
	}
	e := m.bill(th, t, key, bill, f.ResponseID)
	e.Model = cmp.Or(f.Model, e.Model)
	t.owed = t.owed && !t.review
}

// total returns the thread's running total, or nil if that is unknown.
func (th *thread) total() *usage.Tokens {
	if total, known := th.meter.Baseline(); known {
		return &total
	}
	return nil
}

func (m *Mapper) totalKnown(f *fact.TotalKnown) { m.thread(f.ThreadID).meter.SetBaseline(f.Total) }

type usageUpdated struct {
	fact.InTurn
	Usage struct {
		Total  *counts `json:"total"`
		Last   counts  `json:"last"`
		Window int64   `json:"modelContextWindow"`
	} `json:"tokenUsage"`
}

func (m *Mapper) usageUpdated(p *usageUpdated) {
	if u := &p.Usage; u.Total != nil {
		m.usageReported(&fact.UsageReported{InTurn: p.InTurn, Total: m.tokens(u.Total), Last: m.tokens(&u.Last), ContextWindow: u.Window})
	}
}

func (m *Mapper) usageReported(f *fact.UsageReported) {
	th := m.thread(f.ThreadID)
	if th == nil {
		return
	}
	// The turn id is no guide: a resume replays a fresh total under an old one.
	t := th.running
	if !f.Total.Plausible() || !f.Last.Plausible() {
		m.noteAbsurd(th, t)
		return
	}
	before, _ := th.meter.Baseline()
	moved := f.Total != before
	bill, billed := th.meter.Update(f.Total, f.Last, t != nil && t.responded && !th.streaming())
	if current, _ := th.meter.Baseline(); current != f.Total {
		return // an old report that came again
	}
	switch {
	case !th.totalUnconfirmed && !bill.Skipped.IsZero():
		m.note(th, t, envelope.NoteGap, fmt.Sprintf(
			"The thread's total grew by %d input and %d output tokens more than the responses that were seen.",
			bill.Skipped.Input, bill.Skipped.Output)).SetDetail(envelope.Detail{Unbilled: &bill.Skipped})
	case th.totalUnconfirmed && moved:
		th.used = -1 // so that the ledger is shown the total
	case th.totalUnconfirmed && t != nil && (t.awaiting || t.owed && !th.streaming()):
		// The report is no stale repeat: history has billed its response already.
		th.meter.SetBaseline(f.Total)
		t.paid()
	}
	th.totalUnconfirmed = false
	if billed {
		m.bill(th, t, keys.Total(t.id, f.Total), bill, "")
	}
	if billed || t != nil && t.awaiting && moved {
		t.paid()
	}
	afterOutage := t != nil && t.outage && moved
	if afterOutage {
		t.outage = false
	}
	m.context(th, f, afterOutage)
}

func (m *Mapper) bill(th *thread, t *turn, key string, bill usage.Bill, responseID string) *envelope.Envelope {
	t.billed = true
	e := m.emit(th, t.id, envelope.TokenUsage, t.keys.Next(key))
	e.Model = cmp.Or(t.rerouted, th.Model)
	if t.compacting && !t.prompted {
		e.Model = cmp.Or(t.rerouted, th.previousModel, th.Model)
	}
	e.SetTokens(bill.Tokens)
	e.SetDetail(envelope.Detail{
		Total: bill.Total, ResponseID: responseID,
		ServiceTier: billedTier(cmp.Or(t.tier, th.Tier)), ReasoningEffort: th.Effort,
	})
	return e
}

// context reports how full the context is, if that has changed. A report outside
// a turn is keyed by the turn that it names, so that a replayed one is known.
func (m *Mapper) context(th *thread, f *fact.UsageReported, afterOutage bool) {
	used := f.Last.Total
	if used == th.used && f.ContextWindow == th.window {
		return
	}
	th.used = used
	th.window = f.ContextWindow
	var e *envelope.Envelope
	if t := th.running; t != nil {
		e = m.emit(th, t.id, envelope.Usage, t.keys.Next(keys.Context(t.id, f.Total, used)))
	} else {
		counter := &th.events
		if t := th.turns[f.TurnID]; t != nil {
			counter = &t.keys
		}
		e = m.emit(th, "", envelope.Usage, counter.Next(keys.Context(f.TurnID, f.Total, used)))
	}
	e.ContextUsedTokens = used
	e.ContextWindowTokens = f.ContextWindow
	e.Keep(envelope.MemberContextUsedTokens)
	e.SetDetail(envelope.Detail{Total: new(f.Total), Resumed: afterOutage})
}
