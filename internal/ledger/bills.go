package ledger

import (
	"fmt"
	"slices"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/internal/standing"
	"github.com/steno/steno/usage"
)

// bills follows a thread's total, so that what it spent out of sight is billed once.
type bills struct {
	billing standing.Billing
	// atTurnStart has the billing at the start of each turn that was loaded.
	atTurnStart map[keys.Alias]standing.Billing
	// outOfSight is whether the thread may have gone on since its last total, and
	// historyRead whether its history has been given since.
	outOfSight, historyRead bool
	gapBills                []gapBill
}

// A gapBill covers a stretch of the total in one piece, with no model. The bills of
// history that lie in the stretch use it up.
type gapBill struct {
	key      string
	from, to int64 // the total's input tokens
	time     time.Time
	left     usage.Tokens
	used     []int64 // the totals of the bills that have used it
}

// BillingBefore returns the billing at the start of a turn. For a turn that is being
// recorded again that is not the latest, and mapping from it gives the same bills.
func (b *bills) BillingBefore(turnID string) standing.Billing {
	if billing, ok := b.atTurnStart[keys.AliasOf(turnID)]; ok {
		return billing
	}
	return b.billing
}

func (b *bills) noteTurnStart(turnID string) {
	if b.atTurnStart == nil {
		b.atTurnStart = map[keys.Alias]standing.Billing{}
	}
	b.atTurnStart[keys.AliasOf(turnID)] = b.billing
}

func (b *bills) recordBill(e entry) {
	b.billing.Add(e.Envelope, e.detail)
	total := e.detail.Total
	switch {
	case total == nil:
	case e.Kind == envelope.TokenUsage && keys.IsGap(e.Key):
		b.gapBills = append(b.gapBills, gapBill{key: e.Key, from: total.Input - e.InputTokens, to: total.Input, time: e.Time, left: e.Tokens()})
	case e.Note == envelope.NoteUsageAttributed && e.detail.Attributed != nil:
		if g := b.gapBillAt(total); g != nil {
			g.left, _ = g.left.Sub(*e.detail.Attributed)
			g.used = append(g.used, total.Input)
		}
	}
}

func (b *bills) gapBillAt(total *usage.Tokens) *gapBill {
	for i := range b.gapBills {
		if g := &b.gapBills[i]; g.from < total.Input && total.Input <= g.to {
			return g
		}
	}
	return nil
}

// billUnseen looks at the first total that the agent reports after the thread was out of
// sight. If that is further on than the transcript, it bills the difference and, unless
// history was read, notes that the rest is missing.
func (t *Thread) billUnseen(e entry) {
	if !t.outOfSight || e.Recovered || e.detail.Total == nil || e.detail.ResponseID != "" {
		return
	}
	historyRead := t.historyRead
	t.outOfSight = false
	t.historyRead = false
	if t.billing.Total == nil {
		return
	}
	reached, _ := e.detail.Total.Sub(e.Tokens())
	spent, grew := reached.Sub(t.billing.Total.Add(t.billing.SinceTotal))
	if !grew || spent.IsZero() {
		return
	}
	bill := envelope.Envelope{Kind: envelope.TokenUsage, ThreadID: t.id, Key: keys.Gap(reached), Time: e.Time, Recovered: true}
	bill.SetTokens(spent)
	bill.SetDetail(envelope.Detail{Total: &reached})
	t.add(bill)
	if historyRead {
		return
	}
	t.add(envelope.Envelope{
		Kind: envelope.SystemNote, ThreadID: t.id, Key: keys.GapNote(bill.Key), Time: e.Time, Note: envelope.NoteGap,
		Text: fmt.Sprintf("The thread spent %d input and %d output tokens while it was not being recorded. "+
			"They are billed with no model; what they paid for may be missing.", spent.Input, spent.Output),
	})
}

// withoutBilled cuts from another recording's gap bill the stretch that the transcript has.
func (t *Thread) withoutBilled(e entry) entry {
	if e.Kind != envelope.TokenUsage || !keys.IsGap(e.Key) || e.detail.Total == nil || t.billing.Total == nil {
		return e
	}
	if rest, ok := e.detail.Total.Sub(*t.billing.Total); ok && 0 < rest.Input && rest.Input < e.InputTokens {
		e.Envelope = new(*e.Envelope)
		e.SetTokens(rest)
	}
	return e
}

// attribute reports whether e is a bill from history, or from another recording, that a gap's
// bill has covered. The tokens must not be billed again, so a note in the bill's place gives
// them their model.
func (t *Thread) attribute(e entry) bool {
	if e.Kind != envelope.TokenUsage || e.detail.Total == nil {
		return false
	}
	g := t.gapBillAt(e.detail.Total)
	if g == nil || !e.Recovered && !e.Time.Before(g.time) { // after a revert, the total runs through it again
		return false
	}
	if slices.Contains(g.used, e.detail.Total.Input) {
		return true
	}
	if _, enough := g.left.Sub(e.Tokens()); !enough {
		return false
	}
	note := envelope.Envelope{
		Kind: envelope.SystemNote, ThreadID: t.id, TurnID: e.TurnID, Key: e.Key, Time: e.Time, Recovered: true,
		Note: envelope.NoteUsageAttributed, Model: e.Model,
		Text: fmt.Sprintf("History shows that %d input and %d output tokens of an earlier bill belong to this turn.", e.InputTokens, e.OutputTokens),
	}
	note.SetDetail(envelope.Detail{Of: g.key, Attributed: new(e.Tokens()), Total: e.detail.Total, ServiceTier: e.detail.ServiceTier})
	t.add(note)
	if g.left.IsZero() {
		t.closeGaps(e.Time, func(open gap) bool { return open.key == keys.GapNote(g.key) })
	}
	return true
}
