package render

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/steno/steno/internal/report"
	"github.com/steno/steno/store"
	"github.com/steno/steno/transcript"
)

// List writes a table of threads. If room is above 0, it is the terminal's width.
func List(w io.Writer, room int, now time.Time, trees []*report.Tree) error {
	var ids, marks []string
	var rows [][]string
	for _, tree := range trees {
		for depth, t := range tree.Walk() {
			ids, marks = append(ids, t.ID), append(marks, when(depth > 0, strings.Repeat(" ", max(depth-1, 0))+"└ "))
			rows = append(rows, []string{"", age(now, t.Updated), t.State, grouped(t.Tokens.Sum()), t.Model, t.Cwd, Subject(t.Thread)})
		}
	}
	for i, id := range shortIDs(ids, room) {
		rows[i][0] = marks[i] + id
	}
	return writeLines(w, table(room, []column{
		{"THREAD", left}, {"AGE", right}, {"STATE", left}, {"TOKENS", right}, {"MODEL", cutEnd}, {"FOLDER", cutStart}, {"TITLE", cutEnd},
	}, rows))
}

// Subject returns a thread's title, else the start of its first prompt, on one harmless line.
func Subject(t store.Thread) string {
	return oneLine(when(t.Fork, "(fork) ") + abridged(strings.Join(strings.Fields(cmp.Or(t.Title, t.Prompt)), " ")))
}

func age(now, then time.Time) string {
	switch d := max(now.Sub(then), 0); {
	case then.IsZero():
		return "-"
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	default:
		return fmt.Sprintf("%dd", d/(24*time.Hour))
	}
}

// shortIDs cuts ids for a narrow terminal, to prefixes that tell them apart.
func shortIDs(ids []string, room int) []string {
	const (
		wide = 140
		// shortest is the part of a Codex id that holds its millisecond.
		shortest = 13
	)
	if room <= 0 || room >= wide {
		return ids
	}
	sorted, short := slices.Sorted(slices.Values(ids)), make([]string, len(ids))
	for i, id := range ids {
		at, _ := slices.BinarySearch(sorted, id)
		shared := func(prefix string) bool {
			return at > 0 && strings.HasPrefix(sorted[at-1], prefix) || at+1 < len(sorted) && strings.HasPrefix(sorted[at+1], prefix)
		}
		n := min(shortest, len(id))
		for n < len(id) && (shared(id[:n]) || !utf8.RuneStart(id[n])) {
			n++
		}
		short[i] = id[:n]
	}
	return short
}

// Usage writes a bill as a table, with its costs if priced, and what qualifies it.
func Usage(w io.Writer, room int, u *report.Usage, priced bool) error {
	columns := append([]column{{strings.ToUpper(string(u.By)), left}}, billColumns(strings.ToUpper)...)
	if priced {
		columns = append(columns, column{"COST", right})
	}
	var names []string
	for _, r := range u.Rows {
		names = append(names, cmp.Or(r.Key, "(unknown)"))
	}
	if u.By == report.ByThread {
		names = shortIDs(names, room)
	}
	if u.By == report.ByModel {
		columns[0].layout = cutStart
	}
	names = append(names, "total")
	var rows [][]string
	for i, r := range append(slices.Clone(u.Rows), &u.Total) {
		rows = append(rows, append(row(names[i], r.Tokens), cost(r))[:len(columns)])
	}

	notes := []string{"", "Input includes cached and cache write; output includes reasoning."}
	if sub := u.Subagents; !sub.IsZero() {
		notes = append(notes, fmt.Sprintf("Of these, sub-agents took %s in and %s out.", grouped(sub.Input), grouped(sub.Output)))
	}
	notes = append(notes, "Turns with unreported usage: "+grouped(int64(u.Total.Unreported))+when(u.Total.Unreported > 0, ", so the true bill may be higher")+".")
	if n := len(u.Incomplete); n > 0 {
		notes = append(notes, "Something is damaged or missing in "+count(n, "thread")+"; steno verify says what.")
	}
	for _, model := range slices.Sorted(maps.Keys(u.PricedAs)) {
		notes = append(notes, oneLine("The price of "+model+" is that of "+u.PricedAs[model]+"."))
	}
	for _, model := range u.Total.Unpriced {
		notes = append(notes, oneLine("There is no price for "+cmp.Or(model, "an unknown model")+"."))
	}
	return writeLines(w, append(table(room, columns, rows), notes...))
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

// Audit writes each finding under its thread, and a line that sums them up.
func Audit(w io.Writer, a *report.Audit) error {
	var b strings.Builder
	var envelopes, warnings int
	for _, v := range a.Threads {
		envelopes += int(v.Envelopes)
		b.WriteString(when(len(v.Findings) > 0, oneLine(v.ThreadID)+"\n"))
		for _, f := range v.Findings {
			if f.Severity == transcript.Warning {
				warnings++
			}
			fmt.Fprintf(&b, "  %s at seq %d (%s): %s\n", f.Severity, f.Seq, f.Code, oneLine(f.Text))
		}
	}
	fmt.Fprintf(&b, "%s, %s: %d complete, %d not; %s\n", count(len(a.Threads), "thread"), count(envelopes, "envelope"),
		len(a.Threads)-a.Incomplete(), a.Incomplete(), count(warnings, "warning"))
	_, err := io.WriteString(w, b.String())
	return err
}
