package report

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/steno/steno/prices"
	"github.com/steno/steno/store"
	"github.com/steno/steno/usage"
)

// UsageOptions configure [Bill].
type UsageOptions struct {
	// By is what a row stands for. The default is a model.
	By []Grouping
	// Since, Until and Model narrow the bills that count, as they narrow the threads in a
	// [store.Query].
	Since, Until time.Time
	Model        string
	// Zone is where days begin and end. The default is the local one.
	Zone *time.Location
	// Prices are the built-in ones by default.
	Prices *prices.List
}

// A Usage is the bill of some threads, at API list prices.
type Usage struct {
	// By is the groupings, with commas between them.
	By string `json:"by"`
	// Rows are in the order of their keys.
	Rows  []*Row `json:"rows"`
	Total Row    `json:"total"`
	// Subagents is the part of the total that sub-agents took.
	Subagents usage.Tokens `json:"subagents"`
	// Incomplete lists the threads in which something is damaged or missing.
	Incomplete []string `json:"incomplete_threads"`
	// PricedAs names the entry of each model that is priced under another name.
	PricedAs map[string]string `json:"priced_as,omitempty"`
	// PricesFrom and PricesDate are the source of the built-in prices, and their day.
	PricesFrom string `json:"prices_from"`
	PricesDate string `json:"prices_date"`
}

// A Row is the bill of one group.
type Row struct {
	// Keys has the row's value for each grouping, or "" where that is unknown. Key joins
	// them with commas.
	Key  string   `json:"key"`
	Keys []string `json:"keys,omitempty"`
	// Title is the thread's title or else its first prompt, where rows are by thread.
	Title  string       `json:"title,omitempty"`
	Tokens usage.Tokens `json:"tokens"`
	// Cost is in dollars, and nil unless every token has a price. PricedCost covers
	// those that have one, and Unpriced lists the models of the rest.
	Cost       *float64 `json:"cost_usd"`
	PricedCost float64  `json:"priced_cost_usd,omitempty"`
	Unpriced   []string `json:"unpriced_models,omitempty"`
	// Unreported counts the turns in which the model worked and no bill came.
	Unreported int `json:"turns_with_unreported_usage"`
}

// Bill sums up the bills of threads. Each response is priced by itself, since its size
// and its day pick the rate.
func Bill(ctx context.Context, s store.Store, threads []store.Thread, opts *UsageOptions) (*Usage, error) {
	a := newAccountant(opts)
	for statement, err := range store.Statements(ctx, s, threads) {
		if err == nil {
			err = a.add(&statement)
		}
		if err != nil {
			return nil, err
		}
		dead, err := store.Unrecorded(ctx, s, statement.Thread)
		if err != nil {
			return nil, err
		}
		if dead || !statement.Complete {
			a.usage.Incomplete = append(a.usage.Incomplete, statement.Thread.ID)
		}
	}
	return a.finish(), nil
}

type accountant struct {
	UsageOptions
	usage    Usage
	calendar calendar
	keys     []string // of the charge in hand
	rows     map[string]*Row
	prices   map[product]*prices.Price
}

// A product is what has a price: a model in a service tier.
type product struct{ model, tier string }

func (p product) String() string {
	if p.tier == "" || p.model == "" {
		return p.model
	}
	return p.model + " (" + p.tier + ")"
}

func newAccountant(opts *UsageOptions) *accountant {
	a := &accountant{rows: map[string]*Row{}, prices: map[product]*prices.Price{}}
	if opts != nil {
		a.UsageOptions = *opts
	}
	if len(a.By) == 0 {
		a.By = []Grouping{ByModel}
	}
	a.Prices = cmp.Or(a.Prices, prices.BuiltIn())
	a.calendar.zone = cmp.Or(a.Zone, time.Local)
	var names []string
	for _, g := range a.By {
		names = append(names, string(g))
	}
	a.usage = Usage{By: strings.Join(names, ","), Rows: []*Row{}, Incomplete: []string{}, PricedAs: map[string]string{}}
	a.usage.PricesFrom, a.usage.PricesDate = a.Prices.Source()
	return a
}

func (a *accountant) add(statement *store.Statement) error {
	for i := range statement.Charges {
		c := &statement.Charges[i]
		if !a.counts(c) {
			continue
		}
		row := a.row(&statement.Thread, c)
		if c.Unreported {
			row.Unreported++
			a.usage.Total.Unreported++
			continue
		}
		p := product{c.Model, c.Tier}
		price, err := a.price(p)
		if err != nil {
			return err
		}
		cost, priced := price.Cost(c.Time, c.Tokens, c.HourWrites)
		for _, r := range [...]*Row{row, &a.usage.Total} {
			r.Tokens = r.Tokens.Add(c.Tokens)
			r.PricedCost += cost
			if !priced && !slices.Contains(r.Unpriced, p.String()) {
				r.Unpriced = append(r.Unpriced, p.String())
			}
		}
		if IsSubagent(statement.Thread) {
			a.usage.Subagents = a.usage.Subagents.Add(c.Tokens)
		}
	}
	return nil
}

func (a *accountant) counts(c *store.Charge) bool {
	return (a.Since.IsZero() || !c.Time.Before(a.Since)) &&
		(a.Until.IsZero() || c.Time.Before(a.Until)) &&
		(a.Model == "" || c.Model == a.Model)
}

func (a *accountant) row(t *store.Thread, c *store.Charge) *Row {
	a.keys = a.keys[:0]
	for _, g := range a.By {
		a.keys = append(a.keys, g.key(t, c, &a.calendar))
	}
	id := strings.Join(a.keys, "\x00")
	row := a.rows[id]
	if row == nil {
		row = &Row{Key: strings.Join(a.keys, ","), Keys: slices.Clone(a.keys)}
		if slices.Contains(a.By, ByThread) {
			row.Title = cmp.Or(t.Title, t.Prompt)
		}
		a.rows[id] = row
	}
	return row
}

func (a *accountant) price(p product) (*prices.Price, error) {
	if price, known := a.prices[p]; known {
		return price, nil
	}
	price, err := a.Prices.Find(p.model, p.tier)
	a.prices[p] = price
	if price != nil && price.Name != p.model {
		a.usage.PricedAs[p.model] = price.Name
	}
	return price, err
}

func (a *accountant) finish() *Usage {
	u := &a.usage
	slices.Sort(u.Incomplete)
	for _, id := range slices.Sorted(maps.Keys(a.rows)) {
		u.Rows = append(u.Rows, a.rows[id])
	}
	for _, row := range append([]*Row{&u.Total}, u.Rows...) {
		slices.Sort(row.Unpriced)
		if row.Unpriced == nil && !row.Tokens.IsZero() {
			row.Cost = new(row.PricedCost)
		}
	}
	return u
}
