package feed_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/steno/steno/envelope"
)

func TestBrowserComesBackFromASubagentToTheSamePlace(t *testing.T) {
	s := newSite(t)
	w := s.begin(t, "parent", "")
	w.turns(0, 100)
	w.write("99", detailed(envelope.Envelope{Kind: envelope.SystemNote, Text: "Spawned."}, envelope.Detail{ChildThreadIDs: []string{"child"}}))
	w.turns(100, 200)
	s.begin(t, "child", "parent").turns(0, 1)
	b := newTab(t, nil)
	b.open(s, "thread=parent&turn=97")
	b.until(`$(".target") && ` + paneSettled)
	offset := inTab[float64](b, `$(".pane").scrollTop += 333, `+turnOffset("99"))
	for _, back := range []string{`history.back()`, `$("#heading a").click()`} {
		b.click("a.mark")
		b.shows(".user_message", "Question 0")
		b.run(back)
		b.until(fmt.Sprintf("Math.abs(%s - %f) < 2", turnOffset("99"), offset))
	}

	// From the middle it reads on to the end, and follows from there.
	b.until(`($(".pane").scrollTop += 2000, texts(".user_message").at(-1) === "Question 199")`)
	w.turns(200, 201)
	b.says(".user_message", "Question 200")
	b.is(`texts(".user_message").every((text, i, all) => i === 0 || text.slice(9) - all[i - 1].slice(9) === 1)`, true)

	b.open(s, "thread=parent&turn=3")
	b.until(`$(".target")`)
	b.click(".latest")
	b.until(`texts(".user_message").at(-1) === "Question 200" && ` + paneAtEnd)
}

func TestBrowserKeepsItsPlaceInALongList(t *testing.T) {
	s := newSite(t)
	for n := range 250 {
		w := &scribe{t: t, site: s, id: fmt.Sprint("t", n), at: time.Unix(1.7e9-int64(n)*60, 0)}
		w.write("", envelope.Envelope{Kind: envelope.SessionStarted})
	}
	b := newTab(t, nil)
	b.open(s, "thread=t99")
	b.shows(".thread[aria-current] .name", "t99")
	b.press("]")
	b.shows("h1", "t100")
	b.open(s, "thread=t220")
	b.until(`texts(".name").length === 100`)
	b.press("]")
	b.shows("h1, .thread[aria-current] .name", "t221", "t221")

	top := inTab[float64](b, `$("#threads").scrollTop`)
	s.cut()()
	b.shows("#connection", "Reconnecting")
	check(t, s.store.Delete(t.Context(), "t249"))
	b.until(`texts("#connection")[0] === "Live" && texts(".name").length === 249`)
	b.is(`$("#threads").scrollTop`, top)
	b.is(`$("#threads").scrollTop > 5000`, true)
}
