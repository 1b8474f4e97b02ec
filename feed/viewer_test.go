package feed_test

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/store"
)

func anHourAgo() time.Time { return time.Now().Add(-time.Hour) }

// site lets a scribe write to the rig.
func (r *rig) site() *site { return &site{store: r.db, sink: r.db} }

func (r *rig) text(route string) (status int, body string) {
	r.t.Helper()
	request, err := http.NewRequestWithContext(r.ctx, http.MethodGet, r.client.URL+route, nil)
	check(r.t, err)
	request.Header.Set("Authorization", "Bearer "+secret)
	response, err := r.client.HTTPClient.Do(request)
	check(r.t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	check(r.t, err)
	return response.StatusCode, string(data)
}

func (r *rig) json(route, path string) string {
	r.t.Helper()
	_, body := r.text(route)
	return gjson.Get(body, path).Raw
}

func TestTheListMatchesWordsOnWhatIsShown(t *testing.T) {
	r := newRig(t, feed.Options{})
	w := r.site().start(t, "01a2-404f-first", "", "claude", task{"shop", "web", "Fix the cart"}, anHourAgo())
	w.billed("1", "early-model", 1, 70, said(envelope.UserMessage, "A hidden prompt"))
	w.billed("2", "late-model", 1, 70)
	w = r.site().start(t, "second", "", "codex", task{"api", "platform", "Complete the 404 page"}, anHourAgo())
	w.write("1", envelope.Envelope{Kind: envelope.TurnStarted}, envelope.Envelope{Kind: envelope.TurnEnded, EndReason: envelope.Failed})
	const first, second = `["01a2-404f-first"]`, `["second"]`
	for words, want := range map[string]string{
		"complete": second, "404": second, "failed": second, "second": second,
		"early-model": first, "CART shop": first, "team=web": first, "claude": first, "01a2-404": first,
		"hidden": "[]", "cart api": "[]",
	} {
		same(t, words+want, words+r.json("/api/v1/threads?limit=1&q="+url.QueryEscape(words), "threads.#.id"))
	}
}

func onlyWebTeam(_ *http.Request, t store.Thread) error {
	if t.ID != "" && t.Labels["team"] != "web" {
		return errors.New("refused")
	}
	return nil
}

func TestALabelsTokenHearsOnlyOfItsOwnThreadsRemoval(t *testing.T) {
	r := newRig(t, feed.Options{AuthorizeThread: onlyWebTeam})
	p := r.dial()
	p.say(`{"type":"subscribe","list":true}`)
	p.expect("ack")
	for _, team := range []string{"other", "web"} {
		r.site().start(t, team, "", "codex", task{team: team}, anHourAgo())
	}
	p.expect("threads")
	check(t, r.db.Delete(r.ctx, "other"))
	check(t, r.db.Delete(r.ctx, "web"))
	same(t, reply{Type: "threads", Deleted: []string{"web"}}, p.expect("threads"))
	same(t, `"deleted"`, r.json("/api/v1/threads/web", "error.code"))
	same(t, `"forbidden"`, r.json("/api/v1/threads/other", "error.code"))

	// The id may return with other labels, so it cannot be waited for.
	p.say(`{"type":"subscribe","thread":"web"}`)
	same(t, "forbidden", p.expect("error").Error.Code)
	r.site().start(t, "web", "", "codex", task{team: "other"}, anHourAgo())
	same(t, `"forbidden"`, r.json("/api/v1/threads/web", "error.code"))
}

func TestALabelsTokenSeesNothingOfOtherThreads(t *testing.T) {
	r := newRig(t, feed.Options{
		Run:             func() string { return "theirs" },
		AuthorizeThread: onlyWebTeam,
	})
	s := r.site()
	s.start(t, "ours", "", "codex", task{"shop", "web", "Ours"}, anHourAgo()).billed("1", "gpt-5.5", 1, 7000, said(envelope.AssistantText, "common words"))
	for id, parent := range map[string]string{"theirs": "", "theirs-below-ours": "ours"} {
		w := s.start(t, id, parent, "theirs", task{"theirs", "theirs", "theirs"}, anHourAgo())
		w.billed("1", "theirs", 1, 900, said(envelope.AssistantText, "common words of theirs"))
		w.write("2", detailed(envelope.Envelope{Kind: envelope.SystemNote, Note: envelope.NoteLabels}, envelope.Detail{Labels: map[string]string{"theirs": "x"}}),
			envelope.Envelope{Kind: envelope.TurnStarted})
	}
	for route, want := range map[string]string{
		"/viewer/site":                   `"run":true`,
		"/viewer/overview":               `"input":7000`,
		"/viewer/overview?by=label:team": `"billed":1`,
		"/viewer/threads/ours/summary":   `"input":7000`,
		"/viewer/threads/ours/html":      `"input":7000`,
		"/api/v1/search?q=common":        `"title":"Ours"`,
		"/api/v1/threads?q=s":            `"title":"Ours"`,
	} {
		if _, body := r.text(route); !strings.Contains(body, want) || strings.Contains(body, "theirs") || strings.Contains(body, `"input":7900`) {
			t.Errorf("%s: %.900s", route, body)
		}
	}
	check(t, r.db.Delete(r.ctx, "theirs-below-ours"))
	for _, id := range []string{"theirs", "theirs-below-ours", "unknown"} {
		for _, route := range []string{"summary", "changes", "turn?id=1", "html"} {
			status, _ := r.text("/viewer/threads/" + id + "/" + route)
			same(t, http.StatusForbidden, status)
		}
	}
}

func TestAnOverviewDoesNotGrowWithTheStore(t *testing.T) {
	r := newRig(t, feed.Options{})
	for n := range 120 {
		r.site().start(t, fmt.Sprint(n), "", "codex", task{team: fmt.Sprint("team ", n)}, time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)).billed("1", "gpt-5.5", 1, 100)
	}
	const counts = "[groups.#,group_count,cells.#,costliest.#,threads.#,selected,total.tokens.input,step]"
	const route = "/viewer/overview?by=label:team&limit=10&tz=UTC&since=2026-01-01T00:00:00Z&until="
	same(t, `[100,120,9,10,10,120,12000,"day"]`, r.json(route+"2026-02-01T00:00:00Z", counts))
	same(t, `[100,120,9,1,1,1,12000,"week"]`, r.json(route+"2027-01-01T00:00:00Z&period=2026-01-05&group=team+7", counts))
	same(t, `"2026-01-06"`, r.json("/viewer/overview?by=agent&tz=No/Where&offset=46800&since=2026-01-01T00:00:00Z&until=2026-02-01T00:00:00Z", "cells.0.keys.0"))
	same(t, `11200`, r.json(route+"2030-01-01T00:00:00Z", `cells.#(key=="2026-01").tokens.input`))
}

func TestChangesAreThoseThatWereMade(t *testing.T) {
	r := newRig(t, feed.Options{})
	patch := func(id, path string) []envelope.Envelope {
		return called(t, id, "apply_patch", object{"changes": []object{{"path": path, "kind": "add", "diff": "x\n"}}}, "")
	}
	edit := func(id, tool string, input object) []envelope.Envelope {
		envs := called(t, id, tool, input, "")
		envs[0].ToolKind = envelope.ToolEdit
		return envs
	}
	failed := patch("b", "failed")
	failed[1].ToolIsError = true
	w := r.site().start(t, "t", "", "kimi", tasks[0], anHourAgo())
	for _, envs := range [][]envelope.Envelope{
		patch("a", "made"), failed, patch("c", "unfinished")[:1],
		edit("d", "Write", object{"path": "written", "content": "one\ntwo\n"}),
		edit("e", "Edit", object{"path": "written", "old_string": "two", "new_string": "2\n3"}),
		edit("f", "NotebookEdit", object{"notebook_path": "n.ipynb", "new_source": "cell"}),
	} {
		w.write("1", envs...)
	}
	w.write("2", append(patch("g", "taken back"), envelope.Envelope{Kind: envelope.TurnReverted})...)
	same(t, `[["made","x\n"],["written","one\ntwo\n"],["written","@@\n-two\n+2\n+3\n"],["n.ipynb","@@\n+cell\n"]]`, r.json("/viewer/threads/t/changes", "changes.#.[path,diff]"))
	same(t, "3", r.json("/viewer/threads/t/summary", "files"))
	_, file := r.text("/viewer/threads/t/html")
	same(t, false, strings.Contains(file, `"taken back"`))
}

func TestTheClientListsTheRestBeforeItReportsDamage(t *testing.T) {
	r := newRig(t, feed.Options{})
	r.write(append(answers("whole", 0, 1, 1), answers("broken", 0, 1, 1)...)...)
	db, err := sql.Open("sqlite", r.path)
	check(t, err)
	defer db.Close()
	_, err = db.Exec(`UPDATE threads SET summary = '{' WHERE id = 'broken'`)
	check(t, err)
	var got []string
	for thread, err := range r.client.Threads(r.ctx) {
		got = append(got, fmt.Sprintf("%s %t", thread.ID, errors.Is(err, store.ErrDamaged)))
	}
	same(t, []string{"whole false", " true"}, got)
}
