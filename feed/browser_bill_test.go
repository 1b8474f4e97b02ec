package feed_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/report"
)

// cliUsage returns what steno usage --json prints.
func (s *site) cliUsage(t *testing.T, args ...string) (bill report.Usage) {
	t.Helper()
	cmd := exec.Command(testenv.Steno(t), append([]string{"usage", "--json", "--store", s.path}, args...)...)
	printed, _ := cmd.Output() // the status is 1 for a bill that may be short
	check(t, json.Unmarshal(printed, &bill))
	return bill
}

// replay stores a recording, and returns the id of its first thread.
func (s *site) replay(t *testing.T, name string) (root string) {
	t.Helper()
	for id, envs := range recordedThreads(t, "0.177.3/"+name) {
		check(t, s.sink.Write(t.Context(), envs))
		if stored, err := s.store.Thread(t.Context(), id); err == nil && stored.ParentID == "" {
			root = id
		}
	}
	return root
}

// showsRows waits until the elements that match selector are a bill's rows, costliest first.
func (b *tab) showsRows(selector string, rows []*report.Row, name func(*report.Row) string) {
	b.t.Helper()
	rows = slices.SortedFunc(slices.Values(rows), func(x, y *report.Row) int { return int(1e9 * (y.PricedCost - x.PricedCost)) })
	var want []string
	for _, row := range rows[:min(len(rows), 10)] {
		want = append(want, fmt.Sprintf("%s|%s tokens|%s", name(row), humanize.Comma(row.Tokens.Input+row.Tokens.Output), dollars(row)))
	}
	b.until(fmt.Sprintf(`JSON.stringify([...document.querySelectorAll(%q)].map(row => [
		(row.querySelector(".title") ?? row.children[1]).textContent, row.lastChild.previousSibling.title, row.lastChild.textContent,
	].join("|"))) === JSON.stringify(%s)`, selector, jsLiteral(b.t, want)))
}

// dollars is a row's cost as the page writes it.
func dollars(row *report.Row) string {
	if *row.Cost >= 0.1 {
		return fmt.Sprintf("$%.2f", *row.Cost)
	}
	return "$" + strings.TrimSuffix(strings.TrimSuffix(fmt.Sprintf("%.4f", *row.Cost), "0"), "0")
}

func key(row *report.Row) string   { return row.Key }
func title(row *report.Row) string { return row.Title }

func TestBrowserOverviewIsTheCLIsBill(t *testing.T) {
	s := newSite(t)
	s.addMonth(t)
	b := newTab(t, nil)
	day := func(ago int) string { return time.Now().AddDate(0, 0, -ago).Format(time.DateOnly) }
	week := []string{"--since", day(6)}
	for _, by := range []string{"model", "agent", "label:team"} {
		b.open(s, "view=overview&range=7&by="+by)
		bill := s.cliUsage(t, append(week, "--by", by)...)
		b.showsRows(".groups .row", bill.Rows, key)
		b.shows(".figures .card:first-child .figure", dollars(&bill.Total))
	}
	b.showsRows(".costliest .row", s.cliUsage(t, append(week, "--by", "thread")...).Rows, title)

	b.open(s, "view=overview&range=7")
	cells := s.cliUsage(t, append(week, "--by", "day,model")...).Rows
	b.until(fmt.Sprintf(`texts(".part").length === %d`, len(cells)))
	var part string
	for _, cell := range cells {
		part = fmt.Sprintf(`.part[href$="period=%s&group=%s"]`, cell.Keys[0], cell.Keys[1])
		b.is(fmt.Sprintf(`$(%q).title.includes(%q)`, part, dollars(cell)), true)
	}
	last := cells[len(cells)-1]
	b.click(part)
	b.showsRows(".costliest .row", s.cliUsage(t, "--since", last.Keys[0], "--model", last.Keys[1], "--by", "thread").Rows, title)

	w := s.start(t, "odd", "", "codex", tasks[0], time.Now().Add(-time.Minute))
	w.billed("1", "home-made", 1, 500, envelope.Envelope{Kind: envelope.SystemNote, Note: envelope.NoteUsageUnreported})
	b.says(".caveats", "There is no price for home-made. Usage went unreported in 1 turn.")
	b.says(".groups .cost", "unpriced")
	b.says(".figures .figure", "+")
}

func TestBrowserPanelIsTheCLIsBill(t *testing.T) {
	s := newSite(t)
	w := s.begin(t, "long", "")
	w.at = time.Now().Add(-time.Hour)
	for n := range 60 {
		model, input := "gpt-5.4", int64(9_000)
		if n < 10 {
			model, input = "gpt-5.5", 200_000
		}
		w.billed(fmt.Sprint(n), model, 4, input, said(envelope.AssistantText, "Done."))
	}
	b := newTab(t, nil)
	totals := func(id string) report.Usage {
		b.open(s, "thread="+url.QueryEscape(id))
		bill := s.cliUsage(t, id)
		sum := bill.Total.Tokens
		b.shows(".totals dd", humanize.Comma(sum.Input), humanize.Comma(sum.Cached), humanize.Comma(sum.Output))
		return bill
	}
	bill := totals("long")
	b.showsRows(".legend li", bill.Rows, key)
	b.shows("#panel .figure", dollars(&bill.Total))
	b.is(`[texts(".chart a").length, texts(".turn").length < 60, texts(".caveats").length]`, []any{60.0, true, 0.0})

	// A bar leads to its turn, also the second time.
	for range 2 {
		b.click(".chart a:nth-child(3)")
		b.until(`Math.abs(` + turnOffset("2") + `) < 2`)
		b.run(`$(".pane").scrollTop += 900`)
		b.until(turnOffset("2") + ` < -500`)
	}

	w.write("3", envelope.Envelope{Kind: envelope.SystemNote, Note: envelope.NoteUsageUnreported})
	b.says(".caveats", "Usage went unreported in 1 turn")
	b.is(`texts(".chart a").indexOf("?")`, 3.0)

	totals(s.replay(t, "subagent"))
	b.says(".totals", "66,541")
	b.says(".share", "Sub-agents took 23,740 of the input")

	b.open(s, "thread="+s.replay(t, "killed-command"))
	b.says(".caveats", "The bill may be higher.")

	colourful := s.begin(t, "colourful", "")
	for n := range 12 {
		colourful.billed(fmt.Sprint(n), strings.Repeat("m", n+1), 1, 700)
	}
	b.open(s, "thread=colourful")
	b.until(`new Set([...document.querySelectorAll(".legend .swatch")].map(e => getComputedStyle(e).backgroundColor)).size === 12`)
}
