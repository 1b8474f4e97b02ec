package forward

import (
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// ParseAddress returns the URL of a destination, without a trailing slash. It refuses
// plain HTTP beyond loopback, where transcripts and tokens would travel in the clear. Its
// errors do not quote the address, which may hold a secret.
func ParseAddress(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, errors.New("the address must be like https://HOST")
	case u.User != nil || strings.ContainsAny(address, "?#"):
		return nil, errors.New("the address must have no user, query or fragment; a token is given apart")
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	if u.Scheme == "http" && !ip.IsLoopback() && !strings.EqualFold(u.Hostname(), "localhost") {
		return nil, errors.New("plain http:// is only for loopback; use https://")
	}
	u.Path = strings.TrimRight(u.Path, "/")
	u.RawPath = ""
	return u, nil
}

// HTTPClient returns a copy of client, or of the default one if that is nil, that follows no
// redirect, so that a token goes only to the address that was checked.
func HTTPClient(client *http.Client) *http.Client {
	own := &http.Client{}
	if client != nil {
		*own = *client
	}
	if own.Transport == nil {
		transport := http.DefaultTransport.(*http.Transport).Clone()
		transport.MaxIdleConnsPerHost = 16 // a follower's workers each keep one
		own.Transport = transport
	}
	own.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return own
}
