package mapper

import (
	"cmp"
	"fmt"

	"github.com/steno/steno/envelope"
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
	reviewed   bool // the review is over; what follows is Codex's own summary
}

// spoke notes text from the model, which always precedes its bill.
func (b *billing) spoke() {
	if !b.reviewed {
		b.responded, b.owed = true, true
	}
}

// toolCalled notes a tool call, which Codex may run after the response's own bill.
func (b *billing) toolCalled() {
	b.responded, b.owed = true, b.owed || !b.awaiting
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
	inTurn
	ResponseID string  `json:"responseId"`
	Usage      *counts `json:"usage"`
}

func (m *Mapper) rawResponse(p *rawResponse) {
	th := m.thread(p.ThreadID)
	if th == nil {
		return
	}
	t := th.turn(p.TurnID)
	if p.Usage != nil && p.Usage.Input == nil {
		m.count(&m.drift.Fields, "field", "rawResponse/completed.usage.inputTokens")
		return // the total that follows may still tell the cost
	}
	t.exact, t.awaiting, t.owed = true, true, false
	var cost usage.Tokens
	if p.Usage == nil {
		m.unreported(th, t, reasonMissing)
	} else {
		cost = m.tokens(p.Usage)
	}
	if !cost.Plausible() {
		m.noteAbsurd(th, t)
		return
	}
	bill := usage.Bill{Tokens: cost}
	if t == th.running && t.review {
		th.meter.Response(usage.Tokens{}) // no total ever includes a review
		if total, known := th.meter.Baseline(); known {
			bill.Total = &total
		}
	} else if t == th.running {
		bill, _ = th.meter.Response(cost)
	}
	if th.borrowed {
		bill.Total = nil
	}
	if !cost.IsZero() {
		m.bill(th, t, keys.Response(t.id, p.ResponseID), bill, p.ResponseID)
	}
}

type usageUpdated struct {
	inTurn
	Usage struct {
		Total  *counts `json:"total"`
		Last   counts  `json:"last"`
		Window int64   `json:"modelContextWindow"`
	} `json:"tokenUsage"`
}

func (m *Mapper) usageUpdated(p *usageUpdated) {
	th := m.thread(p.ThreadID)
	if th == nil || p.Usage.Total == nil {
		return
	}
	total, last := m.tokens(p.Usage.Total), m.tokens(&p.Usage.Last)
	// The turn id is no guide: a resume replays a fresh total under an old one.
	t := th.running
	if !total.Plausible() || !last.Plausible() {
		m.noteAbsurd(th, t)
		return
	}
	before, _ := th.meter.Baseline()
	bill, ok := th.meter.Update(total, last, t != nil && t.responded && !th.streaming())
	if !bill.Skipped.IsZero() && !th.borrowed {
		m.note(th, t, envelope.NoteGap, fmt.Sprintf(
			"The thread's total grew by %d input and %d output tokens more than the responses that were seen.",
			bill.Skipped.Input, bill.Skipped.Output)).SetDetail(envelope.Detail{Unbilled: &bill.Skipped})
	}
	if th.borrowed && total != before {
		th.used = -1 // so that the ledger is shown the total
	}
	if th.borrowed && total == before && t != nil && (t.awaiting || t.owed && !th.streaming()) {
		// It is no stale repeat: history has billed the response already.
		th.meter.SetBaseline(total)
		t.owed, t.awaiting = false, false
	}
	th.borrowed = false
	if ok {
		m.bill(th, t, keys.Total(t.id, total), bill, "")
	}
	if ok || t != nil && t.awaiting && total != before {
		t.owed, t.awaiting = false, false
	}
	m.context(th, p.TurnID, total, last.Total, p.Usage.Window)
}

func (m *Mapper) bill(th *thread, t *turn, key string, bill usage.Bill, responseID string) {
	t.billed = true
	e := m.emit(th, t.id, envelope.TokenUsage, t.keys.Next(key))
	e.Model = cmp.Or(t.rerouted, th.model)
	if t.compacting && !t.prompted {
		e.Model = cmp.Or(t.rerouted, th.previousModel, th.model)
	}
	e.SetTokens(bill.Tokens)
	e.SetDetail(envelope.Detail{
		Total: bill.Total, ResponseID: responseID,
		ServiceTier: billedTier(cmp.Or(t.tier, th.tier)), ReasoningEffort: th.effort,
	})
}

// context reports how full the context is, if that has changed. A report outside
// a turn is keyed by the turn that it names, so that a replayed one is known.
func (m *Mapper) context(th *thread, namedTurn string, total usage.Tokens, used, window int64) {
	if used == th.used && window == th.window {
		return
	}
	th.used, th.window = used, window
	var e *envelope.Envelope
	if t := th.running; t != nil {
		e = m.emit(th, t.id, envelope.Usage, t.keys.Next(keys.Context(t.id, total, used)))
	} else {
		counter := &th.events
		if t := th.turns[namedTurn]; t != nil {
			counter = &t.keys
		}
		e = m.emit(th, "", envelope.Usage, counter.Next(keys.Context(namedTurn, total, used)))
	}
	e.ContextUsedTokens, e.ContextWindowTokens = used, window
	e.Keep(envelope.MemberContextUsedTokens)
	e.SetDetail(envelope.Detail{Total: &total})
}

// Why usage went unreported: the values of details.reason.
const (
	reasonMissing     = "missing"
	reasonAbandoned   = "abandoned"
	reasonInterrupted = "interrupted"
	reasonReview      = "review"
	reasonApproval    = "auto_approval"
	reasonCompaction  = "compaction"
)

var unreportedWork = map[string]string{
	reasonMissing:     "a response of the model",
	reasonAbandoned:   "a response that was cut short",
	reasonInterrupted: "the response that was interrupted",
	reasonReview:      "the review",
	reasonApproval:    "an automatic approval review",
	reasonCompaction:  "compacting the context",
}

func (m *Mapper) unreported(th *thread, t *turn, reason string) {
	t.owed = false
	m.note(th, t, envelope.NoteUsageUnreported, unreportedText(reason)).SetDetail(envelope.Detail{Reason: reason})
}

func unreportedText(reason string) string {
	return "No usage was reported for " + unreportedWork[reason] + "."
}

// settleTurn says so if a turn ends with work that has had no bill.
func (m *Mapper) settleTurn(th *thread, t *turn, end envelope.EndReason) {
	switch {
	case end == envelope.Lost && (t.owed || !t.awaiting):
		t.owed = false
		lost := keys.LostUsage(th.id, t.id)
		m.note(th, t, lost.Note, lost.Text).Details = lost.Details
	case end == envelope.Interrupted && (t.owed || t.prompted && !t.billed):
		m.unreported(th, t, reasonInterrupted)
	case t.owed && t.review:
		m.unreported(th, t, reasonReview)
	case t.owed:
		m.unreported(th, t, reasonMissing)
	}
}

// abandon closes the text that is streaming, since its response will not finish.
func (m *Mapper) abandon(th *thread, t *turn) {
	streaming := th.streaming()
	m.closeItems(th, func(it *item) bool { return it.rule.role == speech })
	if streaming && t.owed {
		m.unreported(th, t, reasonAbandoned)
	}
}
