package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
	"github.com/steno/steno/transcript"
)

// List writes a table of threads. If room is above 0, it is the terminal's width.
func List(w io.Writer, room int, now time.Time, trees []*report.Tree) error {
	var ids, marks []string
	var rows [][]string
	for _, tree := range trees {
		for depth, t := range tree.Walk() {
			ids = append(ids, t.ID)
			marks = append(marks, when(depth > 0, strings.Repeat(" ", max(depth-1, 0))+"└ "))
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
