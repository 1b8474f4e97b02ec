package feed

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/steno/steno/store"
)

func (h *Handler) serveThreads(w http.ResponseWriter, r *http.Request) error {
	query, limit, err := parseQuery(r)
	if err != nil {
		return err
	}
	q, err := parseFilters(query)
	if err != nil {
		return err
	}
	q.After, err = parseCursor(query.Get("cursor"))
	if err != nil {
		return err
	}
	words := strings.Fields(strings.ToLower(query.Get("q")))
	page := threadPage{Threads: []thread{}}
	for t, err := range h.store.List(r.Context(), q) {
		page.Damaged = errors.Is(err, store.ErrDamaged)
		if page.Damaged {
			h.opts.Logger.Error("the list of threads lacks those that are damaged", "cause", err)
			break
		}
		if err != nil {
			return err
		}
		if !h.allows(r, t) {
			continue
		}
		d, err := h.describe(r.Context(), t)
		if err != nil {
			return err
		}
		if !d.hasWords(words) {
			continue
		}
		if len(page.Threads) == limit {
			page.Next = new(cursorAfter(page.Threads[limit-1].Thread))
			page.HasMore = true
			break
		}
		page.Threads = append(page.Threads, d)
	}
	writeJSON(w, http.StatusOK, page)
	return nil
}

func (h *Handler) serveThread(w http.ResponseWriter, _ *http.Request, t thread) error {
	writeJSON(w, http.StatusOK, t)
	return nil
}

func cursorAfter(t store.Thread) string {
	return base64.RawURLEncoding.EncodeToString([]byte(t.Updated.Format(time.RFC3339Nano) + " " + t.ID))
}

func parseCursor(cursor string) (*store.Thread, error) {
	if cursor == "" {
		return nil, nil
	}
	text, badText := base64.RawURLEncoding.DecodeString(cursor)
	stamp, id, ok := strings.Cut(string(text), " ")
	updated, badTime := time.Parse(time.RFC3339Nano, stamp)
	if badText != nil || badTime != nil || !ok {
		return nil, refuse(codeBadCursor, "cursor is not the next of a page of threads")
	}
	return &store.Thread{ID: id, Updated: updated}, nil
}

func (h *Handler) serveHistory(w http.ResponseWriter, r *http.Request, t thread) error {
	query, limit, err := parseQuery(r)
	if err != nil {
		return err
	}
	from, err := number(query, "from", 0, 0)
	if err != nil {
		return err
	}
	before, err := number(query, "before", 0, 0)
	if err != nil {
		return err
	}
	var lines []json.RawMessage
	page := historyPage[json.RawMessage]{InFlight: t.InFlight}
	switch {
	case query.Has("from") && query.Has("before"):
		return refuse(codeBadRequest, "give from or before, not both")
	case from > t.NextSeq:
		return pastEnd(from, t.NextSeq)
	case query.Has("before"):
		end := min(before, t.NextSeq)
		lines, err = readBackward(r.Context(), h.store, t.ID, max(0, end-int64(limit)), end, historyBytes)
		page.Next = end - int64(len(lines))
		page.HasMore = page.Next > 0
	default:
		lines, err = readForward(r.Context(), h.store, t.ID, from, min(from+int64(limit), t.NextSeq), historyBytes)
		page.Next = from + int64(len(lines))
		page.HasMore = page.Next < t.NextSeq
	}
	if err != nil {
		return err
	}
	page.Envelopes = append([]json.RawMessage{}, lines...)
	writeJSON(w, http.StatusOK, page)
	return nil
}

func parseQuery(r *http.Request) (query url.Values, limit int, err error) {
	query, err = url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, 0, refuse(codeBadRequest, "the query is malformed: %v", err)
	}
	n, err := number(query, "limit", 1, defaultLimit)
	return query, int(min(n, maxLimit)), err
}

func number(query url.Values, name string, least, absent int64) (int64, error) {
	if !query.Has(name) {
		return absent, nil
	}
	n, err := strconv.ParseInt(query.Get(name), 10, 64)
	if err != nil || n < least {
		return 0, refuse(codeBadRequest, "%s must be a whole number from %d up, not %q", name, least, query.Get(name))
	}
	return n, nil
}
