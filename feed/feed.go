// Package feed serves a store's transcripts over HTTP: their history, a live
// stream on a WebSocket, and a viewer.
//
// Use [New] to make a [Handler], and mount it under any prefix with
// [http.StripPrefix]. It follows whatever is written to the store. To show text as
// it streams too, record into steno.Tee(store, handler). Use a [Client] to read a
// feed from Go, and [WriteHTML] to make one file of a thread. The file
// feed.schema.json describes every message that a feed sends.
package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/feed/internal/viewer"
	"github.com/steno/steno/prices"
	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
)

// Options configure a [Handler]. Token, Authorize or AuthorizeThread must be set, and a
// request has to pass all that are.
type Options struct {
	// Token is the bearer token that every request but the viewer's page must carry.
	Token string
	// Authorize refuses a request by returning an error, which the client is not
	// shown. It is asked with the thread "" whether the request may use the feed at
	// all, and then about each thread that is read, listed or subscribed to. It is
	// called concurrently. For a socket, r is the request that opened it, with a
	// browser's token moved to the Authorization header.
	Authorize func(r *http.Request, threadID string) error
	// AuthorizeThread is Authorize for a policy that needs a thread's labels or its other
	// facts; of one that is not stored it gets only the ID or, to report its deletion, the
	// last state that the handler saw. It is also asked again every second about each
	// socket and subscription, which a refusal ends. If it returns an [*Error] for the
	// request as a whole, the client is shown that.
	AuthorizeThread func(r *http.Request, t store.Thread) error
	// Prices are those of the usage route and the viewer; nil means the built-in ones.
	Prices *prices.List
	// Run is set for a feed that lasts as long as one run. It returns the run's thread, or
	// "" until there is one, and is called concurrently. The viewer waits for that thread,
	// and says that the run is over when the feed closes.
	Run func() (threadID string)
	// Hosts lists the Host headers that are allowed besides loopback ones. An entry
	// without a port allows any port.
	Hosts []string
	// Logger is told of the store's failures and of slow clients; nil is silent.
	Logger *slog.Logger

	// MaxClients is how many sockets may be open; 0 means 1,024.
	MaxClients int
	// MaxSubscriptions is how many threads one socket may follow; 0 means 64.
	MaxSubscriptions int
	// QueueBytes is how far a socket may fall behind the live stream; 0 means 4 MiB.
	QueueBytes int
	// PingInterval is the time between pings; 0 means 15 s. A peer that is silent
	// for three of them is dropped.
	PingInterval time.Duration
}

// A Handler serves one store. It is an [http.Handler] and a steno.Sink, and is
// safe for concurrent use.
type Handler struct {
	store          store.Store
	opts           Options
	page, markdown http.Handler
	topics         *topics
	turns          openTurns
	known          knownThreads
	names          report.SubagentNames
	announcing     sync.Mutex // keeps a thread's states in order

	ctx    context.Context
	cancel context.CancelFunc
	wg     sync.WaitGroup

	mu      sync.Mutex
	sockets map[*socket]bool
	blind   bool // the store's changes are not being heard
}

// New returns a handler that serves s. It waits until it is watching s, for as long
// as ctx allows. The handler outlives ctx; close it before s.
func New(ctx context.Context, s store.Store, opts *Options) (*Handler, error) {
	o, err := opts.resolve()
	if err != nil {
		return nil, err
	}
	if s == nil {
		return nil, errors.New("feed: the store is nil")
	}
	h := &Handler{store: s, opts: o, page: viewer.Handler(), markdown: viewer.Markdown(), sockets: map[*socket]bool{}}
	h.turns.byID = map[string]thread{}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	h.topics = newTopics(h.ctx, s, o.Logger)
	stop := context.AfterFunc(ctx, h.cancel)
	err = h.watch()
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("feed: watching the store: %w", err), h.Close())
	}
	return h, nil
}

func (opts *Options) resolve() (o Options, err error) {
	if opts != nil {
		o = *opts
	}
	switch {
	case o.Token == "" && o.Authorize == nil && o.AuthorizeThread == nil:
		return o, errors.New("feed: transcripts hold secrets, so Options needs a Token or Authorize")
	case !validToken(o.Token):
		return o, errToken
	case o.MaxClients < 0 || o.MaxSubscriptions < 0 || o.QueueBytes < 0 || o.PingInterval < 0:
		return o, errors.New("feed: a limit in Options is negative")
	}
	o.Hosts = slices.Clone(o.Hosts)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	o.MaxClients = cmp.Or(o.MaxClients, 1024)
	o.MaxSubscriptions = cmp.Or(o.MaxSubscriptions, 64)
	o.QueueBytes = cmp.Or(o.QueueBytes, 4<<20)
	o.PingInterval = cmp.Or(o.PingInterval, defaultPingInterval)
	return o, nil
}

// Write passes on a batch that the store has just accepted, so it belongs after
// the store in a tee. It never waits for a client or the store, and never fails:
// what the handler has no room for, it reads back from the store.
func (h *Handler) Write(_ context.Context, batch []envelope.Envelope) error {
	h.topics.written(batch)
	return nil
}

// Sockets returns how many sockets are open.
func (h *Handler) Sockets() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.sockets)
}

// Close sends each live subscription the rest of what is stored, ends every socket,
// which [http.Server.Shutdown] does not, and waits for them. It waits two seconds
// for a stalled store, and two for stalled clients. Later requests get status 503.
// The store stays open. Closing again does nothing.
func (h *Handler) Close() error {
	h.drain()
	h.mu.Lock()
	for s := range h.sockets {
		s.queue.finish(goingAway)
	}
	h.cancel()
	h.mu.Unlock()
	h.wg.Wait()
	h.topics.wait()
	return nil
}

// drain queues all that the followed threads have in the store, since the watch
// may not have told of their last writes yet.
func (h *Handler) drain() {
	defer time.AfterFunc(closeGrace, h.cancel).Stop()
	for _, t := range h.topics.followed() {
		if state, err := h.store.Thread(h.ctx, t.id); err == nil {
			h.changed(state)
		}
		t.publish()
	}
	for _, l := range h.listings() {
		l.flush(false)
	}
	for _, t := range h.topics.followed() {
		for _, sub := range t.subscriptions() {
			if sub.viewer && sub.ctx.Err() == nil {
				h.sendClosing(sub)
			}
		}
	}
}
