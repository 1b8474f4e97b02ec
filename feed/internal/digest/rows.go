// Package digest works out, for the viewer, what would take it too much to load: an
// [Overview] of many threads, a [Summary] of a long one, and the files that it changed.
//
// Every bill is [report.Bill]'s. The caller picks the threads, and so decides who sees what.
package digest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/steno/steno/report"
)

// regroup adds up the rows to which keys gives the same keys, and leaves out those to
// which it gives none. The costliest sum comes first.
func regroup(rows []*report.Row, keys func(*report.Row) []string) []*report.Row {
	sums := []*report.Row{}
	byKeys := map[string]*report.Row{}
	for _, row := range rows {
		k := keys(row)
		if k == nil {
			continue
		}
		id := strings.Join(k, "\x00")
		if byKeys[id] == nil {
			byKeys[id] = &report.Row{Key: strings.Join(k, ","), Keys: k}
			sums = append(sums, byKeys[id])
		}
		add(byKeys[id], row)
	}
	slices.SortFunc(sums, func(a, b *report.Row) int {
		return cmp.Or(cmp.Compare(b.PricedCost, a.PricedCost), cmp.Compare(b.Tokens.Input, a.Tokens.Input), cmp.Compare(a.Key, b.Key))
	})
	return sums
}

// column is the keys for regrouping by one of a bill's groupings.
func column(i int) func(*report.Row) []string {
	return func(row *report.Row) []string { return row.Keys[i : i+1] }
}

func add(sum, row *report.Row) {
	sum.Tokens = sum.Tokens.Add(row.Tokens)
	sum.PricedCost += row.PricedCost
	sum.Unreported += row.Unreported
	sum.Unpriced = append(sum.Unpriced, row.Unpriced...)
	slices.Sort(sum.Unpriced)
	sum.Unpriced = slices.Compact(sum.Unpriced)
	sum.Cost = nil
	if len(sum.Unpriced) == 0 && !sum.Tokens.IsZero() {
		sum.Cost = new(sum.PricedCost)
	}
}

func first[T any](all []T, n int) []T { return all[:min(len(all), n)] }
