package feed

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/steno/steno/feed/internal/digest"
	"github.com/steno/steno/feed/internal/viewer"
	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
)

// The routes under viewer/ serve the page alone, and may change with it.

// serveSite tells the page that its token is good, and whether the feed is that of one run.
func (h *Handler) serveSite(w http.ResponseWriter, r *http.Request) error {
	var site struct {
		Run       bool   `json:"run"`
		RunThread string `json:"run_thread,omitempty"`
	}
	if h.opts.Run != nil {
		site.Run = true
		id := h.opts.Run()
		if _, err := h.allowedThread(r, id); err == nil {
			site.RunThread = id
		}
	}
	writeJSON(w, http.StatusOK, site)
	return nil
}

type overviewPage struct {
	*digest.Overview
	// Threads are the costliest ones, and some that are running.
	Threads []thread `json:"threads"`
	Damaged bool     `json:"damaged"`
}

func (h *Handler) serveOverview(w http.ResponseWriter, r *http.Request) error {
	query, limit, err := parseQuery(r)
	if err != nil {
		return err
	}
	zone := browserZone(query)
	query.Del("tz")
	q, opts, err := h.parseUsage(query)
	if err != nil {
		return err
	}
	opts.Zone = zone
	threads, err := report.Threads(r.Context(), h.store, q)
	page := overviewPage{Threads: []thread{}, Damaged: errors.Is(err, store.ErrDamaged)}
	if err != nil && !page.Damaged {
		return err
	}
	threads = slices.DeleteFunc(threads, func(t store.Thread) bool { return !h.allows(r, t) })
	question := digest.Question{Usage: *opts, Stack: opts.By[0], Period: optional(query, "period"), Group: optional(query, "group"), Limit: limit}
	page.Overview, err = digest.NewOverview(r.Context(), h.store, threads, question)
	if err != nil {
		return err
	}
	costliest := map[string]bool{}
	for _, row := range page.Costliest {
		costliest[row.Key] = true
	}
	for _, t := range threads {
		if !costliest[t.ID] && (!t.Running() || len(page.Threads) >= defaultLimit) {
			continue
		}
		d, err := h.describe(r.Context(), t)
		if err != nil {
			return err
		}
		if costliest[t.ID] || d.InFlight {
			page.Threads = append(page.Threads, d)
		}
	}
	writeJSON(w, http.StatusOK, page)
	return nil
}

// browserZone falls back on today's offset, in seconds, where this machine lacks the zone.
func browserZone(query url.Values) *time.Location {
	if zone, err := time.LoadLocation(query.Get("tz")); err == nil {
		return zone
	}
	offset, _ := strconv.Atoi(query.Get("offset")) // without one, days are those of UTC
	return time.FixedZone("", offset)
}

// optional tells a parameter that is empty from one that is absent.
func optional(query url.Values, name string) *string {
	if !query.Has(name) {
		return nil
	}
	return new(query.Get(name))
}

func (h *Handler) serveSummary(w http.ResponseWriter, r *http.Request, t thread) error {
	summary, err := h.summary(r.Context(), r, t.Thread)
	if err == nil {
		writeJSON(w, http.StatusOK, summary)
	}
	return err
}

func (h *Handler) summary(ctx context.Context, r *http.Request, t store.Thread) (*digest.Summary, error) {
	family, err := allowedFamily(ctx, h.store, t, h.allowFor(r))
	if err != nil {
		return nil, err
	}
	return digest.NewSummary(ctx, h.store, family, h.opts.Prices)
}

func (h *Handler) serveChanges(w http.ResponseWriter, r *http.Request, t thread) error {
	changes, err := digest.ReadChanges(r.Context(), h.store, t.ID)
	if err == nil {
		writeJSON(w, http.StatusOK, changes)
	}
	return err
}

func (h *Handler) serveTurn(w http.ResponseWriter, r *http.Request, t thread) error {
	seq, err := digest.FindTurn(r.Context(), h.store, t.ID, r.URL.Query().Get("id"))
	if err == nil {
		writeJSON(w, http.StatusOK, map[string]int64{"seq": seq})
	}
	return err
}

// serveHTML sends the file as a download, so that it never runs with the feed's origin.
func (h *Handler) serveHTML(w http.ResponseWriter, r *http.Request, t thread) error {
	var file bytes.Buffer
	if err := WriteHTML(r.Context(), &file, h.store, t.Thread, &HTMLOptions{Prices: h.opts.Prices, Allow: h.allowFor(r)}); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Disposition", "attachment")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = file.WriteTo(w) // fails only if the client has gone
	return nil
}

// A closingMessage gives the viewer what it would have asked for about a thread's last
// envelopes, had the feed not been closing.
type closingMessage struct {
	Type    string          `json:"type"`
	Thread  string          `json:"thread"`
	Summary *digest.Summary `json:"summary"`
	Trees   viewer.Trees    `json:"trees"`
}

// sendClosing sends nothing if the store cannot be read, since the page does without.
func (h *Handler) sendClosing(sub *subscription) {
	t, err := h.store.Thread(h.ctx, sub.topic.id)
	if err != nil || !h.allows(sub.socket.request, t) {
		return
	}
	summary, err := h.summary(h.ctx, sub.socket.request, t)
	if err != nil {
		return
	}
	m := closingMessage{Type: "viewer.closing", Thread: t.ID, Summary: summary, Trees: viewer.Trees{}}
	for e, err := range span(h.ctx, h.store, t.ID, max(0, t.NextSeq-maxLimit), t.NextSeq) {
		if err != nil {
			return
		}
		m.Trees.Add(e)
	}
	if data, err := json.Marshal(m); err == nil {
		sub.socket.queue.push(frame{data: data})
	}
}
