package report

import (
	"cmp"
	"context"
	"errors"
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
	Incomplete []string `json:"incomplete_threads"`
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
		UsageOptions: opts, rows: map[string]*Row{}, found: map[product]*prices.Price{},
		usage: Usage{By: opts.By, Rows: []*Row{}, Incomplete: []string{}, PricedAs: map[string]string{}},
	}
	if err := readAll(ctx, s, threads, a.statementOf, a.add); err != nil {
		return nil, err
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
	found map[product]*prices.Price
}

// A statement is what one thread adds to a [Usage].
type statement struct {
	thread     store.Thread
	bills      []bill
	unreported []string // the row of each turn with unreported usage
	complete   bool
}

type bill struct {
	row string
	product
	tokens usage.Tokens
}

// A product is what has a price: a model in a service tier.
type product struct{ model, tier string }

func (p product) String() string {
	if p.tier == "" || p.model == "" {
		return p.model
	}
	return p.model + " (" + p.tier + ")"
}

func (o *UsageOptions) statementOf(ctx context.Context, s store.Store, t store.Thread) (statement, error) {
	st, fold := statement{thread: t}, transcript.Thread{Outline: true, ID: t.ID}
	notes := map[int64]string{} // the row of each note of unreported usage, by seq
	byKey := map[string]int{}   // the index of each bill
	var model string
	var at time.Time
	damaged := false
	for e, err := range s.History(ctx, t.ID, 0) {
		if errors.Is(err, store.ErrDamaged) {
			damaged = true
			break
		} else if err != nil {
			return st, err
		}
		if fold.Add(e).Skipped {
			continue
		}
		model, at = cmp.Or(e.Model, model), cmp.Or(e.Time, at)
		if e.Note == envelope.NoteUsageUnreported {
			notes[e.Seq] = o.key(t.ID, model, at)
		} else if e.Kind == envelope.TokenUsage {
			byKey[e.Key] = len(st.bills)
			st.bills = append(st.bills, bill{o.key(t.ID, e.Model, at), product{e.Model, e.Detail().ServiceTier}, e.Tokens()})
		} else if e.Note == envelope.NoteUsageAttributed {
			d := e.Detail()
			if i, ok := byKey[d.Of]; ok && d.Attributed != nil {
				st.bills[i].tokens, _ = st.bills[i].tokens.Sub(*d.Attributed)
				st.bills = append(st.bills, bill{o.key(t.ID, e.Model, at), product{e.Model, d.ServiceTier}, *d.Attributed})
			}
		}
	}
	st.bills = slices.DeleteFunc(st.bills, func(b bill) bool { return b.tokens.IsZero() })
	verdict, err := withUnrecorded(ctx, s, t, fold.Verdict())
	if err != nil {
		return st, err
	}
	counted := map[string]bool{}
	for _, f := range verdict {
		if f.Code == transcript.UsageUnreported && !counted[f.TurnID] {
			counted[f.TurnID] = f.TurnID != ""
			st.unreported = append(st.unreported, notes[f.Seq])
		}
	}
	st.complete = verdict.Complete() && !damaged
	return st, nil
}

func (a *accountant) add(st statement) error {
	for _, b := range st.bills {
		if err := a.addBill(b); err != nil {
			return err
		}
		if IsSubagent(st.thread) {
			a.usage.Subagents = a.usage.Subagents.Add(b.tokens)
		}
	}
	for _, key := range st.unreported {
		a.row(key).Unreported++
		a.usage.Total.Unreported++
	}
	if !st.complete {
		a.usage.Incomplete = append(a.usage.Incomplete, st.thread.ID)
	}
	return nil
}

// addBill prices each bill by itself, since its size picks the tier.
func (a *accountant) addBill(b bill) (err error) {
	price, known := a.found[b.product]
	if !known {
		if price, err = a.Prices.Find(b.model, b.tier); err != nil {
			return err
		}
		a.found[b.product] = price
		if price != nil && price.Name != b.model {
			a.usage.PricedAs[b.model] = price.Name
		}
	}
	cost, priced := price.Cost(b.tokens)
	for _, r := range []*Row{a.row(b.row), &a.usage.Total} {
		r.Tokens = r.Tokens.Add(b.tokens)
		if priced {
			r.PricedCost += cost
		} else if a.Prices != nil && !slices.Contains(r.Unpriced, b.String()) {
			r.Unpriced = append(r.Unpriced, b.String())
		}
	}
	return nil
}

func (o *UsageOptions) key(threadID, model string, at time.Time) string {
	switch {
	case o.By == ByThread:
		return threadID
	case o.By != ByDay:
		return model
	case at.IsZero():
		return ""
	}
	return at.In(o.Zone).Format(time.DateOnly)
}

func (a *accountant) row(key string) *Row {
	if a.rows[key] == nil {
		a.rows[key] = &Row{Key: key}
	}
	return a.rows[key]
}
