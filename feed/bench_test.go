package feed_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/sqlite"
)

const (
	benchThreads, viewersPerThread = 50, 10
	benchRounds, answersPerRound   = 15, 200 // a round takes a second
)

var epoch = time.Now()

// delays collects how long ago answers were given to the recorder, which their first word says.
type delays struct {
	mu  sync.Mutex
	all []time.Duration
}

func (d *delays) note(stamp string) {
	if given, err := strconv.ParseInt(stamp, 10, 64); err == nil {
		delay := time.Since(epoch) - time.Duration(given)
		d.mu.Lock()
		defer d.mu.Unlock()
		d.all = append(d.all, delay)
	}
}

func (d *delays) ms(percentile int) float64 {
	slices.Sort(d.all)
	return d.all[len(d.all)*percentile/100].Seconds() * 1000
}

// A daemon records Codex's lines into SQLite.
type daemon struct {
	db       store.Store
	recorder *steno.Recorder
	toStore  delays
	open     [benchThreads]int64 // each thread's answer that is streaming
}

func newDaemon(b *testing.B) *daemon {
	db, err := sqlite.Open(b.Context(), filepath.Join(b.TempDir(), "steno.db"), nil)
	check(b, err)
	b.Cleanup(func() { db.Close() })
	return &daemon{db: db}
}

func (d *daemon) start(b *testing.B, sinks ...steno.Sink) {
	timed := steno.SinkFunc(func(_ context.Context, batch []envelope.Envelope) error {
		for i := range batch {
			if !batch[i].Ephemeral {
				d.toStore.note(stamp(batch[i].Text))
			}
		}
		return nil
	})
	d.recorder = steno.New(steno.Tee(d.db, append(sinks, timed)...), &steno.Options{Emit: true})
}

func stamp(text string) string {
	given, _, _ := strings.Cut(text, " ")
	return given
}

// round gives the threads, in turn, the end of one answer and the start of the next.
func (d *daemon) round(b *testing.B) {
	text := strings.Repeat("word ", 400)
	tick := time.NewTicker(time.Second / answersPerRound)
	defer tick.Stop()
	for n := range answersPerRound {
		<-tick.C
		thread := n % benchThreads
		say := func(method, format string, args ...any) {
			line := fmt.Appendf(nil, `{"method":%q,"params":{"threadId":"%d","turnId":"turn",%s}}`, method, thread, fmt.Sprintf(format, args...))
			check(b, d.recorder.Received(b.Context(), line))
		}
		say("item/completed", `"item":{"type":"agentMessage","id":"m%d","text":"%d %s"}`, d.open[thread], time.Since(epoch), text)
		d.open[thread]++
		say("item/started", `"item":{"type":"agentMessage","id":"m%d","text":""}`, d.open[thread])
		say("item/agentMessage/delta", `"itemId":"m%d","delta":%q`, d.open[thread], text)
	}
	check(b, d.recorder.Flush(b.Context()))
}

// watchToTitle reads a thread up to its title, and fails on a gap or a repeat.
func watchToTitle(ctx context.Context, conn *websocket.Conn, toViewer *delays) error {
	for next := int64(0); ; {
		_, data, err := conn.Read(ctx)
		if err != nil {
			return err
		}
		for _, e := range gjson.GetBytes(data, "envelopes").Array() {
			if e.Get("ephemeral").Bool() {
				continue
			}
			if seq := e.Get("seq").Int(); seq != next {
				return fmt.Errorf("seq %d comes where %d is due", seq, next)
			}
			if next++; e.Get("kind").Str == string(envelope.SessionTitle) {
				return nil
			}
			toViewer.note(stamp(e.Get("text").Str))
		}
	}
}

func heapMiB() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc) / (1 << 20)
}

// BenchmarkViewers takes turns between a recorder with no feed and one with 500
// viewers, a tenth of which read nothing until the end. The queues and the send
// buffers are small, so that those overflow within the run.
func BenchmarkViewers(b *testing.B) {
	for b.Loop() {
		benchmarkViewers(b)
	}
}

func benchmarkViewers(b *testing.B) {
	ctx := b.Context()
	bare, fed := newDaemon(b), newDaemon(b)
	handler, err := feed.New(b.Context(), fed.db, &feed.Options{Token: secret, QueueBytes: 32 << 10, PingInterval: time.Minute})
	check(b, err)
	defer handler.Close()
	bare.start(b)
	fed.start(b, handler)
	server := httptest.NewUnstartedServer(handler)
	server.Config.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		_ = c.(*net.TCPConn).SetWriteBuffer(16 << 10)
		return ctx
	}
	server.Start()
	defer server.Close()

	var toViewer delays
	var viewers sync.WaitGroup
	var stalled []*websocket.Conn
	for n := range benchThreads * viewersPerThread {
		conn, _, err := websocket.Dial(ctx, server.URL+"/api/v1/ws", &websocket.DialOptions{
			HTTPHeader: http.Header{"Authorization": {"Bearer " + secret}},
		})
		check(b, err)
		defer func() { _ = conn.CloseNow() }()
		conn.SetReadLimit(-1)
		p := &peer{&rig{t: b, ctx: ctx}, conn}
		p.expect("hello")
		if p.follow(strconv.Itoa(n/viewersPerThread), 0); n%viewersPerThread == 0 {
			stalled = append(stalled, conn)
			continue
		}
		viewers.Go(func() {
			if err := watchToTitle(ctx, conn, &toViewer); err != nil {
				b.Errorf("viewer %d: %v", n, err)
			}
		})
	}

	heap := []float64{heapMiB()}
	for range benchRounds {
		bare.round(b)
		fed.round(b)
		heap = append(heap, heapMiB())
	}
	for thread := range benchThreads {
		check(b, fed.recorder.Append(ctx, envelope.Envelope{ThreadID: strconv.Itoa(thread), Kind: envelope.SessionTitle, Text: "end"}))
	}
	check(b, bare.recorder.Close(ctx))
	check(b, fed.recorder.Close(ctx))
	viewers.Wait()
	same(b, benchRounds*answersPerRound*(viewersPerThread-1), len(toViewer.all))
	for _, conn := range stalled {
		viewers.Go(func() {
			if err := watchToTitle(ctx, conn, new(delays)); websocket.CloseStatus(err) != 4008 {
				b.Errorf("a stalled viewer ends with %v", err)
			}
		})
	}
	viewers.Wait()

	for unit, value := range map[string]float64{
		"ns/op":             0,
		"store-bare-p50-ms": bare.toStore.ms(50), "store-bare-p99-ms": bare.toStore.ms(99),
		"store-fed-p50-ms": fed.toStore.ms(50), "store-fed-p99-ms": fed.toStore.ms(99),
		"viewer-p50-ms": toViewer.ms(50), "viewer-p99-ms": toViewer.ms(99),
		"heap-start-MiB": heap[0], "heap-peak-MiB": slices.Max(heap), "heap-end-MiB": heap[benchRounds],
	} {
		b.ReportMetric(value, unit)
	}
}
