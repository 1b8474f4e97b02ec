package report

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/prices"
	"github.com/steno/steno/store"
	"github.com/steno/steno/transcript"
	"github.com/steno/steno/usage"
)

// A Grouping says what the rows of a [Usage] stand for.
type Grouping string

// The groupings.
const (
	ByModel  Grouping = "model"
	ByThread Grouping = "thread"
	ByDay    Grouping = "day"
)

// UsageOptions configure [Bill].
type UsageOptions struct {
	By Grouping
	// Zone is where days begin and end.
	Zone *time.Location
	// Prices may be nil.
	Prices *prices.List
}

// A Usage is the bill of some threads.
type Usage struct {
	By    Grouping `json:"by"`
	Rows  []*Row   `json:"rows"`
	Total Row      `json:"total"`
	// Subagents is the part of the total that sub-agents took.
	Subagents usage.Tokens `json:"subagents"`
	// Incomplete lists the threads in which something is damaged or missing.
	Incomplete []string `json:"incomplete_threads,omitempty"`
	// PricedAs names the entry of each model that is priced under another name.
	PricedAs map[string]string `json:"priced_as,omitempty"`
}

// A Row is the bill of one model, thread or day. Its Key is "" if that is unknown.
type Row struct {
	Key    string       `json:"key"`
	Tokens usage.Tokens `json:"tokens"`
	// Cost is in dollars, and nil unless every token has a price. PricedCost covers
	// those that have one, and Unpriced lists the models of the rest.
	Cost       *float64 `json:"cost_usd"`
	PricedCost float64  `json:"priced_cost_usd,omitempty"`
	Unpriced   []string `json:"unpriced_models,omitempty"`
	// Unreported counts the turns in which the model worked and no bill came.
	Unreported int `json:"turns_with_unreported_usage"`
}

// Bill folds each of threads and sums their bills.
func Bill(ctx context.Context, s store.Store, threads []store.Thread, opts UsageOptions) (*Usage, error) {
	a := accountant{
		UsageOptions: opts, rows: map[string]*Row{}, found: map[string]*prices.Price{},
		usage: Usage{By: opts.By, Rows: []*Row{}, PricedAs: map[string]string{}},
	}
	for _, t := range threads {
		if err := a.addThread(ctx, s, t); err != nil {
			return nil, err
		}
	}
	u := &a.usage
	for _, key := range slices.Sorted(maps.Keys(a.rows)) {
		u.Rows = append(u.Rows, a.rows[key])
	}
	for _, row := range append([]*Row{&u.Total}, u.Rows...) {
		if slices.Sort(row.Unpriced); opts.Prices != nil && row.Unpriced == nil && !row.Tokens.IsZero() {
			row.Cost = new(row.PricedCost)
		}
	}
	return u, nil
}

type accountant struct {
	UsageOptions
	usage Usage
	rows  map[string]*Row
	found map[string]*prices.Price
}

func (a *accountant) addThread(ctx context.Context, s store.Store, t store.Thread) error {
	fold := transcript.Thread{Outline: true, ID: t.ID}
	notes := map[int64]string{} // the row of each note of unreported usage, by seq
	var model string
	var at time.Time
	for e, err := range s.History(ctx, t.ID, 0) {
		if err != nil {
			return err
		}
		if fold.Add(e).Skipped {
			continue
		}
		model, at = cmp.Or(e.Model, model), cmp.Or(e.Time, at)
		if e.Note == envelope.NoteUsageUnreported {
			notes[e.Seq] = a.key(t.ID, model, at)
		} else if e.Kind == envelope.TokenUsage {
			if err := a.addBill(a.row(a.key(t.ID, e.Model, at)), &e); err != nil {
				return err
			}
		}
	}
	if IsSubagent(t) {
		a.usage.Subagents = a.usage.Subagents.Add(fold.Bill.Total())
	}
	verdict, counted := fold.Verdict(), map[string]bool{}
	for _, f := range verdict {
		if f.Code == transcript.UsageUnreported && !counted[f.TurnID] {
			counted[f.TurnID] = f.TurnID != ""
			a.row(notes[f.Seq]).Unreported++
			a.usage.Total.Unreported++
		}
	}
	if !verdict.Complete() {
		a.usage.Incomplete = append(a.usage.Incomplete, t.ID)
	}
	return nil
}

// addBill prices each bill by itself, since its size picks the tier.
func (a *accountant) addBill(row *Row, e *envelope.Envelope) (err error) {
	price, known := a.found[e.Model]
	if !known {
		if price, err = a.Prices.Find(e.Model); err != nil {
			return err
		}
		if a.found[e.Model] = price; price != nil && price.Name != e.Model {
			a.usage.PricedAs[e.Model] = price.Name
		}
	}
	for _, r := range []*Row{row, &a.usage.Total} {
		r.Tokens = r.Tokens.Add(e.Tokens())
		if price != nil {
			r.PricedCost += price.Cost(e.Tokens())
		} else if a.Prices != nil && !slices.Contains(r.Unpriced, e.Model) {
			r.Unpriced = append(r.Unpriced, e.Model)
		}
	}
	return nil
}

func (a *accountant) key(threadID, model string, at time.Time) string {
	switch {
	case a.By == ByThread:
		return threadID
	case a.By != ByDay:
		return model
	case at.IsZero():
		return ""
	}
	return at.In(a.Zone).Format(time.DateOnly)
}

func (a *accountant) row(key string) *Row {
	if a.rows[key] == nil {
		a.rows[key] = &Row{Key: key}
	}
	return a.rows[key]
}
