// Package ingest carries transcripts from one steno to another over HTTP.
//
// Use [New] for the receiving end, which acks only what its store has made durable, and
// give a [Client] to forward.Follow at the sending end.
package ingest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/steno/steno"
	"github.com/steno/steno/access"
	"github.com/steno/steno/store"
)

// Prefix is what the paths of all routes begin with.
const Prefix = "/ingest/v1/"

const (
	positionsRoute = Prefix + "positions"
	batchRoute     = Prefix + "batch"
	mergeRoute     = Prefix + "merge"
	heartbeatRoute = Prefix + "heartbeat"
	maxPerRequest  = 1000
	maxThreadID    = 1024
)

// Options configure a [Handler].
type Options struct {
	// Authenticate returns the token of a request, as [access.Keyring.Authenticate] does. It is required.
	Authenticate func(*http.Request) (access.Token, error)
	// Live, such as a feed, is given each batch once the store has it.
	Live steno.Sink
	// MaxBytes bounds a request, and twice that all that are in hand. The default is 64 MiB.
	MaxBytes int64
	// Rate bounds a token's requests in a second. The default is 2,000.
	Rate int
	// Logger is told of the store's failures.
	Logger *slog.Logger
}

// A Handler receives transcripts into a store. Several can share one JetStream store.
type Handler struct {
	store  store.Store
	opts   Options
	owners *owners
	inHand *semaphore.Weighted
	rates  sync.Map // a token's name to its *rate.Limiter

	requests, refused, envelopes, bytes atomic.Int64
}

// New returns a handler that writes to s, which must be a [store.Bookmarker]: it keeps
// which token each thread belongs to.
func New(s store.Store, opts *Options) (*Handler, error) {
	bookmarker, ok := s.(store.Bookmarker)
	if !ok || opts == nil || opts.Authenticate == nil {
		return nil, errors.New("ingest: it needs a store with bookmarks, and Options.Authenticate")
	}
	h := &Handler{store: s, opts: *opts, owners: &owners{marks: bookmarker}}
	h.opts.MaxBytes = cmp.Or(max(opts.MaxBytes, 0), 64<<20)
	h.opts.Rate = cmp.Or(max(opts.Rate, 0), 2000)
	h.opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	h.inHand = semaphore.NewWeighted(2 * h.opts.MaxBytes)
	return h, nil
}

// Stats counts what a [Handler] has done.
type Stats struct {
	// Requests counts all, and Refused those that got an error.
	Requests, Refused int64
	// Envelopes and Bytes are those of the batches that were taken, repeats included.
	Envelopes, Bytes int64
}

// Stats returns the handler's counters.
func (h *Handler) Stats() Stats {
	return Stats{h.requests.Load(), h.refused.Load(), h.envelopes.Load(), h.bytes.Load()}
}

// A refusal is an error as the sender gets it.
type refusal struct {
	status  int
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (r *refusal) Error() string { return r.Message }

// The codes of refusals.
const (
	codeBadRequest   = "bad_request"
	codeUnauthorized = "unauthorized"
	codeForbidden    = "forbidden" // the thread is another token's
	codeConflict     = "conflict"
	codeDeleted      = "deleted"
	codeDamaged      = "damaged"
	codeTooLarge     = "too_large"
	codeTooMany      = "too_many"
	codeUnavailable  = "unavailable"
)

func refuse(status int, code, format string, args ...any) error {
	return &refusal{status, code, fmt.Sprintf(format, args...)}
}

// ServeHTTP implements [http.Handler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.requests.Add(1)
	answer, err := h.serve(w, r)
	status := http.StatusOK
	if err != nil {
		h.refused.Add(1)
		refused := h.explain(err)
		answer = map[string]*refusal{"error": refused}
		status = refused.status
	}
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer) // fails only if the sender has gone
}

// explain keeps the store's own words, which may name its files and servers, for the log.
func (h *Handler) explain(err error) *refusal {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused
	}
	switch {
	case errors.Is(err, access.ErrUnauthorized):
		return &refusal{http.StatusUnauthorized, codeUnauthorized, access.ErrUnauthorized.Error()}
	case errors.Is(err, store.ErrDamaged):
		h.opts.Logger.Error("ingest has met a damaged thread", "cause", err)
		return &refusal{http.StatusInternalServerError, codeDamaged, "the server's copy of the thread is damaged"}
	}
	h.opts.Logger.Error("ingest cannot use the store", "cause", err)
	return &refusal{http.StatusServiceUnavailable, codeUnavailable, "the server's store cannot be used now"}
}

func (h *Handler) serve(w http.ResponseWriter, r *http.Request) (any, error) {
	token, err := h.opts.Authenticate(r)
	if err != nil {
		return nil, err
	}
	limiter, known := h.rates.Load(token.Name)
	if !known {
		limiter, _ = h.rates.LoadOrStore(token.Name, rate.NewLimiter(rate.Limit(h.opts.Rate), h.opts.Rate))
	}
	switch {
	case !token.Write:
		return nil, refuse(http.StatusForbidden, codeUnauthorized, "the token is for reading; make one with steno token add NAME --write")
	case r.Method != http.MethodPost:
		return nil, refuse(http.StatusMethodNotAllowed, codeBadRequest, "the method must be POST")
	case r.ContentLength < 0:
		return nil, refuse(http.StatusLengthRequired, codeBadRequest, "the request needs a Content-Length")
	case r.ContentLength > h.opts.MaxBytes:
		return nil, refuse(http.StatusRequestEntityTooLarge, codeTooLarge, "a request may have %d bytes", h.opts.MaxBytes)
	case !limiter.(*rate.Limiter).Allow():
		return nil, refuse(http.StatusTooManyRequests, codeTooMany, "a token may make %d requests a second", h.opts.Rate)
	case !h.inHand.TryAcquire(r.ContentLength):
		return nil, refuse(http.StatusTooManyRequests, codeTooMany, "the server has its hands full")
	}
	defer h.inHand.Release(r.ContentLength)
	// A sender that trickles must not keep its room for long. Not every writer has deadlines.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Minute))
	body := make([]byte, r.ContentLength)
	if _, err := io.ReadFull(r.Body, body); err != nil {
		return nil, refuse(http.StatusRequestTimeout, codeUnavailable, "the request was cut short")
	}
	switch {
	case strings.HasSuffix(r.URL.Path, positionsRoute):
		return h.positions(r.Context(), token, body)
	case strings.HasSuffix(r.URL.Path, heartbeatRoute):
		return struct{}{}, h.heartbeat(r.Context(), token, body)
	case strings.HasSuffix(r.URL.Path, batchRoute):
		return h.receive(r.Context(), token, r.URL.Query().Get("thread"), body)
	case strings.HasSuffix(r.URL.Path, mergeRoute):
		return h.merge(r.Context(), token, r.URL.Query().Get("thread"), body)
	}
	return nil, refuse(http.StatusNotFound, codeBadRequest, "there is no such route")
}
