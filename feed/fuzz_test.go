package feed_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/coder/websocket"

	"github.com/steno/steno/feed"
)

// Whatever a client asks, the answer is in the schema and is no fault of the
// server's, and its socket goes on.
func FuzzRequests(f *testing.F) {
	f.Add("threads?limit=1&cursor=MjAyNi0wMS0wMVQwMDowMDowMFogdA", `{"type":"subscribe","thread":"t","from":2}`)
	f.Add("threads/t/history?before=9223372036854775807&limit=2", `{"type":"subscribe","list":true,"thread":"t"}`)
	f.Add("threads/t/history?from=1;limit=%zz", `{"type":"subscribe","thread":"\u0000","from":9223372036854775807}`)
	f.Add("threads/%ff%2f", `{"type":"unsubscribe","list":true,"error":{},"threads":[null]}`)
	f.Add("ws", `null`)
	r := newRig(f, feed.Options{})
	r.write(answers("t", 0, 5, 10)...)
	f.Fuzz(func(t *testing.T, route, message string) {
		r := *r
		r.t, r.ctx = t, t.Context()
		if u, err := url.ParseRequestURI("/api/v1/" + route); err == nil {
			w := httptest.NewRecorder()
			r.handler.ServeHTTP(w, &http.Request{
				Method: http.MethodGet, URL: u, Host: "localhost", Header: http.Header{"Authorization": {"Bearer " + secret}},
			})
			check(t, validate("response", w.Body.Bytes()))
			if w.Code >= http.StatusInternalServerError {
				t.Fatalf("status %d: %s", w.Code, w.Body)
			}
		}
		if len(message) > 16<<10 {
			return
		}
		server := httptest.NewServer(&tap{t: t, next: r.handler})
		defer server.Close()
		r.client = &feed.Client{URL: server.URL}
		p := r.dial()
		p.say("%s", message)
		p.say(`{"type":"ping"}`)
		for m, err := p.read(); m.Type != "pong"; m, err = p.read() {
			check(t, err)
		}
		check(t, p.conn.Close(websocket.StatusNormalClosure, ""))
	})
}
