// Package fuzz_test fuzzes the feed. It is apart from the feed's other tests because
// a fuzzer's speed falls with the size of its binary, and they link SQLite and a
// browser's driver.
package fuzz_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/feed"
)

const secret = "s3cret"

// FuzzRequests holds the answers to a request, or to a socket's messages, to the
// schema and to what the store has. An input that begins with "{" is messages, one
// on each line; any other is a route.
func FuzzRequests(f *testing.F) {
	for _, seed := range []string{
		"threads?limit=1",
		"threads?limit=1&cursor=MjAyMy0xMS0xNFQyMjoxMzoyMloge",
		"threads?cursor=MjAyMy0xMS0xNFQyMjoxMzoyMlogdA",
		"threads/t",
		"threads/a%2Fb/history",
		"threads/t/history?from=1&limit=1",
		"threads/t/history?before=9223372036854775807&limit=2",
		"threads/t/history?from=1;limit=%zz",
		"threads/%ff%2f",
		"ws",
		`{"type":"subscribe","thread":"t","from":2}` + "\n" + `{"type":"subscribe","thread":"t"}`,
		`{"type":"subscribe","thread":"a/b"}` + "\n" + `{"type":"unsubscribe","thread":"a/b"}` + "\nnull",
		`{"type":"subscribe","list":true}` + "\n" + `{"type":"subscribe","list":true,"thread":"t"}`,
		`{"type":"subscribe","thread":"\u0000","from":9223372036854775807}`,
		`{"type":"unsubscribe","list":true,"error":{},"threads":1}` + "\n" + `{"type":"ping"}`,
	} {
		f.Add(seed)
	}
	s, schema := newShelf(), jsonschema.NewCompiler().MustCompile("../../feed.schema.json")
	handler, err := feed.New(f.Context(), s, &feed.Options{Token: secret})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { handler.Close() })
	known := map[string]*reply{}
	f.Fuzz(func(t *testing.T, input string) {
		x := &exchange{t, handler, s, schema, known}
		if strings.HasPrefix(input, "{") {
			lines := strings.Split(input[:min(len(input), 16<<10)], "\n")
			x.socket(lines[:min(len(lines), 4)])
		} else if u, err := url.ParseRequestURI("/api/v1/" + input); err == nil {
			x.request(u)
		}
	})
}

// An exchange is one input's dealings with a handler.
type exchange struct {
	*testing.T
	handler *feed.Handler
	*shelf
	schema *jsonschema.Schema
	known  map[string]*reply // by an answer's text, or by the shape of an error
}

func (x *exchange) check(err error) {
	if err != nil {
		x.Helper()
		x.Fatal(err)
	}
}

func (x *exchange) same(want, got any) {
	if !reflect.DeepEqual(want, got) {
		x.Helper()
		x.Fatalf("got %+v, want %+v", got, want)
	}
}

// A reply is any message or response of the feed.
type reply struct {
	Type, Thread string
	Envelopes    []envelope.Envelope
	Threads      []struct{ ID string }
	Next         any // a seq or a cursor
	Done         bool
	HasMore      bool `json:"has_more"`
	Error        feed.Error
}

// decode checks each answer against the schema only once, since that takes far
// longer than to make it. Errors that differ only in their words count as one.
func (x *exchange) decode(data []byte) *reply {
	if m := x.known[string(data)]; m != nil {
		return m
	}
	m, key := new(reply), string(data)
	x.check(json.Unmarshal(data, m))
	if m.Error.Message != "" {
		key = fmt.Sprint(m.Type, m.Error.Code, m.Thread != "")
	}
	if x.known[key] == nil {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		x.check(err)
		x.check(x.schema.Validate(value))
	}
	if len(x.known) < 10_000 {
		x.known[key] = m
	}
	return m
}

func (x *exchange) request(u *url.URL) {
	w := httptest.NewRecorder()
	x.handler.ServeHTTP(w, &http.Request{Method: http.MethodGet, URL: u, Host: "localhost", Header: http.Header{"Authorization": {"Bearer " + secret}}})
	page := x.decode(w.Body.Bytes())
	if w.Code >= http.StatusInternalServerError || (w.Code == http.StatusOK) != (page.Error.Code == "") {
		x.Fatalf("status %d: %s", w.Code, w.Body)
	}
	number := func(name string, absent int64) int64 {
		if !u.Query().Has(name) {
			return absent
		}
		n, err := strconv.ParseInt(u.Query().Get(name), 10, 64)
		x.check(err)
		return min(n, 1000)
	}
	switch {
	case page.Threads != nil:
		x.same(page.HasMore, page.Next != nil)
		if u.Query().Get("cursor") == "" {
			limit := int(number("limit", 200))
			x.same(min(limit, len(listed)), len(page.Threads))
			x.same(limit < len(listed), page.HasMore)
			for i, t := range page.Threads {
				x.same(listed[i], t.ID)
			}
		}
	case page.Envelopes != nil:
		all := x.threads[strings.TrimSuffix(strings.TrimPrefix(u.Path, "/api/v1/threads/"), "/history")]
		from, size := number("from", 0), int64(len(all))
		end := min(from+number("limit", 200), size)
		next, more := end, end < size
		if u.Query().Has("before") {
			end = min(number("before", 0), size)
			from = max(end-number("limit", 200), 0)
			next, more = from, from > 0
		}
		x.same(all[from:end], page.Envelopes)
		x.same(fmt.Sprint(next, more), fmt.Sprint(page.Next, page.HasMore))
	}
}

// socket expects the one right answer to each message, and that the socket ends with its connection.
func (x *exchange) socket(messages []string) {
	ctx, cancel := context.WithTimeout(x.Context(), time.Minute)
	defer cancel()
	link := &pipe{handler: x.handler, switched: make(chan net.Conn), served: make(chan struct{})}
	conn, _, err := websocket.Dial(ctx, "ws://localhost/api/v1/ws", &websocket.DialOptions{HTTPClient: &http.Client{Transport: link}})
	x.check(err)
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(-1)
	say := func(message string) { x.check(conn.Write(ctx, websocket.MessageText, []byte(message))) }
	expect := func(kind string) *reply {
		_, data, err := conn.Read(ctx)
		x.check(err)
		m := x.decode(data)
		if m.Type != kind || m.Error.Code == "unavailable" || m.Error.Code == "damaged" {
			x.Fatalf("got %s, want %s", data, kind)
		}
		return m
	}
	expect("hello")
	for _, message := range messages {
		var m struct {
			Type, Thread string
			From         int64
			List         bool
		}
		err := json.Unmarshal([]byte(message), &m)
		all, named := x.threads[m.Thread], err == nil && m.List == (m.Thread == "")
		switch say(message); {
		case err == nil && m.Type == "ping":
			expect("pong")
		case named && m.Type == "unsubscribe":
		case named && m.Type == "subscribe" && m.List:
			expect("ack")
		case named && m.Type == "subscribe" && m.From >= 0 && m.From <= int64(len(all)):
			x.same(m.Thread, expect("ack").Thread)
			page := expect("recovery")
			x.same(fmt.Sprint(m.Thread, len(all), true), fmt.Sprint(page.Thread, page.Next, page.Done))
			x.same(append([]envelope.Envelope{}, all[m.From:]...), page.Envelopes)
		default:
			expect("error")
		}
	}
	say(`{"type":"ping"}`)
	expect("pong")
	_ = conn.CloseNow()
	select {
	case <-link.served:
	case <-ctx.Done():
		x.Fatal("the socket outlasts its connection")
	}
}
