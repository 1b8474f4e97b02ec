package feed

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/steno/steno/store"
)

var errToken = errors.New("feed: the token must be printable ASCII without spaces")

func validToken(token string) bool {
	return !strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })
}

// checkSite refuses what another site makes a browser send, directly or through
// a name that it has pointed at this machine.
func (h *Handler) checkSite(r *http.Request) *Error {
	name := (&url.URL{Host: r.Host}).Hostname()
	addr, _ := netip.ParseAddr(name)
	listed := slices.ContainsFunc(h.opts.Hosts, func(host string) bool {
		return strings.EqualFold(host, r.Host) || strings.EqualFold(strings.Trim(host, "[]"), name)
	})
	if !listed && !addr.IsLoopback() && !strings.EqualFold(name, "localhost") {
		return refuse(codeForbidden, "the Host %q is not one of this feed's", r.Host)
	}
	for _, origin := range r.Header.Values("Origin") {
		if !strings.EqualFold(origin, "http://"+r.Host) && !strings.EqualFold(origin, "https://"+r.Host) {
			return refuse(codeForbidden, "the Origin %q is not this feed's", origin)
		}
	}
	return nil
}

// admit decides whether r may use the feed at all.
func (h *Handler) admit(r *http.Request) *Error {
	if h.opts.Token != "" {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		// Digests have one length, so the time taken does not tell the token's.
		got := sha256.Sum256([]byte(strings.TrimSpace(token)))
		want := sha256.Sum256([]byte(h.opts.Token))
		if subtle.ConstantTimeCompare(got[:], want[:]) != 1 || !strings.EqualFold(scheme, "Bearer") {
			return refuse(codeUnauthorized, "the bearer token is missing or wrong")
		}
	}
	if h.opts.Authorize != nil && h.opts.Authorize(r, "") != nil {
		return errForbidden
	}
	return h.admitsAgain(r)
}

// admitsAgain is the part of admit that may change while a socket is open.
func (h *Handler) admitsAgain(r *http.Request) *Error {
	if h.opts.AuthorizeThread == nil {
		return nil
	}
	err := h.opts.AuthorizeThread(r, store.Thread{})
	if shown, ok := errors.AsType[*Error](err); ok && statuses[shown.Code] != 0 {
		return shown
	} else if err != nil {
		return errForbidden
	}
	return nil
}

func (h *Handler) allows(r *http.Request, t store.Thread) bool {
	return (h.opts.Authorize == nil || h.opts.Authorize(r, t.ID) == nil) &&
		(h.opts.AuthorizeThread == nil || h.opts.AuthorizeThread(r, t) == nil)
}

func (h *Handler) allowFor(r *http.Request) func(store.Thread) bool {
	return func(t store.Thread) bool { return h.allows(r, t) }
}

// allowedThread reads a thread, if r may. A refusal does not tell whether it exists.
func (h *Handler) allowedThread(r *http.Request, id string) (store.Thread, error) {
	t, err := h.store.Thread(r.Context(), id)
	t.ID = id
	known := err == nil || errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDamaged)
	if (known || h.opts.AuthorizeThread == nil) && !h.allows(r, t) {
		return store.Thread{}, errForbidden
	}
	return t, err
}

// reauthorize ends the sockets and subscriptions that AuthorizeThread no longer allows.
func (h *Handler) reauthorize() {
	for pause(h.ctx, time.Second) {
		h.mu.Lock()
		sockets := slices.Collect(maps.Keys(h.sockets))
		h.mu.Unlock()
		for _, s := range sockets {
			if err := h.admitsAgain(s.request); err != nil && err.Code != codeUnavailable {
				s.queue.close(accessEnded)
			}
		}
		for _, topic := range h.topics.followed() {
			if t, err := h.store.Thread(h.ctx, topic.id); err == nil {
				topic.endWhere(func(sub *subscription) bool { return h.opts.AuthorizeThread(sub.socket.request, t) != nil })
			}
		}
	}
}

// withBrowserToken returns r with the token that it offers as a subprotocol, the
// only header of a socket that a page can set, as its Authorization.
func withBrowserToken(r *http.Request) *http.Request {
	for offer := range strings.SplitSeq(strings.Join(r.Header.Values("Sec-WebSocket-Protocol"), ","), ",") {
		encoded, ok := strings.CutPrefix(strings.TrimSpace(offer), bearerProtocol)
		if token, err := base64.RawURLEncoding.DecodeString(encoded); ok && err == nil && len(token) > 0 {
			r = r.Clone(r.Context())
			r.Header.Set("Authorization", "Bearer "+string(token))
			break
		}
	}
	return r
}
