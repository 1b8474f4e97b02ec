package main

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"runtime/metrics"
	"strings"
	"time"

	"github.com/steno/steno/access"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/ingest"
	"github.com/steno/steno/store"
)

// routes is all that a site answers.
type routes struct {
	store store.Store
	keys  *access.Keyring
	// ownerHash is that of the token in the link, which reads everything.
	ownerHash [sha256.Size]byte
	feed      *feed.Handler
	ingest    *ingest.Handler // nil without --ingest
}

func (f *siteFlags) routes(ctx context.Context, s store.Store, ownerToken string, opts *feed.Options) (_ *routes, err error) {
	if strings.ContainsFunc(ownerToken, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("$" + siteTokenVariable + " must be printable ASCII without spaces")
	}
	rs := &routes{store: s, keys: access.NewKeyring(s.(store.Bookmarker)), ownerHash: sha256.Sum256([]byte(ownerToken))}
	opts.AuthorizeThread = rs.authorize
	rs.feed, err = feed.New(ctx, s, opts)
	if err != nil || !f.ingest {
		return rs, err
	}
	receiving := &ingest.Options{Authenticate: rs.token, Logger: opts.Logger}
	if _, relays := s.(store.Relay); !relays {
		receiving.Live = rs.feed
	}
	rs.ingest, err = ingest.New(s, receiving)
	return rs, err
}

// ServeHTTP does without a ServeMux, which would clean the thread ids in the feed's paths.
func (rs *routes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch path := r.URL.Path; {
	case path == "/healthz":
		rs.serveHealth(w, r)
	case path == "/metrics":
		rs.serveMetrics(w, r)
	case !strings.HasPrefix(path, ingest.Prefix):
		rs.feed.ServeHTTP(w, r)
	case rs.ingest != nil:
		rs.ingest.ServeHTTP(w, r)
	default:
		http.Error(w, `{"error":{"code":"unavailable","message":"the server was started without --ingest"}}`, http.StatusNotFound)
	}
}

func (rs *routes) isOwner(r *http.Request) bool {
	given := sha256.Sum256([]byte(access.Bearer(r)))
	return subtle.ConstantTimeCompare(given[:], rs.ownerHash[:]) == 1
}

func (rs *routes) token(r *http.Request) (access.Token, error) {
	if rs.isOwner(r) {
		return access.Token{}, nil
	}
	return rs.keys.Authenticate(r)
}

// authorize is the feed's AuthorizeThread.
func (rs *routes) authorize(r *http.Request, t store.Thread) error {
	if rs.isOwner(r) {
		return nil
	}
	switch err := rs.keys.Authorize(r, t); {
	case err == nil, errors.Is(err, access.ErrForbidden):
		return err
	case errors.Is(err, access.ErrUnauthorized):
		return &feed.Error{Code: "unauthorized", Message: err.Error()}
	}
	return &feed.Error{Code: "unavailable", Message: "the store cannot be read; try again"}
}

func (rs *routes) serveHealth(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
	defer cancel()
	if _, err := rs.store.Thread(ctx, "healthz"); err != nil && !errors.Is(err, store.ErrNotFound) {
		http.Error(w, "the store cannot be read", http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(w, "ok") // fails only if the client has gone
}

// serveMetrics writes Prometheus's text format, for a token that reads everything.
func (rs *routes) serveMetrics(w http.ResponseWriter, r *http.Request) {
	token, err := rs.token(r)
	if err != nil {
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, access.ErrUnauthorized.Error(), http.StatusUnauthorized)
		return
	}
	if token.Write || len(token.Labels) > 0 {
		http.Error(w, "metrics take a read token without labels", http.StatusForbidden)
		return
	}
	var received ingest.Stats
	if rs.ingest != nil {
		received = rs.ingest.Stats()
	}
	process := []metrics.Sample{{Name: "/sched/goroutines:goroutines"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(process)
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	for _, m := range []struct {
		name, kind, help string
		value            any
	}{
		{"steno_ingest_requests_total", "counter", "Requests to ingest.", received.Requests},
		{"steno_ingest_refused_total", "counter", "Requests that ingest answered with an error.", received.Refused},
		{"steno_ingest_envelopes_total", "counter", "Envelopes that ingest took, repeats included.", received.Envelopes},
		{"steno_ingest_bytes_total", "counter", "Bytes of those envelopes.", received.Bytes},
		{"steno_feed_sockets", "gauge", "Open sockets of viewers.", rs.feed.Sockets()},
		{"go_goroutines", "gauge", "Goroutines that exist.", process[0].Value.Uint64()},
		{"go_gc_heap_live_bytes", "gauge", "Heap in use at the last collection.", process[1].Value.Uint64()},
	} {
		_, _ = fmt.Fprintf(w, "# HELP %[1]s %[3]s\n# TYPE %[1]s %[2]s\n%[1]s %[4]d\n", m.name, m.kind, m.help, m.value)
	}
}
