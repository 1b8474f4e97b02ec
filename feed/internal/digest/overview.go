package digest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
)

// The bounds of an overview.
const (
	maxStacked = 8 // groups that the chart tells apart
	maxGroups  = 100
	maxLabels  = 50
)

// A Question says what an [Overview] is to show.
type Question struct {
	// Usage has the range, the zone and the prices. Its By is not used.
	Usage report.UsageOptions
	// Stack is what the groups stand for.
	Stack report.Grouping
	// Period and Group, unless nil, narrow the list of threads to a bar or a part of one.
	Period, Group *string
	// Limit is the most threads to list.
	Limit int
}

// An Overview is the bill of many threads, in a size that does not grow with their number.
type Overview struct {
	Total report.Row `json:"total"`
	// Incomplete counts the threads in which something is damaged or missing.
	Incomplete int    `json:"incomplete"`
	PricesDate string `json:"prices_date"`

	// Groups are the costliest of GroupCount.
	Groups     []*report.Row `json:"groups"`
	GroupCount int           `json:"group_count"`
	// Step is a period's length. The keys of a cell are its period and its group or, for
	// all the lesser groups together, its period alone.
	Step  report.Grouping `json:"step"`
	Cells []*report.Row   `json:"cells"`

	// Billed counts the threads that have a share in Total. Costliest are the first of
	// the Selected ones, which are those of the question's period and group.
	Billed    int           `json:"billed"`
	Selected  int           `json:"selected"`
	Costliest []*report.Row `json:"costliest"`
	// Labels are the keys that the threads' labels have.
	Labels []string `json:"labels"`
}

// NewOverview answers q about threads.
func NewOverview(ctx context.Context, s store.Store, threads []store.Thread, q Question) (*Overview, error) {
	const period, group, thread = 0, 1, 2
	step := stepFor(threads, q.Usage.Since, q.Usage.Until)
	q.Usage.By = []report.Grouping{period: step, group: q.Stack, thread: report.ByThread}
	bill, err := report.Bill(ctx, s, threads, &q.Usage)
	if err != nil {
		return nil, err
	}
	groups := regroup(bill.Rows, column(group))
	cells := regroup(bill.Rows, func(row *report.Row) []string {
		if slices.ContainsFunc(first(groups, maxStacked), func(g *report.Row) bool { return g.Key == row.Keys[group] }) {
			return []string{row.Keys[period], row.Keys[group]}
		}
		return []string{row.Keys[period]}
	})
	selected := regroup(bill.Rows, func(row *report.Row) []string {
		if q.Period != nil && row.Keys[period] != *q.Period || q.Group != nil && row.Keys[group] != *q.Group {
			return nil
		}
		return []string{row.Keys[thread]}
	})
	return &Overview{
		Total:      bill.Total,
		Incomplete: len(bill.Incomplete),
		PricesDate: bill.PricesDate,
		Groups:     first(groups, maxGroups),
		GroupCount: len(groups),
		Step:       step,
		Cells:      cells,
		Billed:     len(regroup(bill.Rows, column(thread))),
		Selected:   len(selected),
		Costliest:  first(selected, q.Limit),
		Labels:     first(labelKeys(threads), maxLabels),
	}, nil
}

// stepFor returns the shortest period of which about a hundred cover the range. A range
// with no start begins with the oldest thread.
func stepFor(threads []store.Thread, since, until time.Time) report.Grouping {
	const hundredDays = 100 * 24 * time.Hour
	until = cmp.Or(until, time.Now())
	if since.IsZero() {
		since = until
		for _, t := range threads {
			if !t.Created.IsZero() && t.Created.Before(since) {
				since = t.Created
			}
		}
	}
	switch span := until.Sub(since); {
	case span <= hundredDays:
		return report.ByDay
	case span <= 7*hundredDays:
		return report.ByWeek
	}
	return report.ByMonth
}

func labelKeys(threads []store.Thread) []string {
	all := map[string]string{}
	for _, t := range threads {
		maps.Copy(all, t.Labels)
	}
	return append([]string{}, slices.Sorted(maps.Keys(all))...)
}
