package feed_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/steno/steno/feed"
)

const fuzzWord = "confidential"

func fuzzRig(f *testing.F) *rig {
	r := newRig(f, feed.Options{MaxSubscriptions: 2})
	for _, thread := range []string{"a", "b/c", "d"} {
		r.write(append(answers(thread, 0, 4, 1), answer(thread, 4, fuzzWord))...)
	}
	return r
}

// No request is the server's fault, the API answers within its schema, a page of
// history has no hole, and nothing is told without the token.
func FuzzRequest(f *testing.F) {
	f.Add("GET", "/api/v1/threads?limit=1&cursor=MjAyMy0xMS0xNFQyMjoxMzoyNFogYQ", "")
	f.Add("GET", "/api/v1/threads/b%2Fc/history?from=1&limit=9223372036854775807", "")
	f.Add("GET", "/api/v1/threads/a/history?before=9&limit=2", "")
	f.Add("HEAD", "/api/v1/ws", "")
	f.Add("GET", "/assets/../index.html", "")
	f.Add("POST", "/viewer/markdown", `["# a\n- *b* [c](d) <e>\n\n|f|\n|-|\n|g|"]`)
	r := fuzzRig(f)
	f.Fuzz(func(t *testing.T, method, target, body string) {
		address, err := url.ParseRequestURI(target)
		if err != nil {
			return
		}
		ask := func(token string) *httptest.ResponseRecorder {
			request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost/", strings.NewReader(body))
			request.Method, request.URL, request.RequestURI = method, address, target
			request.Header.Set("Authorization", "Bearer "+token)
			w := httptest.NewRecorder()
			if r.handler.ServeHTTP(w, request); w.Code >= http.StatusInternalServerError {
				t.Fatalf("status %d: %s", w.Code, w.Body)
			}
			return w
		}
		refused, answered := ask("wrong"), ask(secret)
		if strings.Contains(refused.Body.String(), fuzzWord) && !strings.Contains(target, fuzzWord) {
			t.Fatalf("a wrong token got %s", refused.Body)
		}
		if !strings.HasPrefix(address.EscapedPath(), "/api/") {
			return
		}
		if refused.Code < http.StatusBadRequest {
			t.Fatalf("a wrong token got status %d", refused.Code)
		}
		check(t, validate("response", answered.Body.Bytes()))
		var page struct{ Envelopes []struct{ Seq int64 } }
		check(t, json.Unmarshal(answered.Body.Bytes(), &page))
		for i, e := range page.Envelopes {
			same(t, page.Envelopes[0].Seq+int64(i), e.Seq)
		}
	})
}

// Each line is a frame. Whatever a client says, it gets only what is in the
// schema, and the socket still serves it afterwards.
func FuzzSocket(f *testing.F) {
	f.Add(`{"type":"subscribe","thread":"a","from":2}`+"\n"+`{"type":"subscribe","thread":"a"}`+"\n"+`{"type":"ping"}`, false)
	f.Add(`{"type":"subscribe","list":true}`+"\n"+`{"type":"unsubscribe","list":true}`+"\n"+`{"type":"subscribe","thread":"x","from":-1}`, false)
	f.Add(`{"type":"subscribe","thread":"b/c","from":6}`+"\n"+`{"type":"unsubscribe","thread":"d"}`+"\nnull", false)
	f.Add(`{"type":"ping"}`, true)
	r := fuzzRig(f)
	r.tap.t = fuzzPanic{f}
	f.Fuzz(func(t *testing.T, frames string, binary bool) {
		if len(frames) > 16<<10 || strings.Contains(frames, "the end") {
			return
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		own := *r
		own.t, own.ctx = t, ctx
		p := own.dial()
		defer r.tap.cut()
		kind := map[bool]websocket.MessageType{false: websocket.MessageText, true: websocket.MessageBinary}[binary]
		for frame := range strings.SplitSeq(frames, "\n") {
			check(t, p.conn.Write(ctx, kind, []byte(frame)))
		}
		p.say(`{"type":"subscribe","thread":"the end","from":-1}`)
		next := map[string]int64{}
		for m := (reply{}); m.Thread != "the end"; {
			var err error
			m, err = p.read()
			check(t, err)
			if m.Type == "ack" {
				delete(next, m.Thread)
			}
			for _, e := range m.Envelopes {
				if due, ok := next[m.Thread]; ok && e.Seq != due || e.ThreadID != m.Thread {
					t.Fatalf("thread %q got %+v where seq %d was due", m.Thread, e, due)
				}
				next[m.Thread] = e.Seq + 1
			}
		}
	})
}

// A fuzzPanic reports for a fixture that outlives one input, since a *testing.F
// may not be used while its target runs.
type fuzzPanic struct{ tester }

func (fuzzPanic) Errorf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
