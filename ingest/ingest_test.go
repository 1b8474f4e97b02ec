package ingest_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/access"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/forward"
	"github.com/steno/steno/ingest"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/sqlite"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func newStore(t testing.TB) *sqlite.Store {
	s := must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "steno.db"), nil))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// say appends a message with each of texts to a thread.
func say(t testing.TB, s steno.Sink, threadID string, texts ...string) {
	t.Helper()
	rec := steno.New(s, &steno.Options{Emit: true})
	for _, text := range texts {
		check(t, rec.Append(t.Context(), envelope.Envelope{Kind: envelope.UserMessage, ThreadID: threadID, Text: text, Time: time.Now()}))
	}
	check(t, rec.Close(t.Context()))
}

func contents(t testing.TB, s store.Store) map[string][]envelope.Envelope {
	all := map[string][]envelope.Envelope{}
	for thread, err := range s.List(t.Context(), store.Query{}) {
		check(t, err)
		for e, err := range s.History(t.Context(), thread.ID, 0) {
			check(t, err)
			all[thread.ID] = append(all[thread.ID], e)
		}
	}
	return all
}

// A server is a receiving steno whose store can be swapped, as if it had lost its disk.
type server struct {
	url     string
	tokens  *sqlite.Store
	store   *sqlite.Store
	handler atomic.Pointer[ingest.Handler]
	down    atomic.Bool
	opts    ingest.Options
}

func newServer(t testing.TB, opts ingest.Options) *server {
	s := &server{tokens: newStore(t), opts: opts}
	s.opts.Authenticate = access.NewKeyring(s.tokens).Authenticate
	s.wipe(t)
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			http.Error(w, "down", http.StatusBadGateway)
			return
		}
		s.handler.Load().ServeHTTP(w, r)
	}))
	t.Cleanup(listening.Close)
	s.url = listening.URL
	return s
}

func (s *server) wipe(t testing.TB) {
	s.store = newStore(t)
	s.handler.Store(must(ingest.New(s.store, &s.opts)))
}

func (s *server) client(t testing.TB, token access.Token) *ingest.Client {
	return must(ingest.NewClient(s.url, must(access.Add(t.Context(), s.tokens, token)), nil))
}

func forwardOnce(t testing.TB, from store.Store, to forward.Destination) error {
	f := must(forward.Follow(t.Context(), from, to, nil))
	return errors.Join(f.Wait(t.Context()), f.Close())
}

func wantEqual(t testing.TB, from, to store.Store) {
	t.Helper()
	if diff := cmp.Diff(contents(t, from), contents(t, to)); diff != "" {
		t.Errorf("the destination (-want +got):\n%s", diff)
	}
}

func TestAnOutageShowsAndIsMadeGoodByItself(t *testing.T) {
	srv, local := newServer(t, ingest.Options{}), newStore(t)
	srv.down.Store(true)
	f := must(forward.Follow(t.Context(), local, srv.client(t, access.Token{Name: "a", Write: true}), nil))
	defer f.Close()
	say(t, steno.Tee(local, f), "a thread/with?odd&signs=é", "one", "two")

	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if err := f.Wait(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	if status := must(f.Status(t.Context())); status.Envelopes != 3 || status.Oldest.IsZero() || !strings.Contains(status.LastError, "502") {
		t.Errorf("in the outage: %+v", status)
	}
	srv.down.Store(false)
	check(t, f.Wait(t.Context()))
	wantEqual(t, local, srv.store)
}

func TestFinishedThreadsCostNoRequestUnlessTheServerHasLostThem(t *testing.T) {
	srv, local := newServer(t, ingest.Options{}), newStore(t)
	client := srv.client(t, access.Token{Name: "a", Write: true})
	for i := range 20 {
		say(t, local, fmt.Sprint(i), "hello")
	}
	check(t, forwardOnce(t, local, client))
	before := srv.handler.Load().Stats().Requests
	check(t, forwardOnce(t, local, client))
	if n := srv.handler.Load().Stats().Requests - before; n != 1 {
		t.Errorf("a start with nothing new took %d requests", n)
	}
	srv.wipe(t)
	check(t, forwardOnce(t, local, client))
	wantEqual(t, local, srv.store)
}

func TestAThreadsFaultStopsThatThreadAlone(t *testing.T) {
	srv, local, other := newServer(t, ingest.Options{MaxBytes: 4096}), newStore(t), newStore(t)
	client := srv.client(t, access.Token{Name: "a", Write: true})
	say(t, other, "two writers", "theirs")
	check(t, forwardOnce(t, other, client))
	foreign := newStore(t)
	say(t, foreign, "foreign", "theirs")
	check(t, forwardOnce(t, foreign, srv.client(t, access.Token{Name: "b", Write: true})))

	say(t, local, "two writers", "ours")
	say(t, local, "foreign", "ours", "more")
	say(t, local, "large", "small", strings.Repeat("x", 5000))
	say(t, local, "sound", strings.Fields(strings.Repeat("word ", 50))...)
	err := forwardOnce(t, local, client)
	for _, want := range []error{forward.ErrServerAhead, forward.ErrRejected, forward.ErrTooLarge} {
		if !errors.Is(err, want) {
			t.Errorf("%v lacks %v", err, want)
		}
	}
	got := contents(t, srv.store)
	if len(got["sound"]) != 51 || len(got["large"]) != 2 || len(got["foreign"]) != 2 || got["two writers"][1].Text != "theirs" {
		t.Errorf("the server has %v", got)
	}
}

func TestASenderCannotShedItsTokensLabels(t *testing.T) {
	srv, local := newServer(t, ingest.Options{}), newStore(t)
	client := srv.client(t, access.Token{Name: "a", Write: true, Labels: map[string]string{"tenant": "acme"}})
	say(t, local, "th", "hello")
	check(t, forwardOnce(t, local, client))
	rec := steno.New(local, &steno.Options{Emit: true})
	check(t, rec.Label(t.Context(), "th", map[string]string{"tenant": "other", "host": "h"}), rec.Close(t.Context()))
	check(t, forwardOnce(t, local, client))
	if diff := cmp.Diff(map[string]string{"tenant": "acme", "host": "h"}, must(srv.store.Thread(t.Context(), "th")).Labels); diff != "" {
		t.Error(diff)
	}
}

func TestSnapshotsPassWhileTheirItemIsOpen(t *testing.T) {
	shown := make(chan string, 16)
	srv, local := newServer(t, ingest.Options{Live: steno.SinkFunc(func(_ context.Context, batch []envelope.Envelope) error {
		if batch[0].Ephemeral {
			shown <- batch[0].Text
		}
		return nil
	})}), newStore(t)
	f := must(forward.Follow(t.Context(), local, srv.client(t, access.Token{Name: "a", Write: true}), nil))
	rec := steno.New(steno.Tee(local, f), &steno.Options{Emit: true})
	check(t, rec.Append(t.Context(), envelope.Envelope{Kind: envelope.AssistantText, ThreadID: "th", ItemID: "i", Ephemeral: true, Text: "So far."}))
	if text := <-shown; text != "So far." {
		t.Errorf("got %q", text)
	}
	check(t, rec.Close(t.Context()), f.Close())
}

func TestWhatIsPastALimitOrUnfitIsRefused(t *testing.T) {
	srv := newServer(t, ingest.Options{Rate: 6})
	reader, writer := srv.client(t, access.Token{Name: "r"}), srv.client(t, access.Token{Name: "w", Write: true})
	stranger := must(ingest.NewClient(srv.url, "steno_WRONG", nil))
	for _, client := range []*ingest.Client{reader, stranger} {
		if _, err := client.Send(t.Context(), "th", []byte("[]")); !errors.Is(err, forward.ErrUnauthorized) {
			t.Errorf("got %v", err)
		}
	}
	for _, batch := range []string{
		`{}`, `[1]`, `[{"seq":0,"kind":"session_started","thread_id":"other"}]`, `[{"seq":0,"kind":"plan","thread_id":"th"}]`,
		`[{"seq":0,"kind":"session_started","thread_id":"th"},{"seq":2,"kind":"plan","thread_id":"th"}]`,
	} {
		if _, err := writer.Send(t.Context(), "th", []byte(batch)); !errors.Is(err, forward.ErrRejected) {
			t.Errorf("%s: got %v", batch, err)
		}
	}
	var err error
	for i := 0; err == nil && i < 1000; i++ {
		_, err = writer.Send(t.Context(), "th", []byte("[]"))
	}
	if err == nil || !strings.Contains(err.Error(), "6 requests a second") {
		t.Errorf("past the rate: %v", err)
	}
	for _, address := range []string{"http://steno.example", "https://user:secret@steno.example", "steno.example"} {
		if _, err := ingest.NewClient(address, "token", nil); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

func TestASinkCanSendToIt(t *testing.T) {
	srv := newServer(t, ingest.Options{MaxBytes: 4096})
	sink := forward.New(srv.client(t, access.Token{Name: "a", Write: true}), nil)
	for range 2 {
		say(t, sink, "th", strings.Fields(strings.Repeat("word ", 30))...)
	}
	check(t, sink.Close())
	if n := len(contents(t, srv.store)["th"]); n != 61 {
		t.Errorf("the server has %d envelopes", n)
	}
}

func fill(b *testing.B, s store.Store, prefix string, threads, messages int) {
	texts := make([]string, messages)
	for i := range texts {
		texts[i] = strings.Repeat(fmt.Sprint("line ", i, " of some output\n"), 40)
	}
	for i := range threads {
		say(b, s, fmt.Sprint(prefix, i), texts...)
	}
}

// BenchmarkBacklog drains one store into another, over loopback and by a local copy.
func BenchmarkBacklog(b *testing.B) {
	local := newStore(b)
	fill(b, local, "", 100, 600)
	for b.Loop() {
		copied, began := newStore(b), time.Now()
		for thread, err := range local.List(b.Context(), store.Query{}) {
			check(b, err)
			var batch []envelope.Envelope
			for e, err := range local.History(b.Context(), thread.ID, 0) {
				batch = append(batch, must(e, err))
			}
			check(b, copied.Write(b.Context(), batch))
		}
		copying := time.Since(began)

		srv := newServer(b, ingest.Options{})
		began = time.Now()
		check(b, forwardOnce(b, local, srv.client(b, access.Token{Name: "a", Write: true})))
		b.ReportMetric(copying.Seconds()/time.Since(began).Seconds(), "of-a-local-copy")
		wantEqual(b, local, srv.store)
	}
}

// BenchmarkSenders has 200 followers forward at once, in five rounds. The heap is that of
// the whole process after each, the senders' stores included.
func BenchmarkSenders(b *testing.B) {
	const senders, rounds, messages = 200, 5, 100
	srv := newServer(b, ingest.Options{})
	var stores []store.Store
	var clients []*ingest.Client
	for i := range senders {
		stores = append(stores, newStore(b))
		clients = append(clients, srv.client(b, access.Token{Name: fmt.Sprint(i), Write: true}))
	}
	var sending time.Duration
	for round := range rounds {
		for i, s := range stores {
			fill(b, s, fmt.Sprint(round, "-", i, "-"), 1, messages)
		}
		began := time.Now()
		var all sync.WaitGroup
		for i := range senders {
			all.Go(func() {
				if err := forwardOnce(b, stores[i], clients[i]); err != nil {
					b.Error(err)
				}
			})
		}
		all.Wait()
		sending += time.Since(began)
		b.ReportMetric(liveHeap(), fmt.Sprint("MiB-after-round-", round+1))
	}
	stored := 0
	for _, thread := range contents(b, srv.store) {
		stored += len(thread)
	}
	if stored != senders*rounds*(messages+1) {
		b.Errorf("the server has %d envelopes", stored)
	}
	b.ReportMetric(float64(stored)/sending.Seconds(), "envelopes/s")
}

func liveHeap() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc) / (1 << 20)
}
