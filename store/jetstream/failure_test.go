package jetstream_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/store"
)

// A tap dials connections that count the messages they receive, can break just as
// an ack arrives, and can change what they send.
type tap struct {
	messages atomic.Int64
	loseAck  atomic.Bool
	rewrite  atomic.Pointer[strings.Replacer]
}

type tapped struct {
	net.Conn
	*tap
}

func (l *tap) Dial(network, address string) (net.Conn, error) {
	conn, err := net.Dial(network, address)
	return tapped{conn, l}, err
}

func (c tapped) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.messages.Add(int64(bytes.Count(p[:n], []byte("MSG _INBOX"))))
	if bytes.Contains(p[:n], []byte(`{"stream":`)) && c.loseAck.Swap(false) {
		c.Close()
		return 0, io.EOF
	}
	return n, err
}

func (c tapped) Write(p []byte) (int, error) {
	if r := c.rewrite.Load(); r != nil {
		p = []byte(r.Replace(string(p)))
	}
	return c.Conn.Write(p)
}

// A server whose disk fails answers a get as if there were no message. So does a
// sound one that is asked for another subject.
func TestAnUnreadableMessageIsNotAMissingOne(t *testing.T) {
	t.Parallel()
	var link tap
	s := open(t, testenv.NATS(t).URL, nats.SetCustomDialer(&link))
	longThread(t, s, 2)

	link.rewrite.Store(strings.NewReplacer(`"last_by_subj":"s`, `"last_by_subj":"x`))
	errs := map[string]error{"Delete": s.Delete(t.Context(), "a")}
	_, errs["Thread"] = s.Thread(t.Context(), "a")
	_, errs["History"] = history(t, s, "a", 0)
	_, errs["List"] = count(t.Context(), s)
	_, errs["Watch"] = s.Watch(t.Context())

	// Only the last message can be read now. The others are a consumer's filter.
	link.rewrite.Store(strings.NewReplacer(`"next_by_subj":"s`, `"next_by_subj":"x`,
		`"filter_subject":"steno.STENO.runs`, `"filter_subject":"steno.STENO.ruts`, `.steno.STENO.runs`, `.steno.STENO.ruts`))
	_, errs["a later part of History"] = history(t, s, "a", 0)
	_, errs["a later part of List"] = count(t.Context(), s)
	for what, err := range errs {
		if err == nil || !strings.Contains(err.Error(), "cannot read a message") {
			t.Errorf("%s: got %v", what, err)
		}
	}
}

func TestLostAckIsNeitherADuplicateNorAConflict(t *testing.T) {
	t.Parallel()
	url := testenv.NATS(t).URL
	var link tap
	s := open(t, url, nats.SetCustomDialer(&link))
	link.loseAck.Store(true)
	must(t, s.Write(t.Context(), say("a", 0, 0)))
	if n := stream(t, admin(t, url)).CachedInfo().State.Msgs; n != 1 || link.loseAck.Load() {
		t.Errorf("got %d messages, and the ack arrived: %t", n, link.loseAck.Load())
	}
	wantHistory(t, s, "a", 0, say("a", 0, 0))
}

func TestFollowOutlastsARestart(t *testing.T) {
	t.Parallel()
	server := testenv.NATS(t)
	s, reader := open(t, server.URL), open(t, server.URL)
	must(t, s.Write(t.Context(), say("a", 0, 0)))
	next := int64(0)
	for e, err := range store.Follow(t.Context(), reader, "a", 0) {
		if next == 3 && errors.Is(err, store.ErrNotFound) {
			return
		}
		must(t, err)
		if e.Seq != next {
			t.Fatalf("got seq %d, want %d", e.Seq, next)
		}
		if next++; next == 2 {
			server.Kill()
			server.Start()
		}
		if next == 3 {
			must(t, s.Delete(t.Context(), "a"))
		} else {
			must(t, s.Write(t.Context(), say("a", next, 0)))
		}
	}
}

// A relay writes one envelope at a time, so that a short recording makes many
// writes, and calls before ahead of each.
type relay struct {
	store.Store
	writes int
	before func(writes int)
}

func (r *relay) Write(ctx context.Context, batch []envelope.Envelope) error {
	for i := range batch {
		r.before(r.writes)
		r.writes++
		if err := r.Store.Write(ctx, batch[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

func TestKillingTheLeaderLosesAndDuplicatesNothing(t *testing.T) {
	t.Parallel()
	cluster := testenv.Cluster(t)
	s, reader := open(t, cluster.URL), open(t, cluster.URL)
	if n := stream(t, admin(t, cluster.URL)).CachedInfo().Config.Replicas; n != 3 {
		t.Fatalf("got %d replicas, want 3", n)
	}
	leader := cluster.Leader("STENO")

	// A second thread is written without pause, so that a write is in flight at the
	// kill, and is followed all along.
	const busy = 150
	var want []envelope.Envelope
	for seq := range int64(busy) {
		want = append(want, say("busy", seq, 0)...)
	}
	midway, killed, done := make(chan struct{}), make(chan struct{}), make(chan error, 2)
	var followed []envelope.Envelope
	go func() {
		for e, err := range store.Follow(t.Context(), reader, "busy", 0) {
			if followed = append(followed, e); err != nil || len(followed) == busy {
				done <- err
				return
			}
		}
	}()
	write := func() {
		done <- (&relay{Store: s, before: func(n int) {
			switch n {
			case busy / 5:
				close(midway)
			case busy - 1:
				<-killed
			}
		}}).Write(t.Context(), want)
	}
	r := corpus.Get(t, "0.177.3/multi-turn")
	sink := &relay{Store: s, before: func(n int) {
		if n == 5 {
			go write()
			<-midway
			leader.Kill()
			close(killed)
		}
	}}
	must(t, replay(t, r, sink, steno.Options{}))
	must(t, errors.Join(<-done, <-done))

	if cluster.Leader("STENO") == leader {
		t.Error("the leader did not change")
	}
	for id, envs := range plain(t, r) {
		wantHistory(t, reader, id, 0, envs)
	}
	wantHistory(t, reader, "busy", 0, want)
	wantHistory(t, reader, "busy", 0, followed)
	if got := stream(t, admin(t, cluster.URL)).CachedInfo().State.Msgs; got != uint64(busy+sink.writes) {
		t.Errorf("the stream has %d messages, want %d", got, busy+sink.writes)
	}
}

func TestLosingTheQuorumStallsTheRecorder(t *testing.T) {
	t.Parallel()
	cluster := testenv.Cluster(t)
	s, leader := open(t, cluster.URL), cluster.Leader("STENO")
	r := corpus.Get(t, "0.177.3/multi-turn")
	for _, envs := range plain(t, r) {
		must(t, s.Write(t.Context(), envs[:5]))
	}
	for _, node := range cluster.Nodes {
		if node != leader {
			node.Kill()
		}
	}
	if err := replay(t, r, s, steno.Options{StallTimeout: 3 * time.Second}); !errors.Is(err, steno.ErrStalled) {
		t.Fatalf("got %v, want ErrStalled", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if err := s.Write(ctx, say("a", 0, 0)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a write without a quorum: got %v, want it to last until its deadline", err)
	}

	for _, node := range cluster.Nodes {
		node.Start()
	}
	must(t, replay(t, r, s, steno.Options{}))
	for id, envs := range plain(t, r) {
		wantHistory(t, s, id, 0, envs)
	}
}
