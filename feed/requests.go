package feed

import (
	"context"
	"encoding/json"
	"errors"
	"maps"

	"github.com/coder/websocket"

	"github.com/steno/steno/store"
)

// read obeys the peer until the connection ends. It also takes the pongs and the
// answer to a close frame, so it goes on after the queue is closed.
func (s *socket) read() {
	for {
		kind, data, err := s.conn.Read(s.ctx)
		if err != nil {
			return
		}
		s.heard.Store(true)
		var m request
		if err := json.Unmarshal(data, &m); err != nil || kind != websocket.MessageText {
			s.send(message{Type: "error", Error: refuse(codeBadRequest, "a message must be a JSON object in a text frame, with members of the right types")})
		} else if err := s.obey(m); err != nil {
			s.send(message{Type: "error", Thread: m.Thread, Error: err})
		}
	}
}

func (s *socket) obey(m request) *Error {
	switch {
	case m.Type == "ping":
		s.send(message{Type: "pong"})
		return nil
	case m.List && m.Thread == "" && m.Type == "subscribe":
		s.subscribeList()
		return nil
	case m.List && m.Thread == "" && m.Type == "unsubscribe":
		s.unsubscribeList()
		return nil
	}
	// An error that names a thread ends its subscription, and a new one replaces it.
	s.unsubscribe(m.Thread)
	switch {
	case m.Type != "subscribe" && m.Type != "unsubscribe":
		return refuse(codeBadRequest, "the type must be subscribe, unsubscribe or ping, not %q", m.Type)
	case m.List || m.Thread == "":
		return refuse(codeBadRequest, "%s needs either a thread or list", m.Type)
	case m.Type == "unsubscribe":
		return nil
	}
	return s.subscribe(m.Thread, m.From, m.Viewer)
}

func (s *socket) subscribe(id string, from int64, viewer bool) *Error {
	h := s.handler
	maps.DeleteFunc(s.subscriptions, func(_ string, sub *subscription) bool { return sub.ctx.Err() != nil })
	switch {
	case from < 0:
		return refuse(codeBadCursor, "from must be 0 or more, not %d", from)
	case len(s.subscriptions) >= h.opts.MaxSubscriptions:
		return refuse(codeTooMany, "a socket can follow at most %d threads", h.opts.MaxSubscriptions)
	case h.opts.AuthorizeThread == nil && !h.allows(s.request, store.Thread{ID: id}):
		return errForbidden
	case h.opts.AuthorizeThread != nil:
		if _, err := h.allowedThread(s.request, id); err != nil && !errors.Is(err, store.ErrNotFound) {
			return h.topics.public(err, id)
		}
	}
	sub := &subscription{socket: s, topic: h.topics.hold(id), viewer: viewer, done: make(chan struct{})}
	sub.ctx, sub.cancel = context.WithCancel(s.ctx)
	s.subscriptions[id] = sub
	s.wg.Go(func() { sub.run(from) })
	return nil
}

func (s *socket) unsubscribe(id string) {
	if sub := s.subscriptions[id]; sub != nil {
		delete(s.subscriptions, id)
		sub.cancel()
		<-sub.done
	}
}
