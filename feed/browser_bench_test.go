package feed_test

import (
	"fmt"
	"testing"
	"time"
)

// BenchmarkBrowserOpens times a fresh load of the page until the last answer is
// rendered and in view.
func BenchmarkBrowserOpens(b *testing.B) {
	for _, envelopes := range []int{200, 20_000} {
		b.Run(fmt.Sprint(envelopes), func(b *testing.B) {
			s := newSite(b)
			s.begin(b, "thread", "").turns(0, envelopes/5)
			page := newTab(b, nil)
			open := func() {
				page.open(s, "thread=thread")
				page.until(fmt.Sprintf(`texts(".prose h3").at(-1) === "Answer %d" && %s`, envelopes/5-1, paneAtEnd))
			}
			open() // the browser's own start is not measured
			for b.Loop() {
				open()
			}
		})
	}
}

// loads times a fresh load of the page until a condition holds, and reports how much
// the page has asked for by then, its own files aside.
func loads(b *testing.B, s *site, fragment, condition string) {
	page := newTab(b, nil)
	open := func() {
		page.open(s, fragment)
		page.until(condition)
	}
	open() // the browser's own start is not measured, nor a store's first index
	for b.Loop() {
		open()
	}
	b.ReportMetric(inTab[float64](page, `performance.getEntriesByType("resource")
		.filter(r => r.initiatorType === "fetch").reduce((n, r) => n + r.decodedBodySize, 0) / 1024`), "KiB/load")
}

// BenchmarkBrowserAtScale has 10,000 threads, and one more of 20,000 envelopes.
func BenchmarkBrowserAtScale(b *testing.B) {
	s := newSite(b)
	s.sink = s.store
	for n := range 10_000 {
		w := &scribe{t: b, site: s, id: fmt.Sprint("thread ", n), at: time.Now().Add(-time.Duration(n+1) * 4 * time.Minute)}
		w.turns(0, 2)
	}
	s.begin(b, "long", "").turns(0, 4000)
	b.Run("overview", func(b *testing.B) { loads(b, s, "view=overview", `$(".costliest .row")`) })
	b.Run("search", func(b *testing.B) { loads(b, s, "view=search&q=answer", `$(".hit")`) })
	for _, turn := range []string{"0", "2000", "3999"} {
		b.Run("turn "+turn, func(b *testing.B) { loads(b, s, "thread=long&turn="+turn, `$(".target .prose h3")`) })
	}
}
