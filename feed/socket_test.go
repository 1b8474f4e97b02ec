package feed_test

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"go.uber.org/goleak"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/store"
)

func TestRecoveryEndsWithOpenItemsThatNobodyWatched(t *testing.T) {
	r := newRig(t, feed.Options{})
	r.write(answer("t", 0, ""), draft("t", 1, "done"), answer("t", 1, ""), draft("t", 3, "a"))
	r.write(draft("t", 3, "ab"), draft("t", 4, "c"), answer("t", 2, ""))
	p := r.dial()
	same(t, "1 2 ~ab ~c", outline(p.follow("t", 1)))
	same(t, "", outline(p.follow("new", 0)))

	r.write(draft("t", 3, "abc"))
	same(t, "~abc", outline(p.expect("live").Envelopes))
	r.write(answer("t", 3, ""), answer("t", 4, ""))
	m := p.expect("live")
	same(t, "3 4", outline(m.Envelopes))
	same(t, 5, m.Next)
	same(t, "", outline(p.follow("t", 5)))

	p.say(`{"type":"unsubscribe","thread":"t"}`)
	p.say(`{"type":"ping"}`)
	p.expect("pong")
	r.write(answer("t", 5, ""))
	check(t, r.open().Write(r.ctx, answers("new", 0, 1, 0)))
	same(t, "new", p.expect("live").Thread)
}

func TestRelayedSnapshotsTakeTheirPlace(t *testing.T) {
	var relay lateRelay
	r := newRig(t, feed.Options{}, relay.wrap)
	other, p := r.open(), r.dial()
	p.follow("t", 0)
	until := func(last string) (got string) {
		for !strings.HasSuffix(got, last) {
			got += " " + outline(p.expect("live").Envelopes)
		}
		return got[1:]
	}
	check(t, other.Write(r.ctx, answers("t", 0, 2, 0)))
	relay.relay(draft("t", 9, "early"), 2)
	relay.relay(draft("t", 1, "ended"), 1)
	relay.relay(draft("t", 7, "ahead of the store"), 5)
	relay.relay(draft("t", 8, "late"), 0)
	same(t, "0 1 ~early ~late", until("~late"))

	r.write(draft("t", 9, "early"), draft("t", 6, "newer"))
	relay.relay(draft("t", 6, "new"), 2)
	r.write(answer("t", 2, ""))
	same(t, "~newer 2", until("2"))
}

func TestADeletedThreadEndsItsSubscriptions(t *testing.T) {
	r := newRig(t, feed.Options{})
	r.write(append(answers("t", 0, 3, 0), draft("t", 9, "gone"))...)
	p := r.dial()
	p.follow("t", 0)
	check(t, r.open().Delete(r.ctx, "t"))
	m := p.expect("error")
	same(t, "t deleted", m.Thread+" "+m.Error.Code)
	r.write(answer("t", 0, "again"))
	same(t, "0", outline(p.follow("t", 0)))
}

func TestBadMessagesAndLimits(t *testing.T) {
	r := newRig(t, feed.Options{MaxClients: 1, MaxSubscriptions: 1})
	p := r.dial()
	refused := func(message, code string) {
		t.Helper()
		p.say("%s", message)
		same(t, code, p.expect("error").Error.Code)
	}
	refused(`not json`, "bad_request")
	refused(`{"type":"dance"}`, "bad_request")
	refused(`{"type":"subscribe"}`, "bad_request")
	refused(`{"type":"subscribe","thread":"t","from":-1}`, "bad_cursor")
	refused(`{"type":"subscribe","thread":"t","from":1}`, "deleted")
	p.follow("a", 0)
	p.follow("a", 0)
	refused(`{"type":"subscribe","thread":"b"}`, "too_many")
	same(t, http.StatusTooManyRequests, r.get("/api/v1/ws", new(reply)))
	p.say("%q", strings.Repeat("x", 16<<10))
	_, err := p.read()
	same(t, websocket.StatusMessageTooBig, websocket.CloseStatus(err))
}

// behind makes a frame of each batch while the sockets are stalled.
func behind(r *rig, batches ...[]envelope.Envelope) {
	r.tap.stall.Lock()
	defer r.tap.stall.Unlock()
	for _, batch := range batches {
		r.write(batch...)
		r.handler.WaitUntilQueued()
	}
}

func TestASlowClientLosesEphemeralsFirstAndThenItsSocket(t *testing.T) {
	r := newRig(t, feed.Options{QueueBytes: 20 << 10})
	p := r.dial()
	p.follow("t", 0)
	var mixed, heavy [][]envelope.Envelope
	for seq := range int64(10) {
		mixed = append(mixed, []envelope.Envelope{draft("t", seq, strings.Repeat("x", 10<<10)), answer("t", seq, "")})
		heavy = append(heavy, answers("t", 10+seq, 11+seq, 10<<10))
	}
	var next, ephemerals int64
	read := func() error {
		m, err := p.read()
		for _, e := range m.Envelopes {
			if e.Ephemeral {
				ephemerals++
			} else {
				same(t, next, e.Seq)
				next++
			}
		}
		return err
	}
	for behind(r, mixed...); next < 10; {
		check(t, read())
	}
	if ephemerals > 4 {
		t.Errorf("%d ephemerals of 10 KiB got through a queue of 20", ephemerals)
	}

	behind(r, heavy...)
	var err error
	for err == nil && next < 20 {
		err = read()
	}
	same(t, 4008, websocket.CloseStatus(err))
	same(t, outline(answers("t", next, 20, 0)), outline(r.dial().follow("t", next)))
}

func TestALongRecoveryIsNotSlowConsumption(t *testing.T) {
	r := newRig(t, feed.Options{QueueBytes: 4 << 10})
	r.write(answers("t", 0, 600, 1<<10)...)
	p := r.dial()
	p.say(`{"type":"subscribe","thread":"t"}`)
	p.expect("ack")
	var got []envelope.Envelope
	for m := (reply{}); !m.Done; {
		m = p.expect("recovery")
		got = append(got, m.Envelopes...)
	}
	same(t, outline(answers("t", 0, 600, 0)), outline(got))
	p.say(`{"type":"ping"}`)
	p.expect("pong")
}

func TestAPeerThatAnswersNoPingIsCutOff(t *testing.T) {
	r := newRig(t, feed.Options{PingInterval: 300 * time.Millisecond})
	pings := 0
	conn, _, err := websocket.Dial(r.ctx, r.client.URL+"/api/v1/ws", &websocket.DialOptions{
		HTTPHeader:     http.Header{"Authorization": {"Bearer " + secret}},
		OnPingReceived: func(context.Context, []byte) bool { pings++; return pings <= 4 },
	})
	check(t, err)
	defer func() { _ = conn.CloseNow() }()
	for err == nil {
		_, _, err = conn.Read(r.ctx)
	}
	if r.ctx.Err() != nil || pings <= 4 {
		t.Errorf("the socket ended after %d pings, of which 4 were answered: %v", pings, err)
	}
}

// A shakyWatch is a store whose watches a test can end.
type shakyWatch struct {
	store.Store
	watches chan context.CancelFunc
}

func (s *shakyWatch) Watch(ctx context.Context) (iter.Seq2[store.Thread, error], error) {
	ctx, cancel := context.WithCancel(ctx)
	s.watches <- cancel
	return s.Store.Watch(ctx)
}

// A muteWatch is a store that does not answer a Watch.
type muteWatch struct{ store.Store }

func (muteWatch) Watch(ctx context.Context) (iter.Seq2[store.Thread, error], error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestTheContextOfNewBoundsOnlyItsWait(t *testing.T) {
	db, opts := newRig(t, feed.Options{}).db, &feed.Options{Token: secret}
	ctx, cancel := context.WithCancel(t.Context())
	handler, err := feed.New(ctx, db, opts)
	check(t, err)
	defer handler.Close()
	cancel()
	_, err = feed.New(ctx, muteWatch{db}, opts)
	same(t, true, errors.Is(err, context.Canceled))
	w, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "http://localhost/api/v1/threads", nil)
	request.Header.Set("Authorization", "Bearer "+secret)
	handler.ServeHTTP(w, request)
	same(t, http.StatusOK, w.Code)
}

func TestNothingIsMissedWhileTheWatchIsDown(t *testing.T) {
	watches := make(chan context.CancelFunc, 2)
	r := newRig(t, feed.Options{}, func(s store.Store) store.Store { return &shakyWatch{s, watches} })
	r.write(answer("t", 0, ""))
	p := r.dial()
	for e, err := range r.client.Follow(r.ctx, "t", 0) {
		if check(t, err); e.Seq == 1 {
			break
		}
		(<-watches)()
		_, err = p.read()
		same(t, websocket.StatusTryAgainLater, websocket.CloseStatus(err))
		check(t, r.db.Write(r.ctx, answers("t", 1, 2, 0)))
	}
}

func TestCloseSendsWhatIsQueuedAndWhatOnlyTheStoreHas(t *testing.T) {
	r := newRig(t, feed.Options{}, func(s store.Store) store.Store { return toldWatch{Store: s} })
	p := r.dial()
	p.follow("t", 0)
	p.say(`{"type":"subscribe","list":true}`)
	p.expect("ack")
	r.write(answer("t", 0, ""))
	r.write(answer("t", 1, ""))
	check(t, r.db.Write(r.ctx, answers("t", 2, 4, 0)))
	go r.handler.Close()

	var got []envelope.Envelope
	var listed []store.Thread
	m, err := p.read()
	for ; err == nil; m, err = p.read() {
		got, listed = append(got, m.Envelopes...), append(listed, m.Threads...)
	}
	same(t, "0 1 2 3", outline(got))
	same(t, collect(t, r.db.List(r.ctx, store.Query{})), listed)
	same(t, websocket.StatusGoingAway, websocket.CloseStatus(err))
}

// A shyRelay refuses its snapshots three times.
type shyRelay struct {
	*lateRelay
	asked int
}

func (s *shyRelay) Snapshots(ctx context.Context) (iter.Seq2[store.Snapshot, error], error) {
	if s.asked++; s.asked <= 3 {
		return nil, errors.New("permissions violation")
	}
	return s.lateRelay.Snapshots(ctx)
}

func TestARefusedRelayIsLoggedOnceAndAskedAgain(t *testing.T) {
	var relay lateRelay
	var log strings.Builder
	r := newRig(t, feed.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))},
		relay.wrap, func(store.Store) store.Store { return &shyRelay{lateRelay: &relay} })
	r.write(answer("t", 0, ""))
	p := r.dial()
	same(t, "0", outline(p.follow("t", 0)))
	relay.relay(draft("t", 1, "at last"), 1)
	same(t, "~at last", outline(p.expect("live").Envelopes))
	same(t, 1, strings.Count(log.String(), "permissions violation"))
}

func TestCloseEndsSocketsAndGoroutines(t *testing.T) {
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, before) })
	r := newRig(t, feed.Options{})
	r.dial().follow("never read again", 0)
	p := r.dial()
	p.follow("t", 0)
	p.say(`{"type":"subscribe","list":true}`)
	p.expect("ack")
	closed := make(chan error)
	go func() { closed <- r.handler.Close() }()
	_, err := p.read()
	same(t, websocket.StatusGoingAway, websocket.CloseStatus(err))
	check(t, errors.Join(<-closed, r.handler.Close()))
	r.write(answer("t", 0, ""))
	same(t, http.StatusServiceUnavailable, r.get("/api/v1/threads", new(reply)))
}
