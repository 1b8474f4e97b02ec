package feed

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
)

// parseFilters reads the filters that the list, usage and search share.
func parseFilters(query url.Values) (store.Query, error) {
	q := store.Query{Project: query.Get("project"), Agent: query.Get("agent"), Model: query.Get("model"), Labels: map[string]string{}}
	for name, into := range map[string]*time.Time{"since": &q.Since, "until": &q.Until} {
		if text := query.Get(name); text != "" && into.UnmarshalText([]byte(text)) != nil {
			return q, refuse(codeBadRequest, "%s must be an RFC 3339 time, not %q", name, text)
		}
	}
	for _, label := range query["label"] {
		key, value, ok := strings.Cut(label, "=")
		if !ok {
			return q, refuse(codeBadRequest, "label must be KEY=VALUE, not %q", label)
		}
		q.Labels[key] = value
	}
	return q, nil
}

// parseUsage reads which threads a bill is of, and how it is made.
func (h *Handler) parseUsage(query url.Values) (store.Query, *report.UsageOptions, error) {
	q, err := parseFilters(query)
	if err != nil {
		return q, nil, err
	}
	opts := &report.UsageOptions{Since: q.Since, Until: q.Until, Model: q.Model, Prices: h.opts.Prices}
	opts.By, err = report.ParseGroupings(cmp.Or(query.Get("by"), string(report.ByModel)))
	if err != nil {
		return q, nil, refuse(codeBadRequest, "by: %v", err)
	}
	opts.Zone, err = time.LoadLocation(cmp.Or(query.Get("tz"), "Local"))
	if err != nil {
		return q, nil, refuse(codeBadRequest, "tz must be a zone such as Europe/Oslo, not %q", query.Get("tz"))
	}
	return q, opts, nil
}

// serveUsage answers as steno usage --json does, for the threads that r may read.
func (h *Handler) serveUsage(w http.ResponseWriter, r *http.Request) error {
	query, _, err := parseQuery(r)
	if err != nil {
		return err
	}
	q, opts, err := h.parseUsage(query)
	if err != nil {
		return err
	}
	threads, err := h.billed(r, query.Get("thread"), q)
	if err != nil {
		return err
	}
	threads = slices.DeleteFunc(threads, func(t store.Thread) bool { return !q.Matches(&t) || !h.allows(r, t) })
	bill, err := report.Bill(r.Context(), h.store, threads, opts)
	if err != nil {
		return err
	}
	writeJSON(w, http.StatusOK, bill)
	return nil
}

// billed returns a thread with its sub-agents or, without one, the threads that match q.
func (h *Handler) billed(r *http.Request, threadID string, q store.Query) ([]store.Thread, error) {
	if threadID == "" {
		return report.Threads(r.Context(), h.store, q)
	}
	t, err := h.allowedThread(r, threadID)
	if err != nil {
		return nil, err
	}
	return report.Family(r.Context(), h.store, t)
}

func (h *Handler) serveSearch(w http.ResponseWriter, r *http.Request) error {
	searcher, ok := h.store.(store.Searcher)
	if !ok {
		return refuse(codeNotFound, "this store has no search")
	}
	query, limit, err := parseQuery(r)
	if err != nil {
		return err
	}
	search := store.Search{Words: query.Get("q"), Allow: h.allowFor(r)}
	if query.Has("limit") {
		search.Limit = limit
	}
	search.Query, err = parseFilters(query)
	if err != nil {
		return err
	}
	hits, err := searcher.Search(r.Context(), search)
	damaged := errors.Is(err, store.ErrDamaged)
	if errors.Is(err, store.ErrNoWords) {
		return refuse(codeBadRequest, "q has no letter or digit to search for")
	} else if err != nil && !damaged {
		return err
	}
	writeJSON(w, http.StatusOK, searchPage{Hits: append([]store.Hit{}, hits...), Threads: h.threadsOf(r, hits), Damaged: damaged})
	return nil
}

// threadsOf leaves out a thread that can no longer be read.
func (h *Handler) threadsOf(r *http.Request, hits []store.Hit) []thread {
	threads := []thread{}
	for _, hit := range hits {
		if slices.ContainsFunc(threads, func(t thread) bool { return t.ID == hit.ThreadID }) {
			continue
		}
		if t, err := h.allowedThread(r, hit.ThreadID); err == nil {
			d, _ := h.describe(r.Context(), t) // if its lease cannot be read, it counts as in flight
			threads = append(threads, d)
		}
	}
	return threads
}
