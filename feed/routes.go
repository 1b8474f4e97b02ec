package feed

import (
	"net/http"
	"net/url"
	"path"
	"strings"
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
	if route != "viewer/markdown" && !strings.HasPrefix(route, "api/") {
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
	serve := h.endpoint(route)
	if serve == nil {
		return refuse(codeNotFound, "there is no such route")
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		return refuse(codeMethod, "the method must be GET")
	}
	return serve(w, r)
}

type endpoint func(http.ResponseWriter, *http.Request) error

func (h *Handler) endpoint(route string) endpoint {
	switch route {
	case socketRoute:
		return h.serveSocket
	case threadsRoute:
		return h.serveThreads
	case usageRoute:
		return h.serveUsage
	case searchRoute:
		return h.serveSearch
	}
	rest, ok := strings.CutPrefix(route, threadsRoute+"/")
	escaped, history := strings.CutSuffix(rest, "/history")
	id, err := url.PathUnescape(escaped)
	if !ok || err != nil || id == "" || strings.Contains(escaped, "/") {
		return nil
	}
	return func(w http.ResponseWriter, r *http.Request) error {
		t, err := h.allowedThread(r, id)
		if err != nil {
			return err
		}
		d, err := h.describe(r.Context(), t)
		if err != nil {
			return err
		}
		if history {
			return h.serveHistory(w, r, d)
		}
		writeJSON(w, http.StatusOK, d)
		return nil
	}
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
		r.URL.Path, r.URL.RawPath = "/"+r.URL.Path, ""
	}
	return r
}
