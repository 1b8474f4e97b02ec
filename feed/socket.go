package feed

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
)

// A socket is one client of the live stream.
type socket struct {
	handler *Handler
	request *http.Request
	conn    *websocket.Conn
	queue   *queue
	heard   atomic.Bool // the peer has shown life since the last ping

	// Ending ctx cuts the connection, since every read and write is made with it.
	ctx    context.Context
	cancel context.CancelFunc
	wg     sync.WaitGroup

	subscriptions map[string]*subscription // the reader's alone
	list          *listing                 // set by the reader, under handler.mu
}

func (h *Handler) serveSocket(w http.ResponseWriter, r *http.Request) error {
	s := &socket{handler: h, request: r, queue: newQueue(h.opts.QueueBytes), subscriptions: map[string]*subscription{}}
	if err := h.join(s); err != nil {
		return err
	}
	defer h.leave(s)
	handshake := &handshakeWriter{ResponseWriter: w}
	conn, err := websocket.Accept(handshake, r, &websocket.AcceptOptions{
		Subprotocols:   []string{protocol},
		OnPongReceived: func(context.Context, []byte) { s.heard.Store(true) },
	})
	if err != nil {
		return handshake.refusal()
	}
	conn.SetReadLimit(maxMessageBytes)
	s.conn = conn
	s.serve()
	return nil
}

func (h *Handler) join(s *socket) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.ctx.Err() != nil:
		return errClosed
	case h.blind:
		return errStore
	case len(h.sockets) >= h.opts.MaxClients:
		return refuse(codeTooMany, "the feed has its %d sockets already", h.opts.MaxClients)
	}
	h.sockets[s] = true
	h.wg.Add(1)
	return nil
}

func (h *Handler) leave(s *socket) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.sockets, s)
	h.wg.Done()
}

func (s *socket) serve() {
	s.ctx, s.cancel = context.WithCancel(context.Background())
	opts := &s.handler.opts
	s.send(message{Type: "hello", Version: version, Limits: limits{
		Subscriptions: opts.MaxSubscriptions, MessageBytes: maxMessageBytes,
		QueueBytes: opts.QueueBytes, PingIntervalMS: opts.PingInterval.Milliseconds(),
	}})
	for _, loop := range []func(){s.read, s.write, s.ping} {
		s.wg.Go(func() {
			defer s.cancel()
			loop()
		})
	}
	select {
	case <-s.ctx.Done():
	case <-s.handler.ctx.Done():
		pause(s.ctx, closeGrace)
		s.cancel()
	}
	s.wg.Wait()
	_ = s.conn.CloseNow() // it may be closed already
	s.queue.close(goingAway)
	if s.queue.reason == slowConsumer {
		opts.Logger.Warn("the feed closed a slow client", "remote", s.request.RemoteAddr)
	}
}

func (s *socket) send(m message) { s.queue.push(frame{data: m.encode()}) }

// write finishes the frame in hand before it closes, so that a peer that has only
// stalled learns the reason when it reads on. One that never does misses its pings.
func (s *socket) write() {
	for {
		f, ok := s.queue.pop()
		if !ok {
			select {
			case <-s.queue.ready:
				continue
			case <-s.queue.closed:
				f, ok = s.queue.pop() // one may have come just before
			case <-s.ctx.Done():
				return
			}
		}
		if !ok {
			_ = s.conn.Close(s.queue.reason.Code, s.queue.reason.Reason) // the peer may be gone
			return
		}
		if f.data != nil && s.conn.Write(s.ctx, websocket.MessageText, f.data) != nil {
			return
		}
		if f.paced {
			<-s.queue.turn
		}
		if f.recovery {
			s.heard.Store(true) // a pong may be stuck behind the pages that the peer is taking
		}
	}
}

// ping returns when the peer has been silent for too long.
func (s *socket) ping() {
	interval := s.handler.opts.PingInterval
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for silent := 0; ; {
		select {
		case <-ticker.C:
		case <-s.ctx.Done():
			return
		}
		silent++
		if s.heard.Swap(false) {
			silent = 0
		} else if silent == missedPings {
			return
		}
		// A ping whose context ends in mid-write cuts the connection, so it gets the
		// whole allowance, of which the library gives the write 5 s at most. Its pong,
		// however late, sets heard.
		s.wg.Go(func() {
			ctx, cancel := context.WithTimeout(s.ctx, missedPings*interval)
			defer cancel()
			_ = s.conn.Ping(ctx)
		})
	}
}

// A handshakeWriter holds back the plain-text errors of [websocket.Accept].
type handshakeWriter struct {
	http.ResponseWriter
	status int
	text   strings.Builder
}

func (w *handshakeWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *handshakeWriter) Write(p []byte) (int, error) { return w.text.Write(p) }

func (w *handshakeWriter) WriteHeader(status int) {
	w.status = status
	if status == http.StatusSwitchingProtocols {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *handshakeWriter) refusal() *Error {
	code := codeBadRequest
	if w.status == http.StatusUpgradeRequired {
		code = codeUpgrade
	} else if w.status >= http.StatusInternalServerError {
		return refuse(codeUnavailable, "this server cannot hand a connection over to a WebSocket")
	}
	return refuse(code, "%s", strings.TrimSpace(w.text.String()))
}
