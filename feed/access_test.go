package feed_test

import (
	"encoding/base64"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/steno/steno/feed"
)

func TestNewRefusesBadOptions(t *testing.T) {
	db := newRig(t, feed.Options{}).db
	for _, opts := range []*feed.Options{nil, {}, {Token: "two words"}, {Token: "x", QueueBytes: -1}} {
		if _, err := feed.New(t.Context(), db, opts); err == nil {
			t.Errorf("%+v is accepted", opts)
		}
	}
}

func TestTokenHostAndOrigin(t *testing.T) {
	r := newRig(t, feed.Options{Hosts: []string{"steno.test", "one.test:8443"}})
	for _, c := range []struct {
		header, value string
		want          int
	}{
		{"Authorization", "bearer " + secret, 200},
		{"Authorization", "", 401},
		{"Authorization", "Bearer " + secret + "x", 401},
		{"Authorization", "Basic " + secret, 401},
		{"Host", "localhost:1", 200},
		{"Host", "[::1]:1", 200},
		{"Host", "STENO.test:9", 200},
		{"Host", "one.test:8443", 200},
		{"Host", "one.test:1", 403},
		{"Host", "localhost.other.test", 403},
		{"Origin", strings.TrimSuffix(r.client.URL, "/mount"), 200},
		{"Origin", "http://127.0.0.1:1", 403},
		{"Origin", "null", 403},
	} {
		set := func(r *http.Request) {
			if r.Header.Set(c.header, c.value); c.header == "Host" {
				r.Host = c.value
			}
		}
		routes := []string{"/api/v1/threads"}
		if c.want != 200 {
			routes = append(routes, "/api/v1/ws", "/api/v1/threads/t/history", "/viewer/markdown")
		}
		for _, route := range routes {
			if got := r.get(route+"?token="+secret, new(reply), set); got != c.want {
				t.Errorf("%s with %s %q: got %d, want %d", route, c.header, c.value, got, c.want)
			}
		}
	}
}

func TestABrowserOffersItsTokenAsASubprotocol(t *testing.T) {
	r := newRig(t, feed.Options{Authorize: func(r *http.Request, _ string) error {
		if r.Header.Get("Authorization") != "Bearer "+secret {
			return errors.New("the daemon does not see the token")
		}
		return nil
	}})
	dial := func(token string) (*websocket.Conn, *http.Response, error) {
		return websocket.Dial(r.ctx, r.client.URL+"/api/v1/ws", &websocket.DialOptions{
			Subprotocols: []string{"steno.v1", "steno.bearer." + base64.RawURLEncoding.EncodeToString([]byte(token))},
		})
	}
	_, response, _ := dial("wrong")
	same(t, http.StatusUnauthorized, response.StatusCode)
	conn, _, err := dial(secret)
	check(t, err)
	same(t, "steno.v1", conn.Subprotocol())
	check(t, conn.CloseNow())
}

func TestAuthorizeGuardsEachThreadAndFiltersTheList(t *testing.T) {
	r := newRig(t, feed.Options{Authorize: func(r *http.Request, id string) error {
		if strings.HasPrefix(id, "hidden") || r.Header.Get("Banned") != "" {
			return errors.New("no")
		}
		return nil
	}})
	p := r.dial()
	p.say(`{"type":"subscribe","list":true}`)
	p.expect("ack")
	r.write(answer("hidden", 0, ""), answer("hidden too", 0, ""))
	check(t, r.db.Delete(r.ctx, "hidden too"))
	r.write(answer("shown", 0, ""))
	shown := collect(t, r.client.Threads(r.ctx))
	same(t, 1, len(shown))
	same(t, reply{Type: "threads", Threads: shown}, p.expect("threads"))
	check(t, r.db.Delete(r.ctx, "shown"))
	same(t, reply{Type: "threads", Deleted: []string{"shown"}}, p.expect("threads"))

	for _, route := range []string{"hidden", "hidden/history", "hidden-and-missing"} {
		same(t, http.StatusForbidden, r.get("/api/v1/threads/"+route, new(reply)))
	}
	same(t, http.StatusForbidden, r.get("/api/v1/threads", new(reply), func(r *http.Request) { r.Header.Set("Banned", "yes") }))
	p.say(`{"type":"subscribe","thread":"hidden"}`)
	same(t, "forbidden", p.expect("error").Error.Code)
}

func TestFollowEndsWithWhatTryingAgainCannotMend(t *testing.T) {
	r := newRig(t, feed.Options{})
	r.write(answer("t", 0, ""))
	for want, c := range map[string]feed.Client{
		"(unauthorized)": {URL: r.client.URL, Token: "wrong"},
		"(bad_cursor)":   *r.client,
		"not a feed's":   {URL: strings.TrimSuffix(r.client.URL, "/mount") + "/elsewhere"},
		"Client.URL":     {URL: r.client.URL + "/#token=" + secret},
	} {
		var last error
		for _, last = range c.Follow(r.ctx, "t", 2) {
		}
		if last == nil || !strings.Contains(last.Error(), want) || strings.Contains(last.Error(), secret) {
			t.Errorf("got %v, want %s", last, want)
		}
	}
}
