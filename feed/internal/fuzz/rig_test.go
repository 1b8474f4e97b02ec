package fuzz_test

import (
	"bufio"
	"context"
	"iter"
	"net"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// A shelf is a store in memory that never changes.
type shelf struct {
	store.Store
	threads map[string][]envelope.Envelope
}

// listed is the shelf's threads, newest first.
var listed = []string{"t", "a/b"}

func newShelf() *shelf {
	s := &shelf{threads: map[string][]envelope.Envelope{}}
	for id, size := range map[string]int64{"t": 3, "a/b": 1} {
		for seq := range size {
			s.threads[id] = append(s.threads[id], envelope.Envelope{
				ThreadID: id, Seq: seq, Kind: envelope.UserMessage, Key: "key", Time: time.Unix(1_700_000_000+seq, 0).UTC(),
			})
		}
	}
	return s
}

func (s *shelf) Thread(_ context.Context, id string) (t store.Thread, err error) {
	for i := range s.threads[id] {
		t.Add(s.threads[id][i])
	}
	if t.NextSeq == 0 {
		err = store.ErrNotFound
	}
	return t, err
}

func (s *shelf) History(_ context.Context, id string, from int64) iter.Seq2[envelope.Envelope, error] {
	return func(yield func(envelope.Envelope, error) bool) {
		for _, e := range s.threads[id] {
			if e.Seq >= from && !yield(e, nil) {
				return
			}
		}
	}
}

func (s *shelf) List(ctx context.Context, q store.Query) iter.Seq2[store.Thread, error] {
	return func(yield func(store.Thread, error) bool) {
		for _, id := range listed {
			t, _ := s.Thread(ctx, id)
			a := q.After
			if (a == nil || t.Updated.Before(a.Updated) || t.Updated.Equal(a.Updated) && id > a.ID) && !yield(t, nil) {
				return
			}
		}
	}
}

func (s *shelf) Watch(ctx context.Context) (iter.Seq2[store.Thread, error], error) {
	return func(yield func(store.Thread, error) bool) {
		<-ctx.Done()
		yield(store.Thread{}, ctx.Err())
	}, nil
}

// A pipe is an [http.RoundTripper] that opens one socket on a handler, with no network.
type pipe struct {
	httptest.ResponseRecorder
	handler  http.Handler
	switched chan net.Conn
	served   chan struct{}
}

func (p *pipe) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	client, server := net.Pipe()
	p.switched <- client
	return server, bufio.NewReadWriter(bufio.NewReader(server), bufio.NewWriter(server)), nil
}

func (p *pipe) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+secret)
	go func() {
		defer close(p.served)
		p.handler.ServeHTTP(p, r)
	}()
	select {
	case conn := <-p.switched:
		return &http.Response{StatusCode: p.Code, Header: p.Header(), Body: conn}, nil
	case <-p.served:
		return p.Result(), nil
	}
}
