package feed

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// A listing is one socket's subscription to the list of threads. Changes merge
// while the socket is busy.
type listing struct {
	socket *socket
	ready  chan struct{}
	cancel context.CancelFunc
	done   chan struct{}

	flushing sync.Mutex // keeps the messages in order

	mu      sync.Mutex
	changed map[string]thread
	deleted map[string]bool
}

func (l *listing) note(t thread) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case len(l.changed)+len(l.deleted) >= maxListChanges:
		l.socket.queue.close(slowConsumer)
	case t.NextSeq == 0:
		delete(l.changed, t.ID)
		l.deleted[t.ID] = true
	default:
		l.changed[t.ID] = t
	}
	signal(l.ready)
}

func (l *listing) run(ctx context.Context) {
	defer close(l.done)
	for {
		select {
		case <-l.ready:
		case <-ctx.Done():
			return
		}
		if !l.socket.queue.pace(ctx) {
			return
		}
		l.flush(true)
	}
}

func (l *listing) flush(paced bool) {
	l.flushing.Lock()
	defer l.flushing.Unlock()
	l.socket.queue.push(frame{data: l.take(), paced: paced})
}

// take returns the message for the changes that the socket may know of, or nil.
func (l *listing) take() []byte {
	l.mu.Lock()
	changed := l.changed
	deleted := l.deleted
	l.changed = map[string]thread{}
	l.deleted = map[string]bool{}
	l.mu.Unlock()

	s := l.socket
	m := message{Type: "threads", Threads: []thread{}, Deleted: []string{}}
	for _, id := range slices.Sorted(maps.Keys(deleted)) {
		if s.handler.allows(s.request, s.handler.known.last(id)) {
			m.Deleted = append(m.Deleted, id)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(changed)) {
		if s.handler.allows(s.request, changed[id].Thread) {
			m.Threads = append(m.Threads, changed[id])
		}
	}
	if len(m.Threads)+len(m.Deleted) == 0 {
		return nil
	}
	return m.encode()
}

func (s *socket) subscribeList() {
	s.unsubscribeList()
	ctx, cancel := context.WithCancel(s.ctx)
	l := &listing{
		socket: s, ready: make(chan struct{}, 1), cancel: cancel, done: make(chan struct{}),
		changed: map[string]thread{}, deleted: map[string]bool{},
	}
	s.setList(l)
	s.send(message{Type: "ack", List: true})
	s.wg.Go(func() { l.run(ctx) })
}

func (s *socket) unsubscribeList() {
	if l := s.list; l != nil {
		s.setList(nil)
		l.cancel()
		<-l.done
	}
}

func (h *Handler) listings() (all []*listing) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for s := range h.sockets {
		if s.list != nil {
			all = append(all, s.list)
		}
	}
	return all
}

func (s *socket) setList(l *listing) {
	s.handler.mu.Lock()
	defer s.handler.mu.Unlock()
	s.list = l
}
