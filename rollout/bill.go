package rollout

import (
	"fmt"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/jsontext/lenient"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/usage"
)

type billing struct {
	// bills counts those that have been passed on, and billsAtContext those up to the last
	// turn_context.
	bills, billsAtContext int
	// heldRecords wait for a total to say where the thread stands.
	heldRecords []heldRecord
	// recordsAhead is whether there are records that no total has taken in.
	recordsAhead bool
	// noUsageYet is whether the last report said that its process knows of no usage.
	noUsageYet bool
	// billedTo is the thread whose review this one does, and askerAnnounced whether a bill
	// has gone to it.
	billedTo       string
	askerAnnounced bool
}

type counts struct {
	Input      int64 `json:"input_tokens"`
	Cached     int64 `json:"cached_input_tokens"`
	CacheWrite int64 `json:"cache_write_input_tokens"`
	Output     int64 `json:"output_tokens"`
	Reasoning  int64 `json:"reasoning_output_tokens"`
	Total      int64 `json:"total_tokens"`
}

func (c counts) tokens() usage.Tokens {
	return usage.Tokens{
		Input: max(c.Input, 0), Cached: max(c.Cached, 0), CacheWrite: max(c.CacheWrite, 0),
		Output: max(c.Output, 0), Reasoning: max(c.Reasoning, 0), Total: max(c.Total, 0),
	}
}

// A record is the bill of one response.
type record struct {
	inTurn
	ResponseID string  `json:"response_id"`
	Model      string  `json:"model"`
	Usage      *counts `json:"usage"`
}

type heldRecord struct {
	bill  fact.ResponseBilled
	model string
	at    time.Time
}

func (th *thread) usageRecord(p *record) {
	if p.Usage == nil {
		return
	}
	th.HasRecords = true
	th.recordsAhead = true
	bill := fact.ResponseBilled{InTurn: th.in(th.turnOf(p.id())), ResponseID: p.ResponseID, Cost: new(p.Usage.tokens())}
	model := p.Model
	if !th.configured && th.Model != "" {
		model = "" // a compaction ahead of a switch names the new model, and runs on the old
	}
	th.heldRecords = append(th.heldRecords, heldRecord{bill, model, th.now})
	th.announce()
	if th.Total != nil {
		th.flushRecords()
	}
}

func (th *thread) flushRecords() {
	for _, held := range th.heldRecords {
		th.use(fact.Settings{Model: held.model, Effort: th.Effort})
		th.apply(held.at, &held.bill)
	}
	th.heldRecords = th.heldRecords[:0]
}

type usageInfo struct {
	Total  *counts `json:"total_token_usage"`
	Last   counts  `json:"last_token_usage"`
	Window int64   `json:"model_context_window"`
}

type report struct {
	Info usageInfo `json:"info"`
}

func (th *thread) tokenCount(p *report) {
	restarted := th.noUsageYet
	th.noUsageYet = p.Info.Total == nil
	if p.Info.Total == nil || th.reviewerIsBilled() {
		return
	}
	total := p.Info.Total.tokens()
	last := p.Info.Last.tokens()
	before, _ := total.Sub(last)
	if th.Total != nil && *th.Total != total && *th.Total != before {
		th.startOver() // only the totals before the place tell whether this one is new
	}
	th.flushUnclaimedPrompt()
	if len(th.standing) == 0 {
		th.turnOf("")
	}
	th.flushScripts(&total)
	recorded := len(th.heldRecords) == 1 && *th.heldRecords[0].bill.Cost == last
	switch {
	case recorded && before.Input >= 0 && before.Output >= 0:
		th.setTotal(before)
	case restarted && th.madeUp && before.IsZero():
		th.setTotal(before) // a resumed process of 2025 counts from zero
	case th.Total == nil && th.Migrated && th.ownFrom != nil && !before.IsZero():
		th.gap("Codex's migration has dropped this sub-agent's rows from before its last compaction.", codex.ReasonEarlierFile)
	}
	th.flushRecords()
	th.apply(th.now, &fact.UsageReported{InTurn: th.in(th.turn), Total: total, Last: last, ContextWindow: p.Info.Window})
	th.Total = &total
	th.ContextUsed = last.Total
	th.ContextWindow = p.Info.Window
	th.recordsAhead = false
}

func (th *thread) setTotal(total usage.Tokens) {
	th.Total = &total
	if th.announced {
		th.mapper.Apply(th.now, &fact.TotalKnown{InThread: th.inThread(), Total: total})
	}
}

// billDropped bills the growth of the total that a gap note reports, in a migrated file.
// The migration drops turns that were rolled back, and the total is all that is left of them.
func (th *thread) billDropped(note *envelope.Envelope) {
	spent := note.Detail().Unbilled
	if !th.Migrated || spent == nil || th.Total == nil {
		return
	}
	reached := th.Total.Add(*spent)
	bill := envelope.Envelope{Kind: envelope.TokenUsage, ThreadID: th.id, Key: keys.Gap(reached), Time: note.Time}
	bill.SetTokens(*spent)
	bill.SetDetail(envelope.Detail{Total: &reached})
	th.reader.emit(bill)

	note.Key = keys.GapNote(bill.Key)
	note.Details = nil
	note.Text = fmt.Sprintf("Codex's migration has dropped turns that spent %d input and %d output tokens. "+
		"They are billed with no model.", spent.Input, spent.Output)
}

type rawResponse struct {
	Guardian lenient.Raw `json:"guardian"`
}

// approvalBill notes an automatic approval review as live recording does. The row
// has its cost, but so has the file of the thread that did it, which is billed.
func (th *thread) approvalBill(p *rawResponse) {
	if p.Guardian.IsObject() {
		th.apply(th.now, &fact.ApprovalReviewed{InThread: th.inThread()})
	}
}
