package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/steno/steno/transcript"
	"github.com/steno/steno/usage"
)

var billHeader = []string{"model", "input", "cached", "cache write", "output", "reasoning"}

// bill prints a row for each model of each thread, and the total of several.
func (t *Text) bill() {
	var rows [][]string
	var total, reverted usage.Tokens
	for _, th := range t.threads {
		for _, model := range slices.Sorted(maps.Keys(th.Bill)) {
			rows = append(rows, row(t.tag(th)+cmp.Or(model, "(unknown)"), th.Bill[model]))
		}
		total = total.Add(th.Bill.Total())
		for _, turn := range th.Reverted() {
			reverted = reverted.Add(turn.Bill.Total())
		}
	}
	if len(rows) == 0 {
		t.heading(nil, bold, "━━ Bill: no tokens were reported")
		return
	}
	if len(rows) > 1 {
		rows = append(rows, row("total", total))
	}
	t.heading(nil, bold, "━━ Bill, in tokens")
	st := dim
	for _, line := range table(0, append([]column{{billHeader[0], left}}, billColumns(strings.ToLower)...), rows) {
		t.lines(speech, st, " "+line)
		st = plain
	}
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

// billColumns are the columns of a bill's numbers, named in the given case.
func billColumns(name func(string) string) (columns []column) {
	for _, bucket := range billHeader[1:] {
		columns = append(columns, column{name(bucket), right})
	}
	return columns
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
			t.line(yellow, t.tag(th)+"! The true bill may be higher: "+count(unreported, "note")+" of unreported usage")
		}
	}
}

func problem(f transcript.Finding) string {
	if f.Severity == transcript.Damaged {
		return "! Damaged: " + f.Text
	}
	return "! Incomplete: " + f.Text
}
