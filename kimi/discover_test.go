package kimi

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const (
	foreignHost = "192.0.2.1" // reserved for documentation, and never dialled
	deadPID     = math.MaxInt32
)

type fields = map[string]any

// newHome returns a home that has only a token.
func newHome(t *testing.T) string {
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, tokenFile), []byte("made-up\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return home
}

// writeServerFile writes the union of the fields, and returns the file's path.
func writeServerFile(t *testing.T, home, name string, layers ...fields) string {
	t.Helper()
	file, path := fields{}, filepath.Join(home, name)
	for _, layer := range layers {
		maps.Copy(file, layer)
	}
	data, err := json.Marshal(file)
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

// serveInstance starts a server on loopback, and returns its instance file's fields.
func serveInstance(t *testing.T, handler http.HandlerFunc) fields {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return fields{
		"server_id": "A", "host_version": "2.1.0", "pid": os.Getpid(), "heartbeat_at": time.Now().UnixMilli(),
		"host": "127.0.0.1", "port": server.Listener.Addr().(*net.TCPAddr).Port,
	}
}

func answering(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

var healthy = answering(`{"code":0,"data":{"ok":true}}`)

// neverDial stands in for the network, and fails the test if it is used.
func neverDial(t *testing.T) func(context.Context, string, string) (net.Conn, error) {
	return func(_ context.Context, _, address string) (net.Conn, error) {
		t.Errorf("%s would have been dialled", address)
		return nil, errors.New("no network")
	}
}

func wantDiscoveryError(t *testing.T, err, kind error, parts ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("error = %v, want %v", err, kind)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
}

func TestDiscoverRejectsAnInstanceWithoutDialling(t *testing.T) {
	good := serveInstance(t, healthy)
	for _, c := range []struct {
		change fields
		want   string
	}{
		{fields{"pid": deadPID}, "is stale"},
		{fields{"pid": 0}, "is stale"},
		{fields{"pid": -1}, "is stale"},
		{fields{"pid": "x"}, "cannot be read"},
		{fields{"heartbeat_at": time.Now().Add(-61 * time.Second).UnixMilli()}, "heartbeat is"},
		{fields{"heartbeat_at": nil}, "no heartbeat"},
		{fields{"host": foreignHost}, "not loopback"},
		{fields{"host": "0.0.0.0"}, "not loopback"},
		{fields{"host": "127.0.0.1.invalid"}, "not loopback"},
		{fields{"host": ""}, "not loopback"},
		{fields{"port": 0}, "out of range"},
		{fields{"port": 65536}, "out of range"},
		{fields{"port": 0, "started_at": time.Now().UnixMilli()}, "starting"},
		{fields{"server_id": ""}, "no server id"},
		{fields{"host_version": ""}, "no version"},
	} {
		home := t.TempDir()
		path := writeServerFile(t, home, "server/instances/A.json", good, c.change)
		_, err := Discover(t.Context(), &DiscoverOptions{Home: home, dial: neverDial(t)})
		wantDiscoveryError(t, err, ErrNoServer, c.want, path, filepath.Join(home, "server", "lock"), "*.json", "kimi web")
	}
}

func TestDiscoverNeedsAHealthyAnswer(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"not well":           answering(`{"code":0,"data":{"ok":false}}`),
		"code 50001":         answering(`{"code":50001,"msg":"broken"}`),
		"not Kimi Code's":    answering(`{"ok":true}`),
		"reading the answer": answering(`<html>`),
		"HTTP 404":           http.NotFound,
	} {
		home := t.TempDir()
		writeServerFile(t, home, "server/instances/A.json", serveInstance(t, handler))
		_, err := Discover(t.Context(), &DiscoverOptions{Home: home})
		wantDiscoveryError(t, err, ErrNoServer, "no healthy answer", want)
	}
}

func TestDiscoverOrder(t *testing.T) {
	good := serveInstance(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("discovery sent the token")
		}
		healthy(w, r)
	})
	home := newHome(t)
	t.Setenv("KIMI_CODE_HOME", home)
	want := func(opts *DiscoverOptions, file string) {
		t.Helper()
		if got, err := Discover(t.Context(), opts); err != nil || got.File != file {
			t.Errorf("Discover = %+v, %v; want %s", got, err, file)
		}
	}
	instance := writeServerFile(t, home, "server/instances/A.json", good, fields{"host": "localhost"})
	writeServerFile(t, home, "server/instances/B.json", good, fields{"pid": deadPID})
	writeServerFile(t, home, "server/instances/A.json.tmp", good)
	want(nil, instance)
	writeServerFile(t, home, "server/lock", good, fields{"pid": deadPID})
	want(nil, instance)
	want(nil, writeServerFile(t, home, "server/lock", good, fields{"heartbeat_at": nil, "server_id": nil}))
	explicit := writeServerFile(t, t.TempDir(), "lock", good)
	want(&DiscoverOptions{File: explicit}, explicit)

	// Neither an explicit lock nor a live one gives way to another server.
	_, err := Discover(t.Context(), &DiscoverOptions{File: explicit + "x", dial: neverDial(t)})
	wantDiscoveryError(t, err, ErrNoServer, explicit+"x")
	writeServerFile(t, home, "server/lock", good, fields{"host": foreignHost})
	_, err = Discover(t.Context(), &DiscoverOptions{dial: neverDial(t)})
	wantDiscoveryError(t, err, ErrNoServer, "not loopback")
}

func TestDefaultHome(t *testing.T) {
	user := t.TempDir()
	t.Setenv("KIMI_CODE_HOME", "")
	t.Setenv("HOME", user)
	t.Setenv("USERPROFILE", user)
	_, err := Discover(t.Context(), &DiscoverOptions{dial: neverDial(t)})
	wantDiscoveryError(t, err, ErrNoServer, filepath.Join(user, ".kimi-code", "server", "instances"))
}

func TestParseAddress(t *testing.T) {
	for address, lock := range map[string]string{"kimi://": "", "kimi:///": "", "kimi:///a%20b/c d": "/a b/c d"} {
		if got, err := ParseAddress(address); err != nil || got.File != filepath.FromSlash(lock) {
			t.Errorf("ParseAddress(%q) = %+v, %v", address, got, err)
		}
	}
	for _, address := range []string{"", "kimi:", "kimi://host", "kimi://host/lock", "kimi:///a?b", "kimi:///%zz", "ws://"} {
		if got, err := ParseAddress(address); err == nil {
			t.Errorf("ParseAddress(%q) = %+v", address, got)
		}
	}
}
