package feed_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// A scribe writes a made-up thread to a site.
type scribe struct {
	t    testing.TB
	site *site
	id   string
	seq  int64
	at   time.Time // of the next envelope
}

func (s *site) begin(t testing.TB, id, parent string) *scribe {
	w := &scribe{t: t, site: s, id: id, at: time.Unix(1.7e9, 0)}
	check(t, s.store.(store.Leaser).Lease(t.Context(), []string{id}, time.Now().Add(time.Hour)))
	w.write("", envelope.Envelope{Kind: envelope.SessionStarted, ParentThreadID: parent})
	return w
}

func (w *scribe) write(turn string, envs ...envelope.Envelope) {
	w.t.Helper()
	for i := range envs {
		e := &envs[i]
		e.ThreadID = w.id
		e.Time = w.at
		if turn != "" {
			e.TurnID = turn
		}
		if !e.Ephemeral {
			e.Seq = w.seq
			e.Key = fmt.Sprint(w.seq)
			w.at = w.at.Add(time.Second)
			w.seq++
		}
	}
	if err := w.site.sink.Write(w.t.Context(), envs); err != nil {
		w.t.Fatal(err)
	}
}

// turns writes turns of five envelopes each, named by their numbers.
func (w *scribe) turns(from, to int) {
	var envs []envelope.Envelope
	for n := from; n < to; n++ {
		id := fmt.Sprint(n)
		envs = append(envs,
			envelope.Envelope{TurnID: id, Kind: envelope.TurnStarted},
			envelope.Envelope{TurnID: id, Kind: envelope.UserMessage, ItemID: "q", Text: "Question " + id},
			envelope.Envelope{TurnID: id, Kind: envelope.AssistantText, ItemID: "a", Text: "# Answer " + id + "\n\n- one\n- `two`"},
			envelope.Envelope{TurnID: id, Kind: envelope.TokenUsage, Model: "model", InputTokens: 100, OutputTokens: 10},
			envelope.Envelope{TurnID: id, Kind: envelope.TurnEnded, EndReason: envelope.Completed})
	}
	for batch := range slices.Chunk(envs, 1000) {
		w.write("", batch...)
	}
}

const (
	paneAtEnd   = `$(".pane").scrollHeight - $(".pane").scrollTop - $(".pane").clientHeight < 4`
	paneSettled = `!$(".unparsed")`
)

// turnOffset is how far below the top of the pane a turn begins.
func turnOffset(turn string) string {
	return `($('[data-turn="` + turn + `"]')?.getBoundingClientRect().top - $(".pane")?.getBoundingClientRect().top)`
}

func TestBrowserMovesThroughALongThread(t *testing.T) {
	s := newSite(t)
	w := s.begin(t, "long/thread", "")
	w.turns(0, 300)
	b := newTab(t, nil)
	b.open(s, "thread=long%2Fthread")

	b.until(`texts(".prose h3").at(-1) === "Answer 299" && ` + paneAtEnd)
	b.is(`texts(".turn").length`, 40.0)
	w.turns(300, 301)
	b.until(`texts(".prose h3").at(-1) === "Answer 300" && ` + paneAtEnd)

	// Neither the page before nor a new turn moves what the reader has scrolled to.
	offset := inTab[float64](b, `$(".pane").scrollTop = 100, `+turnOffset("261"))
	w.turns(301, 302)
	b.until(`texts(".turn").length === 82 && ` + paneSettled)
	b.is(fmt.Sprintf("Math.abs(%s - %f) < 2", turnOffset("261"), offset), true)
	b.click(".latest")
	b.until(paneAtEnd)

	b.open(s, "thread=long%2Fthread&turn=7")
	b.until(`Math.abs(` + turnOffset("7") + `) < 2 && ` + paneSettled)
	b.press("j")
	b.until(`Math.abs(` + turnOffset("8") + `) < 2`)

	b.is(`texts(".turn").length < 100`, true)

	w.write("8", envelope.Envelope{Kind: envelope.TurnReverted})
	b.until(`!texts(".item").includes("Question 8") && !$('[data-turn="8"]')`)
	b.is(`!!(location.hash = "thread=long%2Fthread&turn=8")`, true)
	b.shows(".notice", "The linked turn was taken back.")
}

func TestBrowserMarksWhatIsMissing(t *testing.T) {
	s := newSite(t)
	w := s.begin(t, "thread", "")
	b := newTab(t, nil)
	b.open(s, "thread=thread")
	b.shows(".pane .edge", "Nothing has been said yet.", "")

	plan := envelope.Envelope{Kind: envelope.Plan, Text: "- [completed] Read\n- [inProgress] Write"}
	plan.SetDetail(envelope.Detail{Steps: []envelope.Step{{Step: "Read", Status: "completed"}, {Step: "Write", Status: "inProgress"}}})
	w.write("turn",
		envelope.Envelope{Kind: envelope.TurnStarted}, plan,
		envelope.Envelope{Kind: envelope.ToolCall, ToolCallID: "p", ToolName: "apply_patch",
			ToolInputJSON: `{"changes":[{"path":"a","kind":"update","diff":"@@ -1 +1 @@\n-old\n+new\n"}]}`},
		envelope.Envelope{Kind: envelope.ToolCall, ToolCallID: "c", ToolName: "shell", ToolInputJSON: `{"command":"/bin/bash -lc 'yes | head'"}`},
		envelope.Envelope{Kind: envelope.ToolResult, ToolCallID: "c", ToolName: "shell", Ephemeral: true, ToolResult: strings.Repeat("y\n", 99) + "end\n"},
		envelope.Envelope{Kind: envelope.AssistantText, ItemID: "a", Text: "Half", Partial: true},
		envelope.Envelope{Kind: envelope.SystemNote, Note: envelope.NoteGap},
		envelope.Envelope{Kind: envelope.SystemNote, Note: envelope.NoteUsageUnreported},
		envelope.Envelope{Kind: envelope.Usage, ContextUsedTokens: 250, ContextWindowTokens: 1000},
		envelope.Envelope{Kind: envelope.TurnEnded, EndReason: envelope.Interrupted})

	b.shows(".pane :is(.mark, .note strong)", "Partial: never completed", "Gap in the record", "Usage not reported", "Interrupted")
	b.shows(".plan li.completed, .removed, .added, .subject", "Read", "1 file", "-old\n", "+new\n", "yes | head")
	b.shows("#panel h2 span", "at API list prices", "25% full", "1 of 2 done", "")
	b.shows(".output", strings.Repeat("y\n", 13)+"end")
	b.click(".expand")
	b.shows(".output", strings.Repeat("y\n", 99)+"end")

	w.write("killed", envelope.Envelope{Kind: envelope.TurnStarted})
	b.shows("[data-turn=killed] footer", "Working")
	w.write("next", envelope.Envelope{Kind: envelope.TurnStarted})
	b.shows("[data-turn=killed] strong", "The turn never ended")
}

func TestBrowserOutlastsAStoreThatFails(t *testing.T) {
	s := newSite(t)
	s.sink = s.store // so that the feed has to read all that it sends
	w := s.begin(t, "thread", "")
	w.turns(0, 1)
	b := newTab(t, refusals)
	s.failures.Store(1)
	b.open(s, "thread=thread")
	b.shows(".user_message", "Question 0")
	w.turns(1, 2)
	b.shows(".user_message", "Question 0", "Question 1")
	s.failures.Store(1)
	w.turns(2, 3)
	b.shows(".user_message", "Question 0", "Question 1", "Question 2")
}

func TestBrowserListsThreads(t *testing.T) {
	s := newSite(t)
	s.begin(t, "parent", "")
	b := newTab(t, refusals)
	b.load(s.url + "#thread=parent")
	b.until(`$("#access").open`)
	b.press(siteToken + keyEnter)
	b.shows(".name", "parent")

	s.begin(t, "other", "").turns(0, 1)
	s.begin(t, "child", "parent").turns(1, 3)
	b.shows(".name", "parent", "Question 1", "Question 0")
	b.shows("[data-depth='1'] .name", "Question 1")
	b.press("]")
	b.shows("h1", "Question 1")
	b.press("/CHILD")
	b.shows(".name", "Question 1")

	b.shows(".user_message", "Question 1", "Question 2")
	if err := s.store.Delete(t.Context(), "child"); err != nil {
		t.Fatal(err)
	}
	b.shows(".name, .item")
	b.says(".pane", "This thread was removed from the store.")
	b.open(s, "thread=child")
	b.says(".pane", "This thread was removed from the store.")
	b.open(s, "thread=never")
	b.says(".pane", "There is no such thread yet.")
}

func TestTheViewerSaysWhenNothingRecordsATurn(t *testing.T) {
	b, s := newTab(t, nil), newSite(t)
	recorder := s.store.(store.Leaser)
	s.begin(t, "a", "").write("0", envelope.Envelope{Kind: envelope.TurnStarted})
	b.open(s, "thread=a")
	b.shows(".turn footer", "Working")
	check(t, recorder.Lease(t.Context(), []string{"a"}, time.Now().Add(-time.Second)))
	b.shows(".turn footer", "Nothing records this turn any more")
	b.is(`$("a.thread").dataset.state`, "unrecorded")
}
