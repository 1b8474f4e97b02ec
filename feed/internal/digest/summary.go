package digest

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/prices"
	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
	"github.com/steno/steno/transcript"
	"github.com/steno/steno/usage"
)

// maxColumns is the most columns in a summary. Those of a longer thread hold several turns.
const maxColumns = 60

// A Summary is what holds for the whole of a thread, of which the viewer loads only a part.
type Summary struct {
	// Total and Models are the bill of the thread with its sub-agents. Subagents and
	// SubagentCost are their part of it.
	Total        report.Row    `json:"total"`
	Models       []*report.Row `json:"models"`
	Subagents    usage.Tokens  `json:"subagents"`
	SubagentCost *float64      `json:"subagent_cost_usd"`
	// Incomplete counts the threads of these in which something is damaged or missing.
	Incomplete int    `json:"incomplete"`
	PricesDate string `json:"prices_date"`

	Columns []Column `json:"columns"`
	// Reverted are the turns that were taken back.
	Reverted      []string           `json:"reverted"`
	Plan          *envelope.Envelope `json:"plan"`
	ContextUsed   int64              `json:"context_used"`
	ContextWindow int64              `json:"context_window"`
	// Files counts the files that were changed in the turns that stand.
	Files int `json:"files"`
}

// A Column is the bill of a run of turns.
type Column struct {
	// TurnID is the first of them that stands, or "" if all were taken back.
	TurnID string    `json:"turn_id"`
	Time   time.Time `json:"time,omitzero"`
	Turns  int       `json:"turns"`
	// Tokens are input and output together, by model.
	Tokens     map[string]int64 `json:"tokens"`
	Unreported bool             `json:"unreported"`
}

// NewSummary sums up the first thread of family, whose sub-agents are the rest. Of a
// damaged thread it gives what can be read. priceList may be nil.
func NewSummary(ctx context.Context, s store.Store, family []store.Thread, priceList *prices.List) (*Summary, error) {
	id := family[0].ID
	plans := map[string]*envelope.Envelope{} // the last of each turn
	paths := map[string][]string{}           // of the files that each turn changed
	thread, err := fold(ctx, s, id, func(item *transcript.Item) {
		if item.Envelope.Kind == envelope.Plan {
			plans[item.Envelope.TurnID] = new(item.Envelope)
		}
		for _, change := range changesOf(item) {
			paths[item.Envelope.TurnID] = append(paths[item.Envelope.TurnID], change.Path)
		}
	})
	if err != nil && !errors.Is(err, store.ErrDamaged) {
		return nil, err
	}
	bill, err := report.Bill(ctx, s, family, &report.UsageOptions{By: []report.Grouping{report.ByModel, report.ByThread}, Prices: priceList})
	if err != nil {
		return nil, err
	}
	summary := &Summary{
		Total:         bill.Total,
		Models:        regroup(bill.Rows, column(0)),
		Incomplete:    len(bill.Incomplete),
		PricesDate:    bill.PricesDate,
		Columns:       columns(thread),
		Reverted:      revertedIDs(thread),
		ContextUsed:   thread.ContextUsed,
		ContextWindow: thread.ContextWindow,
	}
	var share report.Row
	for _, row := range bill.Rows {
		if row.Keys[1] != id {
			add(&share, row)
		}
	}
	summary.Subagents = share.Tokens
	summary.SubagentCost = share.Cost
	files := map[string]bool{}
	for _, turn := range thread.Turns() {
		if plan := plans[turn.ID]; plan != nil {
			summary.Plan = plan
		}
		for _, path := range paths[turn.ID] {
			files[path] = true
		}
	}
	summary.Files = len(files)
	return summary, nil
}

func revertedIDs(thread *transcript.Thread) []string {
	ids := []string{}
	for _, turn := range thread.Reverted() {
		ids = append(ids, turn.ID)
	}
	return ids
}

// fold reads a thread's outline, and gives see each item whenever it changes. With an
// error, it returns what came before.
func fold(ctx context.Context, s store.Store, id string, see func(*transcript.Item)) (*transcript.Thread, error) {
	thread := &transcript.Thread{Outline: true}
	for e, err := range s.History(ctx, id, 0) {
		if err != nil {
			return thread, err
		}
		if item := thread.Add(e).Item; item != nil {
			see(item)
		}
	}
	return thread, nil
}

func columns(thread *transcript.Thread) []Column {
	turns := slices.Concat(thread.Turns(), thread.Reverted())
	turns = slices.DeleteFunc(turns, func(t *transcript.Turn) bool { return !t.Started && len(t.Bill) == 0 })
	slices.SortStableFunc(turns, func(a, b *transcript.Turn) int { return a.Time.Compare(b.Time) })
	unreported := map[string]bool{}
	for _, finding := range thread.Verdict() {
		if finding.Code == transcript.UsageUnreported {
			unreported[finding.TurnID] = true
		}
	}
	all := []Column{}
	for run := range slices.Chunk(turns, max(1, (len(turns)+maxColumns-1)/maxColumns)) {
		c := Column{Time: run[0].Time, Turns: len(run), Tokens: map[string]int64{}}
		for _, turn := range run {
			if c.TurnID == "" && !turn.Reverted {
				c.TurnID = turn.ID
			}
			c.Unreported = c.Unreported || unreported[turn.ID]
			for model, tokens := range turn.Bill {
				c.Tokens[model] += tokens.Input + tokens.Output
			}
		}
		all = append(all, c)
	}
	return all
}

// FindTurn returns the seq of a turn's first envelope, or -1 if the thread has no such turn.
func FindTurn(ctx context.Context, s store.Store, threadID, turnID string) (int64, error) {
	for e, err := range s.History(ctx, threadID, 0) {
		if err != nil || e.TurnID == turnID {
			return e.Seq, err
		}
	}
	return -1, nil
}
