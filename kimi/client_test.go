package kimi

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestClientDialsOnlyLoopback(t *testing.T) {
	for _, host := range []string{foreignHost, "example.invalid", "[2001:db8::1]"} {
		c := newClient(Server{URL: "http://" + host + ":80"}, &DiscoverOptions{dial: neverDial(t)})
		if _, ok := errors.AsType[dialError](c.get(t.Context(), "/meta", nil)); !ok {
			t.Errorf("%s is not turned down", host)
		}
	}
}

func TestClientFollowsNoRedirect(t *testing.T) {
	target := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the redirect was followed")
	}))
	defer target.Close()
	server := httptest.NewServer(http.RedirectHandler(target.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	err := newClient(Server{URL: server.URL}, &DiscoverOptions{}).get(t.Context(), "/meta", nil)
	if e, ok := errors.AsType[*apiError](err); !ok || e.Status != http.StatusTemporaryRedirect {
		t.Errorf("error = %v", err)
	}
}
