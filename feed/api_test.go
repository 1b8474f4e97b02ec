package feed_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/store"
)

func TestHistoryPagesBothWays(t *testing.T) {
	r := newRig(t, feed.Options{})
	r.write(append(answers("a/b", 0, 4, 1), envelope.Envelope{ThreadID: "a/b", Seq: 4, Key: "start", Kind: envelope.TurnStarted, TurnID: "turn", Time: time.Now()})...)
	for query, want := range map[string]string{
		"":                      "[0 1 2 3 4] 5 false",
		"from=1&limit=2":        "[1 2] 3 true",
		"from=3&limit=2":        "[3 4] 5 false",
		"from=5":                "[] 5 false",
		"before=99&limit=2":     "[3 4] 3 true",
		"before=3&limit=999999": "[0 1 2] 0 false",
		"before=0":              "[] 0 false",
	} {
		var page reply
		same(t, http.StatusOK, r.get("/api/v1/threads/a%2Fb/history?"+query, &page))
		same(t, query+want, fmt.Sprintf("%s[%s] %d %t", query, outline(page.Envelopes), page.Next, page.HasMore))
		same(t, true, page.InFlight)
	}
	var thread store.Thread
	r.get("/api/v1/threads/a%2Fb", &thread)
	same(t, 5, thread.NextSeq)
}

func TestAPageOfLargeEnvelopesIsShortAtItsFarEnd(t *testing.T) {
	r := newRig(t, feed.Options{})
	r.write(answers("t", 0, 3, 2<<20)...)
	var forward, backward reply
	r.get("/api/v1/threads/t/history", &forward)
	r.get("/api/v1/threads/t/history?before=3", &backward)
	same(t, "0 1; 2", outline(forward.Envelopes)+"; "+outline(backward.Envelopes))
	same(t, []any{int64(2), true, int64(2), true}, []any{forward.Next, forward.HasMore, backward.Next, backward.HasMore})
}

func TestTheClientPagesThreadsAndHistory(t *testing.T) {
	r := newRig(t, feed.Options{})
	batch := answers("history", 0, 205, 1)
	for i := range 205 {
		batch = append(batch, answer(fmt.Sprint("?/.. ", i), 0, ""))
	}
	r.write(batch...)
	same(t, collect(t, r.db.List(r.ctx, store.Query{})), collect(t, r.client.Threads(r.ctx)))
	same(t, 202, len(collect(t, r.client.History(r.ctx, "history", 3))))
	same(t, 1, len(collect(t, r.client.History(r.ctx, "?/.. 7", 0))))
	var last error
	for _, last = range r.client.History(r.ctx, "missing", 0) {
	}
	same(t, true, errors.Is(last, store.ErrNotFound))
}

func TestTheClientTakesNoOtherAnswerForAPage(t *testing.T) {
	for body, damaged := range map[string]bool{
		`{}`: false,
		`{"envelopes":[],"next":0,"has_more":true}`:               false,
		`{"envelopes":[{"contract_version":1,"seq":1}],"next":1}`: false,
		`{"error":{"code":"damaged","message":"so"}}`:             true,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if damaged {
				w.WriteHeader(http.StatusInternalServerError)
			}
			fmt.Fprint(w, body)
		}))
		client := &feed.Client{URL: server.URL, HTTPClient: server.Client()}
		var errs [2]error
		for _, errs[0] = range client.History(t.Context(), "t", 0) {
		}
		for _, errs[1] = range client.Threads(t.Context()) {
		}
		server.Close()
		for _, err := range errs {
			if err == nil || errors.Is(err, store.ErrDamaged) != damaged {
				t.Errorf("%s: got %v", body, err)
			}
		}
	}
}

func TestErrorsAreJSONWithTheirStatus(t *testing.T) {
	r := newRig(t, feed.Options{})
	r.write(answer("t", 0, ""))
	for route, want := range map[string]string{
		"threads?limit=0":                       "400 bad_request",
		"threads?limit=%zz":                     "400 bad_request",
		"threads?cursor=nonsense":               "400 bad_cursor",
		"threads/t/history?from=-1":             "400 bad_request",
		"threads/t/history?before=x":            "400 bad_request",
		"threads/t/history?from=0&before=1":     "400 bad_request",
		"threads/t/history?from=2":              "400 bad_cursor",
		"threads/u":                             "404 not_found",
		"threads/u/history":                     "404 not_found",
		"threads/t/other":                       "404 not_found",
		"threads/":                              "404 not_found",
		"threads/" + strings.Repeat("x", 20000): "414 too_long",
		"ws":                                    "426 upgrade_required",
	} {
		var m reply
		if got := fmt.Sprint(r.get("/api/v1/"+route, &m), " ", m.Error.Code); got != want {
			t.Errorf("%.40s: got %s, want %s", route, got, want)
		}
	}
	same(t, http.StatusMethodNotAllowed, r.get("/api/v1/threads", new(reply), func(r *http.Request) { r.Method = "DELETE" }))
	check(t, r.db.Close())
	var m reply
	same(t, http.StatusServiceUnavailable, r.get("/api/v1/threads", &m))
	same(t, false, strings.Contains(m.Error.Message, r.path))
}

func TestThePageIsServedUnderAPrefix(t *testing.T) {
	r := newRig(t, feed.Options{})
	response, err := r.client.HTTPClient.Get(r.client.URL)
	check(t, err)
	defer response.Body.Close()
	same(t, "200 OK /mount/", response.Status+" "+response.Request.URL.Path)
}

func TestTheSchemaRefusesWhatTheFeedNeverSends(t *testing.T) {
	for _, message := range []string{
		`{"type":"live","thread":"t","next":1,"envelopes":[{"seq":0}]}`,
		`{"type":"recovery","thread":"t","next":1,"envelopes":[]}`,
		`{"type":"pong","extra":1}`,
	} {
		if validate("message", []byte(message)) == nil {
			t.Errorf("%s is valid", message)
		}
	}
}
