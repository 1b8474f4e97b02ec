package appserver_test

import (
	"context"
	"io"
	"log/slog"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/testenv"
	st "github.com/steno/steno/stenotest"
	"github.com/steno/steno/store/sqlite"
	fold "github.com/steno/steno/transcript"
)

func historyMode(mode string) *appserver.ThreadOptions {
	return &appserver.ThreadOptions{Params: map[string]any{"historyMode": mode}}
}

// share starts a real server on loopback.
func share(t *testing.T, bin string, model *st.Model) *testenv.SharedCodex {
	return testenv.ShareCodex(t, st.NewCodex(t, bin, model).AppServer, testenv.Loopback)
}

// An onlooker is Observe at work on a store. It is the recorder's second sink, and
// the writer of its log.
type onlooker struct {
	t     *testing.T
	store *sqlite.Store
	stop  func()

	mu      sync.Mutex
	log     string
	changed chan struct{}
}

func observe(t *testing.T, url string, opts appserver.ObserveOptions, more ...steno.Sink) *onlooker {
	t.Helper()
	s, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "steno.db"), nil)
	if err != nil {
		t.Fatal(err)
	}
	o := &onlooker{t: t, store: s, changed: make(chan struct{}, 1)}
	rec := steno.New(steno.Tee(s, append(more, steno.SinkFunc(func(context.Context, []envelope.Envelope) error {
		o.stir()
		return nil
	}))...), &steno.Options{Emit: true, BufferCount: 16, StallTimeout: -1})
	opts.Logger, opts.MinBackoff, opts.MaxBackoff = slog.New(slog.NewTextHandler(o, nil)), time.Millisecond, 20*time.Millisecond
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- appserver.Observe(ctx, rec, url, &opts) }()
	o.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
		if err := rec.Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() {
		o.stop()
		_ = s.Close()
	})
	o.awaitLog("connected to Codex", 1)
	return o
}

func (o *onlooker) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.log += string(p)
	o.stir()
	return len(p), nil
}

func (o *onlooker) stir() {
	select {
	case o.changed <- struct{}{}:
	default:
	}
}

func (o *onlooker) logged() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.log
}

func (o *onlooker) await(what string, holds func() bool) {
	o.t.Helper()
	for timeout := time.After(40 * time.Second); !holds(); {
		select {
		case <-o.changed:
		case <-timeout:
			o.t.Fatalf("waited in vain for %s; the log:\n%s", what, o.logged())
		}
	}
}

func (o *onlooker) awaitLog(text string, n int) {
	o.t.Helper()
	o.await(text, func() bool { return strings.Count(o.logged(), `msg="`+text) >= n })
}

// awaitKind waits until the thread has n envelopes of a kind, and returns all that it has.
func (o *onlooker) awaitKind(id string, kind envelope.Kind, n int) (all transcript) {
	o.t.Helper()
	o.await(string(kind), func() bool {
		all = o.read(id)
		return len(all.kind(kind)) >= n
	})
	return all
}

func (o *onlooker) read(id string) transcript { return stored(o.t, o.store, id) }

// wantWhole checks that steno verify would have nothing to say, outages aside.
func (all transcript) wantWhole(t *testing.T) {
	t.Helper()
	var thread fold.Thread
	for _, e := range all {
		if e.Note == envelope.NoteUnobserved {
			e.Note = envelope.NoteWarning
		}
		thread.Add(e)
	}
	if verdict := thread.Verdict(); len(verdict) > 0 {
		t.Errorf("the verdict is %+v", verdict)
	}
}

// wantFacts checks that all has each item and turn of want once, in any order.
func (all transcript) wantFacts(t *testing.T, want transcript) {
	t.Helper()
	facts := func(all transcript) (facts []string) {
		for _, e := range all {
			if e.ItemID != "" || e.Kind == envelope.TurnStarted || e.Kind == envelope.TurnEnded {
				facts = append(facts, strings.Join([]string{e.TurnID, string(e.Kind), e.Text, e.ToolCallID, e.ToolName, string(e.EndReason)}, " "))
			}
		}
		slices.Sort(facts)
		return facts
	}
	if diff := cmp.Diff(facts(want), facts(all)); diff != "" {
		t.Errorf("facts (-want +got):\n%s", diff)
	}
}

// A relay passes connections on to a server, until they are cut.
type relay struct {
	url string

	mu    sync.Mutex
	down  bool
	conns []net.Conn
}

func newRelay(t *testing.T, to string) *relay {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &relay{url: "ws://" + l.Addr().String()}
	t.Cleanup(func() {
		_ = l.Close()
		r.cut()
	})
	go func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			r.pass(client, strings.TrimPrefix(to, "ws://"))
		}
	}()
	return r
}

func (r *relay) pass(client net.Conn, to string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var server net.Conn
	if !r.down {
		server, _ = net.Dial("tcp", to)
	}
	if server == nil {
		_ = client.Close()
		return
	}
	r.conns = append(r.conns, client, server)
	for from, to := range map[net.Conn]net.Conn{client: server, server: client} {
		go func() {
			_, _ = io.Copy(to, from)
			_ = to.Close()
		}()
	}
}

// cut ends the connections, and refuses more until mend. It reports whether there were any.
func (r *relay) cut() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	conns := r.conns
	r.conns, r.down = nil, true
	for _, conn := range conns {
		_ = conn.Close()
	}
	return len(conns) > 0
}

func (r *relay) mend() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = false
}
