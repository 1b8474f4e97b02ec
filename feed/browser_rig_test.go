package feed_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/sqlite"
)

const siteToken = "a+token/for?the~browser"

// A site is a feed on a real store, mounted under a prefix.
type site struct {
	url     string
	path    string // of the store
	handler *feed.Handler
	store   store.Store
	sink    steno.Sink

	outage sync.RWMutex // locked while requests have to wait
	conns  sync.Map

	failures atomic.Int32 // how many of the next reads of history fail
}

type flakyStore struct {
	*sqlite.Store
	failures *atomic.Int32
}

func (s flakyStore) History(ctx context.Context, id string, from int64) iter.Seq2[envelope.Envelope, error] {
	if s.failures.Load() == 0 {
		return s.Store.History(ctx, id, from)
	}
	s.failures.Add(-1)
	return func(yield func(envelope.Envelope, error) bool) { yield(envelope.Envelope{}, errors.New("no quorum")) }
}

func newSite(t testing.TB, configure ...func(*feed.Options)) *site {
	t.Helper()
	testenv.Slow(t)
	path := filepath.Join(t.TempDir(), "steno.db")
	db, err := sqlite.Open(t.Context(), path, nil)
	if err != nil {
		t.Fatal(err)
	}
	s := &site{store: db, path: path}
	opts := &feed.Options{Token: siteToken}
	for _, change := range configure {
		change(opts)
	}
	handler, err := feed.New(t.Context(), flakyStore{db, &s.failures}, opts)
	if err != nil {
		t.Fatal(err)
	}
	s.handler = handler
	s.sink = steno.Tee(db, handler)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.outage.RLock()
		mounted := http.StripPrefix("/steno", handler)
		s.outage.RUnlock()
		mounted.ServeHTTP(w, r)
	}))
	server.Config.ConnState = func(c net.Conn, state http.ConnState) {
		if state == http.StateHijacked {
			s.conns.Store(c, nil)
		}
	}
	server.Start()
	t.Cleanup(func() {
		handler.Close()
		server.Close()
		db.Close()
	})
	s.url = server.URL + "/steno/"
	return s
}

// cut breaks every socket, and answers no request until restore is called.
func (s *site) cut() (restore func()) {
	s.outage.Lock()
	for c := range s.conns.Range {
		c.(net.Conn).Close()
	}
	return sync.OnceFunc(s.outage.Unlock)
}

// A driver works one page of a browser.
type driver interface {
	navigate(url string)
	// evaluate returns the string that a promise gives.
	evaluate(expression string) (string, error)
	// press types text, in which keyTab and its like are keys.
	press(keys string)
	resize(width, height int, scale float64)
	screenshot() []byte
}

const (
	keyTab    = "\t"
	keyEnter  = "\r"
	keyEscape = "\x1b"
)

// A tab is a page in a browser of its own. Its test fails on anything in the
// console, where exceptions and breaches of the content security policy go.
type tab struct {
	t testing.TB
	driver
}

// open loads the page afresh, with the token and the rest of a fragment.
func (b *tab) open(s *site, fragment string) {
	b.t.Helper()
	b.load(s.url + "#token=" + siteToken + "&" + fragment)
}

func (b *tab) load(url string) {
	b.t.Helper()
	b.navigate("about:blank")
	b.navigate(url)
}

// inTab evaluates an expression, in which $ finds an element and texts gives the
// text of all that match.
func inTab[T any](b *tab, expression string) (v T) {
	b.t.Helper()
	const frame = `(async ($, texts) => JSON.stringify((%s) ?? null))(
		s => document.querySelector(s), s => [...document.querySelectorAll(s)].map(e => e.textContent))`
	text, err := b.evaluate(fmt.Sprintf(frame, expression))
	if err == nil {
		err = json.Unmarshal([]byte(text), &v)
	}
	if err != nil {
		b.t.Fatalf("%.200s: %v", expression, err)
	}
	return v
}

// run evaluates an expression for its effect.
func (b *tab) run(expression string) {
	b.t.Helper()
	inTab[any](b, "void ("+expression+")")
}

// click waits for an element, and clicks it.
func (b *tab) click(selector string) {
	b.t.Helper()
	b.until(fmt.Sprintf("$(%q)", selector))
	b.run(fmt.Sprintf("$(%q).click()", selector))
}

// says waits until an element's text has part in it.
func (b *tab) says(selector, part string) {
	b.t.Helper()
	b.until(fmt.Sprintf("texts(%q).some(text => text.includes(%s))", selector, jsLiteral(b.t, part)))
}

// until waits for the frame in which a condition holds.
func (b *tab) until(condition string) {
	b.t.Helper()
	if !inTab[bool](b, `await (async () => {
		for (const end = Date.now() + 60000; Date.now() < end; await new Promise(requestAnimationFrame)) if (`+condition+`) return true;
		return false;
	})()`) {
		b.t.Fatalf("never: %s\nThe page says:\n%.3000s", condition, inTab[string](b, `location.hash + "\n" + $("#main").innerText`))
	}
}

// shows waits until the elements that match selector have exactly these texts.
func (b *tab) shows(selector string, want ...string) {
	b.t.Helper()
	b.until(fmt.Sprintf("JSON.stringify(texts(%q)) === JSON.stringify(%s)", selector, jsLiteral(b.t, append([]string{}, want...))))
}

// is checks the value that an expression has now.
func (b *tab) is(expression string, want any) {
	b.t.Helper()
	if diff := cmp.Diff(want, inTab[any](b, expression)); diff != "" {
		b.t.Errorf("%s (-want +got):\n%s", expression, diff)
	}
}

func jsLiteral(t testing.TB, v any) string {
	t.Helper()
	text, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
