package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/steno/steno/transcript"
	"github.com/steno/steno/usage"
)

var billHeader = []string{"model", "input", "cached", "cache write", "output", "reasoning"}

// bill prints a row for each model of each thread, and the total of several.
func (t *Text) bill() {
	rows := [][]string{billHeader}
	var total, reverted usage.Tokens
	for _, th := range t.threads {
		for _, model := range slices.Sorted(maps.Keys(th.Bill)) {
			rows = append(rows, row(t.tag(th)+oneLine(cmp.Or(model, "(unknown)")), th.Bill[model]))
		}
		total = total.Add(th.Bill.Total())
		for _, turn := range th.Reverted() {
			reverted = reverted.Add(turn.Bill.Total())
		}
	}
	if len(rows) == 1 {
		t.heading(nil, bold, "━━ Bill: no tokens were reported")
		return
	}
	if len(rows) > 2 {
		rows = append(rows, row("total", total))
	}
	t.heading(nil, bold, "━━ Bill, in tokens")
	t.table(rows)
	if !reverted.IsZero() {
		t.lines(speech, dim, fmt.Sprintf(" Of these, reverted turns took %s in and %s out.", grouped(reverted.Input), grouped(reverted.Output)))
	}
	for _, th := range t.threads {
		if th.ContextUsed > 0 && th.ContextWindow > 0 {
			t.lines(speech, dim, fmt.Sprintf(" %sContext: %s of %s (%.0f%%)", t.tag(th),
				grouped(th.ContextUsed), grouped(th.ContextWindow), 100*float64(th.ContextUsed)/float64(th.ContextWindow)))
		}
	}
}

func (t *Text) tag(th *thread) string {
	return when(len(t.threads) > 1, fmt.Sprintf("[%d] ", th.number))
}

func row(name string, t usage.Tokens) []string {
	return []string{name, grouped(t.Input), grouped(t.Cached), grouped(t.CacheWrite), grouped(t.Output), grouped(t.Reasoning)}
}

// table prints rows under the first, with a name on the left and numbers on the right.
func (p *page) table(rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, cells := range rows {
		for i, cell := range cells {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	st := dim
	for _, cells := range rows {
		var b strings.Builder
		fmt.Fprintf(&b, " %-*s", widths[0], cells[0])
		for i, cell := range cells[1:] {
			fmt.Fprintf(&b, "  %*s", widths[i+1], cell)
		}
		p.lines(speech, st, b.String())
		st = plain
	}
}

// verdict repeats at the end, where the reader looks, what the transcript and
// the bill lack. What is partial or truncated is marked only in its place.
func (t *Text) verdict() {
	for _, th := range t.threads {
		unreported := 0
		for _, f := range th.Verdict() {
			switch {
			case f.Severity != transcript.Warning:
				t.line(alarm, t.tag(th)+problem(f))
			case f.Code == transcript.StillRunning:
				t.line(yellow, t.tag(th)+"! Unfinished: "+f.Text)
			case f.Code == transcript.UsageUnreported:
				unreported++
			}
		}
		if unreported > 0 {
			t.line(yellow, t.tag(th)+"! The true bill may be higher: "+count(unreported, "note")+" of unreported usage above")
		}
	}
}

func problem(f transcript.Finding) string {
	if f.Severity == transcript.Damaged {
		return "! Damaged: " + f.Text
	}
	return "! Incomplete: " + f.Text
}
