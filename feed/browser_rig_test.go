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
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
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
	url   string
	store store.Store
	sink  steno.Sink

	outage sync.RWMutex // locked while requests have to wait
	conns  sync.Map

	failures atomic.Int32 // how many of the next reads of history fail
}

type flakyStore struct {
	store.Store
	store.Leaser
	failures *atomic.Int32
}

func (s flakyStore) History(ctx context.Context, id string, from int64) iter.Seq2[envelope.Envelope, error] {
	if s.failures.Load() == 0 {
		return s.Store.History(ctx, id, from)
	}
	s.failures.Add(-1)
	return func(yield func(envelope.Envelope, error) bool) { yield(envelope.Envelope{}, errors.New("no quorum")) }
}

func newSite(t testing.TB) *site {
	t.Helper()
	db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "steno.db"), nil)
	if err != nil {
		t.Fatal(err)
	}
	s := &site{store: db}
	handler, err := feed.New(t.Context(), flakyStore{db, db, &s.failures}, &feed.Options{Token: siteToken})
	if err != nil {
		t.Fatal(err)
	}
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

// A tab is a page in a Chromium of its own. Its test fails on anything in the
// console, where exceptions and breaches of the content security policy go.
type tab struct {
	t   testing.TB
	ctx context.Context
}

// newTab passes over the console messages for which expected, if given, is true.
func newTab(t testing.TB, expected func(chromedp.ConsoleMessage) bool) *tab {
	t.Helper()
	opts := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Chromium(t)), chromedp.DisableGPU, chromedp.WindowSize(1280, 800),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.StartTimeout(2*time.Minute))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), opts...)
	ctx, closeTab := chromedp.NewContext(allocator)
	var console sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stop()
		console.Wait()
	})
	messages := chromedp.Console(ctx)
	console.Go(func() {
		for m, err := range messages {
			if err == nil && m.Type != "debug" && (expected == nil || !expected(m)) {
				t.Errorf("console: %s (%s)", m, m.URL)
			}
		}
	})
	return &tab{t, ctx}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// open loads the page afresh, with the token and the rest of a fragment.
func (b *tab) open(s *site, fragment string) {
	b.t.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(s.url+"#token=a%2Btoken%2Ffor%3Fthe~browser&"+fragment))
}

// inTab evaluates an expression, in which $ finds an element and texts gives the
// text of all that match.
func inTab[T any](b *tab, expression string) T {
	b.t.Helper()
	const frame = `(async ($, texts) => (%s))(
		s => document.querySelector(s), s => [...document.querySelectorAll(s)].map(e => e.textContent))`
	v, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(frame, expression), chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatalf("%.200s: %v", expression, err)
	}
	return v
}

// until waits for the frame in which a condition holds.
func (b *tab) until(condition string) {
	b.t.Helper()
	if !inTab[bool](b, `await (async () => {
		for (const end = Date.now() + 60000; Date.now() < end; await new Promise(requestAnimationFrame)) if (`+condition+`) return true;
		return false;
	})()`) {
		b.t.Fatalf("never: %s\nThe page says:\n%.3000s", condition, inTab[string](b, "document.body.innerText"))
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
