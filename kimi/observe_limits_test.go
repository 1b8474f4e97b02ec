package kimi

import (
	"context"
	"net/http"
	"path"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/kimitest"
)

func (r *observeRig) awaitSession(id string) {
	r.Helper()
	r.await("the start of "+id, func(e envelope.Envelope) bool { return e.ThreadID == id && e.Kind == envelope.SessionStarted })
}

// testRealPages reads a server in pages of one. The newer session has several turns.
func testRealPages(t *testing.T, s *kimitest.Server, older, newer string) {
	s.AwaitIdle(t, newer)
	latest := s.Get(t, "/sessions/"+newer+"/transcript?agent_id=main&page_size=1").Get(`items.#(kind=="turn").triggerPromptId`).Str
	prompts := func(r *observeRig) (texts []string) {
		r.awaitEnd(latest)
		for _, e := range r.all() {
			if e.ThreadID == newer && e.Kind == envelope.UserMessage {
				texts = append(texts, e.Text)
			}
		}
		return texts
	}
	whole, paged := newObserveRig(t), newObserveRig(t)
	paged.interval, paged.pageSize = 50*time.Millisecond, 1
	whole.observe(s.Home, newer)
	paged.observe(s.Home, "")
	if want, got := prompts(whole), prompts(paged); len(want) < 3 || !slices.Equal(got, want) {
		t.Errorf("got the prompts %q, want %q", got, want)
	}
	paged.awaitSession(older)
}

// A session that another process restores keeps its time, and the stream says nothing of it.
func TestObserveFindsASessionThatAppearsBehindTheFirstPage(t *testing.T) {
	var lists atomic.Int64
	home := newHome(t)
	writeServerFile(t, home, "server/instances/a.json", serveInstance(t, func(w http.ResponseWriter, req *http.Request) {
		data := `"ok":true`
		switch path.Base(req.URL.Path) {
		case "ws":
			if conn, err := websocket.Accept(w, req, nil); err == nil {
				ignore(req.Context(), conn)
			}
			return
		case "sessions":
			switch first := `"items":[{"id":"new","updated_at":"2"}`; {
			case lists.Add(1) == 1:
				data = first + `]`
			case req.URL.Query().Has("page_size"):
				data = first + `],"has_more":true`
			default:
				data = first + `,{"id":"restored","updated_at":"1"}]`
			}
		}
		answering(`{"code":0,"data":{`+data+`}}`)(w, req)
	}))
	r := newObserveRig(t)
	r.interval = time.Millisecond
	r.observe(home, "")
	r.awaitSession("restored")
}

func ignore(ctx context.Context, conn *websocket.Conn) {
	for err := error(nil); err == nil; {
		_, _, err = conn.Read(ctx)
	}
	_ = conn.CloseNow()
}

// The real server cannot be made to fail a subscription on cue.
func TestObserveReadsHistoryIfASubscriptionIsNeverAnswered(t *testing.T) {
	r := newObserveRig(t)
	r.interval = time.Millisecond
	r.observe(standIn(t, "2.1.0", ignore), "")
	r.awaitSession("S")
}
