package render

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/steno/steno/report"
)

// Usage writes a bill as a table, and what qualifies it. If room is above 0, it is the
// terminal's width. priceFile is the user's own, or "".
func Usage(w io.Writer, room int, u *report.Usage, priceFile string) error {
	by := strings.Split(u.By, ",")
	var columns []column
	for _, g := range by {
		layout := left
		if g == string(report.ByModel) || g == string(report.ByProject) {
			layout = cutStart
		}
		columns = append(columns, column{strings.ToUpper(strings.TrimPrefix(g, "label:")), layout})
	}
	columns = append(append(columns, billColumns(strings.ToUpper)...), column{"COST", right})

	var rows [][]string
	for _, r := range append(slices.Clone(u.Rows), &u.Total) {
		names := make([]string, len(by))
		names[0] = "total"
		for i, key := range r.Keys {
			names[i] = cmp.Or(key, when(strings.HasPrefix(by[i], "label:"), "(none)"), "(unknown)")
		}
		rows = append(rows, slices.Concat(names, row("", r.Tokens)[1:], []string{cost(r)}))
	}
	if at := slices.Index(by, string(report.ByThread)); at >= 0 {
		shortenColumn(rows[:len(u.Rows)], at, room)
	}
	lines := table(room, columns, rows)
	if report.Grouping(by[0]).OverTime() {
		addBars(lines[1:], u, room-cells(lines[0])-gutter)
	}
	return writeLines(w, append(lines, usageNotes(u, priceFile)...))
}

func shortenColumn(rows [][]string, at, room int) {
	var ids []string
	for _, r := range rows {
		ids = append(ids, r[at])
	}
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	short := shortIDs(ids, room)
	for _, r := range rows {
		i, _ := slices.BinarySearch(ids, r[at])
		r[at] = short[i]
	}
}

// addBars ends each row's line with a bar of up to width cells: for its cost or, where
// some tokens have none, for its tokens.
func addBars(lines []string, u *report.Usage, width int) {
	size := func(r *report.Row) float64 {
		if u.Total.Cost != nil {
			return r.PricedCost
		}
		return float64(r.Tokens.Sum())
	}
	var largest float64
	for _, r := range u.Rows {
		largest = max(largest, size(r))
	}
	if width < 2 || largest == 0 {
		return
	}
	parts := []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}
	for i, r := range u.Rows {
		eighths := max(int(size(r)/largest*float64(8*min(width, 30))), 1)
		lines[i] += strings.Repeat(" ", gutter) + strings.Repeat("█", eighths/8) + parts[eighths%8]
	}
}

func usageNotes(u *report.Usage, priceFile string) []string {
	notes := []string{"", "Input includes cached and cache write; output includes reasoning."}
	if sub := u.Subagents; !sub.IsZero() {
		notes = append(notes, fmt.Sprintf("Of these, sub-agents took %s in and %s out.", grouped(sub.Input), grouped(sub.Output)))
	}
	notes = append(notes,
		"Costs are API list prices, not a subscription's invoice.",
		oneLine("Prices: "+when(priceFile != "", priceFile+", then ")+u.PricesFrom+" of "+u.PricesDate+"."),
		"Turns with unreported usage: "+grouped(int64(u.Total.Unreported))+when(u.Total.Unreported > 0, ", so the true bill may be higher")+".")
	if n := len(u.Incomplete); n > 0 {
		notes = append(notes, "Something is damaged or missing in "+count(n, "thread")+"; steno verify says what.")
	}
	for _, model := range slices.Sorted(maps.Keys(u.PricedAs)) {
		notes = append(notes, oneLine("The price of "+model+" is that of "+u.PricedAs[model]+"."))
	}
	for _, model := range u.Total.Unpriced {
		notes = append(notes, oneLine("There is no price for "+cmp.Or(model, "an unknown model")+"."))
	}
	return notes
}

func cost(r *report.Row) string {
	dollars := fmt.Sprintf("$%.4f", r.PricedCost)
	if r.PricedCost > 0 && r.PricedCost < 0.0001 {
		dollars = fmt.Sprintf("$%.8f", r.PricedCost)
	}
	switch {
	case r.Cost != nil:
		return dollars
	case r.Unpriced == nil:
		return "-"
	case r.PricedCost > 0:
		return dollars + " + unpriced"
	}
	return "unpriced"
}
