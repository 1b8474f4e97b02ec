package feed_test

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/sqlite"
)

const secret = "s3cret-token"

// A tester is a *testing.T, a *testing.B or a *rapid.T.
type tester interface {
	Helper()
	Cleanup(func())
	Errorf(string, ...any)
	Fatalf(string, ...any)
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func same[T any](t tester, want, got T) {
	t.Helper()
	if reflect.DeepEqual(want, got) { // far quicker than a diff
		return
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

// A rig is a feed on SQLite, mounted under a prefix of a real server.
type rig struct {
	t       tester
	ctx     context.Context
	path    string
	db      store.Store
	handler *feed.Handler
	tap     *tap
	client  *feed.Client
}

func newRig(t tester, opts feed.Options, wrap ...func(store.Store) store.Store) *rig {
	dir, err := os.MkdirTemp("", "feed")
	check(t, err)
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(func() { cancel(); os.RemoveAll(dir) })
	r := &rig{t: t, ctx: ctx, path: filepath.Join(dir, "steno.db")}
	r.db = r.open()
	served := r.db
	for _, wrap := range wrap {
		served = wrap(served)
	}
	opts.Token = secret
	r.handler, err = feed.New(ctx, served, &opts)
	check(t, err)
	r.tap = &tap{t: t, next: http.StripPrefix("/mount", r.handler)}
	server := httptest.NewServer(r.tap)
	t.Cleanup(func() { r.handler.Close(); server.Close() })
	r.client = &feed.Client{URL: server.URL + "/mount", Token: secret, HTTPClient: server.Client()}
	return r
}

// open opens the store as another process would.
func (r *rig) open() store.Store {
	db, err := sqlite.Open(r.ctx, r.path, nil)
	check(r.t, err)
	r.t.Cleanup(func() { db.Close() })
	return db
}

func (r *rig) write(batch ...envelope.Envelope) {
	r.t.Helper()
	check(r.t, steno.Tee(r.db, r.handler).Write(r.ctx, batch))
}

func (r *rig) get(route string, into any, edit ...func(*http.Request)) int {
	r.t.Helper()
	request, err := http.NewRequestWithContext(r.ctx, http.MethodGet, r.client.URL+route, nil)
	check(r.t, err)
	request.Header.Set("Authorization", "Bearer "+secret)
	for _, edit := range edit {
		edit(request)
	}
	response, err := r.client.HTTPClient.Do(request)
	check(r.t, err)
	defer response.Body.Close()
	if into != nil {
		same(r.t, "application/json", response.Header.Get("Content-Type"))
		check(r.t, json.NewDecoder(response.Body).Decode(into))
	}
	return response.StatusCode
}

// A reply is any message or response of the feed.
type reply struct {
	Type, Thread string
	Envelopes    []envelope.Envelope
	Next         int64
	Done         bool
	HasMore      bool `json:"has_more"`
	InFlight     bool `json:"in_flight"`
	Threads      []store.Thread
	Deleted      []string
	Error        feed.Error
}

type peer struct {
	*rig
	conn *websocket.Conn
}

// dial returns a socket that has had its hello.
func (r *rig) dial() *peer {
	r.t.Helper()
	conn, _, err := websocket.Dial(r.ctx, r.client.URL+"/api/v1/ws", &websocket.DialOptions{
		HTTPHeader: http.Header{"Authorization": {"Bearer " + secret}},
	})
	check(r.t, err)
	r.t.Cleanup(func() { _ = conn.CloseNow() })
	conn.SetReadLimit(-1)
	p := &peer{r, conn}
	p.expect("hello")
	return p
}

func (p *peer) say(format string, args ...any) {
	p.t.Helper()
	check(p.t, p.conn.Write(p.ctx, websocket.MessageText, fmt.Appendf(nil, format, args...)))
}

func (p *peer) read() (m reply, err error) {
	_, data, err := p.conn.Read(p.ctx)
	if err == nil {
		err = json.Unmarshal(data, &m)
	}
	return m, err
}

func (p *peer) expect(kind string) reply {
	p.t.Helper()
	m, err := p.read()
	check(p.t, err)
	if m.Type != kind {
		p.t.Fatalf("got %.500s, want a %s", fmt.Sprintf("%+v", m), kind)
	}
	return m
}

// follow subscribes, and returns the recovery.
func (p *peer) follow(thread string, from int64) (recovered []envelope.Envelope) {
	p.t.Helper()
	p.say(`{"type":"subscribe","thread":%q,"from":%d}`, thread, from)
	p.expect("ack")
	for m := (reply{}); !m.Done; {
		m = p.expect("recovery")
		recovered = append(recovered, m.Envelopes...)
	}
	return recovered
}

// answer is the canonical envelope at seq, which ends the item of that number.
func answer(thread string, seq int64, text string) envelope.Envelope {
	return envelope.Envelope{
		ThreadID: thread, Seq: seq, Kind: envelope.AssistantText, TurnID: "turn", ItemID: fmt.Sprint(seq), Text: text,
		Key:  fmt.Sprint("key", seq),
		Time: time.Unix(1_700_000_000+seq, 0).UTC(),
	}
}

func answers(thread string, from, end int64, size int) (batch []envelope.Envelope) {
	for seq := from; seq < end; seq++ {
		batch = append(batch, answer(thread, seq, strings.Repeat("x", size)))
	}
	return batch
}

// draft is a snapshot of the item that answer ends.
func draft(thread string, item int64, text string) envelope.Envelope {
	e := answer(thread, item, text)
	e.Seq, e.Key, e.Ephemeral = 0, "", true
	return e
}

// outline writes a canonical envelope as its seq, and an ephemeral as ~ and its text.
func outline(envelopes []envelope.Envelope) string {
	var words []string
	for _, e := range envelopes {
		if e.Ephemeral {
			words = append(words, "~"+e.Text+e.ToolResult)
		} else {
			words = append(words, fmt.Sprint(e.Seq))
		}
	}
	return strings.Join(words, " ")
}

func collect[T any](t tester, values iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for v, err := range values {
		check(t, err)
		all = append(all, v)
	}
	return all
}

// A lateRelay is a store whose snapshots arrive when a test says so.
type lateRelay struct {
	store.Store
	snapshots chan store.Snapshot
}

func (s *lateRelay) wrap(inner store.Store) store.Store {
	s.Store, s.snapshots = inner, make(chan store.Snapshot)
	return s
}

// relay returns once the handler has taken the snapshot.
func (s *lateRelay) relay(e envelope.Envelope, nextSeq int64) {
	s.snapshots <- store.Snapshot{Envelope: e, NextSeq: nextSeq}
	s.snapshots <- store.Snapshot{}
}

func (s *lateRelay) Snapshots(ctx context.Context) (iter.Seq2[store.Snapshot, error], error) {
	return func(yield func(store.Snapshot, error) bool) {
		for {
			select {
			case snapshot := <-s.snapshots:
				if snapshot.Envelope.Ephemeral && !yield(snapshot, nil) {
					return
				}
			case <-ctx.Done():
				yield(store.Snapshot{}, ctx.Err())
				return
			}
		}
	}, nil
}

// A toldWatch is a store whose watch tells only of what a test sends it.
type toldWatch struct {
	store.Store
	changes chan store.Thread
}

func (s toldWatch) Watch(ctx context.Context) (iter.Seq2[store.Thread, error], error) {
	return func(yield func(store.Thread, error) bool) {
		for {
			select {
			case t := <-s.changes:
				if !yield(t, nil) {
					return
				}
			case <-ctx.Done():
				yield(store.Thread{}, ctx.Err())
				return
			}
		}
	}, nil
}
