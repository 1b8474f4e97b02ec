package feed

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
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
		got, want := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(h.opts.Token))
		if subtle.ConstantTimeCompare(got[:], want[:]) != 1 || !strings.EqualFold(scheme, "Bearer") {
			return refuse(codeUnauthorized, "the bearer token is missing or wrong")
		}
	}
	if !h.allows(r, "") {
		return errForbidden
	}
	return nil
}

func (h *Handler) allows(r *http.Request, threadID string) bool {
	return h.opts.Authorize == nil || h.opts.Authorize(r, threadID) == nil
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
