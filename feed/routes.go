package feed

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/steno/steno/store"
)

// ServeHTTP implements [http.Handler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h.route(w, r); err != nil {
		writeError(w, h.topics.public(err, ""))
	}
}

// route does without a ServeMux, whose errors are not JSON and whose redirects
// would lose the prefix.
func (h *Handler) route(w http.ResponseWriter, r *http.Request) error {
	if err := h.checkSite(r); err != nil {
		return err
	}
	if h.ctx.Err() != nil {
		return errClosed
	}
	route := strings.TrimPrefix(r.URL.EscapedPath(), "/")
	if len(route)+len(r.URL.RawQuery) > maxRequestBytes {
		return refuse(codeTooLong, "the path and query are over %d bytes", maxRequestBytes)
	}
	if !strings.HasPrefix(route, "viewer/") && !strings.HasPrefix(route, "api/") {
		h.servePage(w, r)
		return nil
	}
	if route == socketRoute {
		r = withBrowserToken(r)
	}
	if err := h.admit(r); err != nil {
		return err
	}
	if route == "viewer/markdown" {
		h.markdown.ServeHTTP(w, rooted(r))
		return nil
	}
	serve := findEndpoint(route)
	if serve == nil {
		return refuse(codeNotFound, "there is no such route")
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		return refuse(codeMethod, "the method must be GET")
	}
	return serve(h, w, r)
}

type (
	endpoint       func(*Handler, http.ResponseWriter, *http.Request) error
	threadEndpoint func(*Handler, http.ResponseWriter, *http.Request, thread) error
)

var endpoints = map[string]endpoint{
	socketRoute:       (*Handler).serveSocket,
	threadsRoute:      (*Handler).serveThreads,
	usageRoute:        (*Handler).serveUsage,
	searchRoute:       (*Handler).serveSearch,
	"viewer/site":     (*Handler).serveSite,
	"viewer/overview": (*Handler).serveOverview,
}

// threadEndpoints are reached only with a thread that the request may read.
var threadEndpoints = map[string]threadEndpoint{
	threadsRoute + "/{id}":         (*Handler).serveThread,
	threadsRoute + "/{id}/history": (*Handler).serveHistory,
	"viewer/threads/{id}/summary":  (*Handler).serveSummary,
	"viewer/threads/{id}/changes":  (*Handler).serveChanges,
	"viewer/threads/{id}/turn":     (*Handler).serveTurn,
	"viewer/threads/{id}/html":     (*Handler).serveHTML,
}

// findEndpoint returns nil if there is no such route.
func findEndpoint(route string) endpoint {
	before, after, ok := strings.Cut(route, "/threads/")
	if !ok {
		return endpoints[route]
	}
	escaped, _, _ := strings.Cut(after, "/")
	serve := threadEndpoints[before+"/threads/{id}"+after[len(escaped):]]
	id, err := url.PathUnescape(escaped)
	if serve == nil || err != nil || id == "" {
		return nil
	}
	return func(h *Handler, w http.ResponseWriter, r *http.Request) error {
		t, err := h.allowedThread(r, id)
		if err != nil && h.allows(r, h.known.last(id)) && h.isRemoved(r.Context(), id) {
			return errDeleted
		}
		if err != nil {
			return err
		}
		d, err := h.describe(r.Context(), t)
		if err != nil {
			return err
		}
		return serve(h, w, r, d)
	}
}

// isRemoved reports whether a thread was deleted, and has not been recorded again.
func (h *Handler) isRemoved(ctx context.Context, threadID string) bool {
	if _, err := h.store.Thread(ctx, threadID); !errors.Is(err, store.ErrNotFound) {
		return false
	}
	log, ok := h.store.(store.RemovalLog)
	if !ok {
		return false
	}
	at, err := log.Removed(ctx, threadID)
	return err == nil && !at.IsZero()
}

func (h *Handler) servePage(w http.ResponseWriter, r *http.Request) {
	// The page's links are relative, so its address must end in a slash.
	asked, _, _ := strings.Cut(r.RequestURI, "?")
	if r.URL.Path == "" && asked != "" && !strings.HasSuffix(asked, "/") {
		w.Header().Set("Location", "./"+path.Base(asked)+"/")
		w.WriteHeader(http.StatusTemporaryRedirect)
		return
	}
	h.page.ServeHTTP(w, rooted(r))
}

// rooted returns r with the slash that was stripped along with a prefix.
func rooted(r *http.Request) *http.Request {
	if !strings.HasPrefix(r.URL.Path, "/") {
		r = r.Clone(r.Context())
		r.URL.Path = "/" + r.URL.Path
		r.URL.RawPath = ""
	}
	return r
}
