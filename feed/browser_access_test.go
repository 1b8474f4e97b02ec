package feed_test

import (
	"bytes"
	"database/sql"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/store"
)

func TestBrowserTakesOnlyAGoodToken(t *testing.T) {
	var revoked atomic.Bool
	s := newSite(t, func(opts *feed.Options) {
		opts.AuthorizeThread = func(*http.Request, store.Thread) error {
			if revoked.Load() {
				return &feed.Error{Code: "unauthorized", Message: "it was removed"}
			}
			return nil
		}
	})
	s.begin(t, "thread", "").turns(0, 1)
	b := newTab(t, refusals)
	b.load(s.url + "#thread=thread")
	b.until(`$("#access").open`)
	b.press("wrong" + keyEnter)
	b.says("#refusal", "That token is not accepted")
	b.press("пароль" + keyEnter)
	b.says("#refusal", "That is not a token")
	b.press(s.url + "#token=" + siteToken + keyEnter)
	b.shows(".user_message", "Question 0")

	for _, token := range []string{"from-an-old-link", url.QueryEscape(siteToken), siteToken} {
		b.load(s.url + "#token=" + token + "&thread=thread")
		b.shows(".user_message", "Question 0")
		b.is(`[Object.values(localStorage), location.hash]`, []any{[]any{siteToken}, "#thread=thread"})
	}

	revoked.Store(true)
	b.says("#refusal", "The token is no longer accepted")
	b.is(`(document.title + document.body.textContent).includes("Question")`, false)
}

func TestBrowserListsPastADamagedThread(t *testing.T) {
	s := newSite(t)
	s.begin(t, "whole", "").turns(0, 1)
	s.begin(t, "broken", "").turns(1, 2)
	db, err := sql.Open("sqlite", s.path)
	check(t, err)
	defer db.Close()
	_, err = db.Exec(`UPDATE threads SET summary = '{' WHERE id = 'broken'`)
	check(t, err)

	b := newTab(t, refusals)
	b.open(s, "view=overview&range=all")
	b.shows(".name, .costliest .title", "Question 0", "Question 0")
	b.says("#threads", "Some threads are damaged")
	b.says(".warnings", "Some threads are damaged")
	b.run(`location.hash = "thread=broken"`)
	b.says(".notice", "the store is damaged")
	b.shows("#connection", "Live")
}

func TestBrowserFollowsARunFromBeforeItsStartToAfterItsEnd(t *testing.T) {
	var started atomic.Value
	started.Store("")
	s := newSite(t, func(opts *feed.Options) { opts.Run = func() string { return started.Load().(string) } })
	s.begin(t, "old", "").write("0", envelope.Envelope{Kind: envelope.TurnStarted})
	b := newTab(t, refusals)
	b.open(s, "")
	b.says("#stage", "Waiting for the agent")
	b.capture("waiting")

	w := s.begin(t, "new", "")
	started.Store("new")
	w.write("0", envelope.Envelope{Kind: envelope.TurnStarted})
	b.shows("h1", "new")
	w.write("0", envelope.Envelope{Kind: envelope.AssistantText, ItemID: "a", Text: "Hal", Ephemeral: true})
	b.shows(".prose p:not(.unparsed)", "Hal")

	s.outage.Lock() // so that the page gets no request in before the end
	w.write("0", envelope.Envelope{Kind: envelope.AssistantText, ItemID: "a", Text: "Half, **whole**."},
		envelope.Envelope{Kind: envelope.TokenUsage, Model: "gpt-5.5", InputTokens: 1234},
		envelope.Envelope{Kind: envelope.TurnEnded, EndReason: envelope.Completed})
	check(t, s.handler.Close())
	s.outage.Unlock()
	b.says("#banner", "The run is over. Its transcript is stored. To read on, run steno serve")
	b.shows(".prose strong", "whole")
	b.shows(".totals dd", "1,234", "0", "0")
	b.shows("#connection", "Ended")
	b.capture("over")
}

func TestBrowserReadsASavedFile(t *testing.T) {
	const markup = `</script><!--<script>window.ran = 1</script>`
	s := newSite(t)
	w := s.start(t, "parent", "", "codex", task{"shop", "web", "</title>" + markup}, anHourAgo())
	w.billed("0", "gpt-5.5", 1, 7000, said(envelope.UserMessage, "Never meant to be shared."))
	w.write("0", envelope.Envelope{Kind: envelope.TurnReverted})
	w.billed("1", "gpt-5.5", 1, 7000, said(envelope.UserMessage, markup), said(envelope.AssistantText, "It is **done**."),
		detailed(envelope.Envelope{Kind: envelope.SystemNote, Text: "Spawned."}, envelope.Detail{ChildThreadIDs: []string{"child"}}))
	s.start(t, "child", "parent", "codex", tasks[1], anHourAgo()).billed("1", "gpt-5.4", 1, 700, append(
		called(t, "p", "apply_patch", object{"changes": []object{{"path": "a.go", "kind": "add", "diff": "package a\n"}}}, "\x1b[1mgnp\u202e.exe"),
		said(envelope.AssistantText, "The *child* speaks."))...)

	b := newTab(t, nil)
	b.open(s, "thread=parent")
	b.run(`URL.createObjectURL = blob => (window.saved = blob, "#view=search"), HTMLAnchorElement.prototype.click = () => {}`)
	b.click(".save")
	b.until("window.saved")
	file := []byte(inTab[string](b, "await window.saved.text()"))
	same(t, false, bytes.Contains(file, []byte("Never meant")))
	path := filepath.Join(t.TempDir(), "thread.html")
	check(t, os.WriteFile(path, file, 0o600))
	b.navigate("about:blank")
	check(t, s.handler.Close())

	// A preview may drop the scripts, or forbid them.
	unscripted := filepath.Join(t.TempDir(), "unscripted.html")
	check(t, os.WriteFile(unscripted, bytes.Replace(file, []byte(`<script type="module">`), []byte(`<script type="off">`), 1), 0o600))
	b.load("file://" + unscripted)
	b.shows("h1, .user_message p, .prose strong, .added, .output, .prose em",
		"</title>"+markup, markup, "done", tasks[1].title, "+package a\n", "gnp⟨U+202E⟩.exe", "child")
	b.is(`["ran" in window, $(".prose em").checkVisibility(), getComputedStyle(document.body).overflow]`, []any{false, true, "visible"})
	b.capture("unscripted")

	for _, b := range []*tab{b, newFirefoxTab(t)} {
		b.load("file://" + path)
		b.shows(".user_message, .prose strong", markup, "done")
		b.says(".totals", "14,700")
		b.capture("saved")
		b.click("a.mark")
		b.shows(".prose em", "child")
		b.click(`.tabs a[href$="files"]`)
		b.shows(".files .added", "+package a\n")
		b.is(`["ran" in window, performance.getEntriesByType("resource").filter(r => !r.name.startsWith("data:")).length]`, []any{false, 0.0})
	}
}
