//go:build unix

package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/internal/testkit/testenv"
)

// startCollector stands in for an OpenTelemetry receiver, and hands over each request's body.
func startCollector(t *testing.T) (url string, bodies <-chan string) {
	taken := make(chan string)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		select {
		case taken <- string(body):
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	return "otlp+" + server.URL, taken
}

func TestForwardGoesOnWithAStoreThatReplacesItsOwn(t *testing.T) {
	t.Parallel()
	url, bodies := startCollector(t)
	laptop := newStorePath(t)
	for i, name := range []string{"0.177.3/hello", "0.147.0/hello"} {
		check(t, os.RemoveAll(filepath.Dir(laptop)))
		r := corpus.Get(t, name)
		succeed(t, replayArgs(r, "--store", laptop)...)
		if i == 0 {
			_, kill := testenv.Spawn(t, exec.Command(testenv.Steno(t), "forward", "--store", laptop, url))
			defer kill()
		}
		select {
		case body := <-bodies:
			if !strings.Contains(body, r.Truth(t).Threads[0].ID) {
				t.Errorf("%s: got %q", name, body)
			}
		case <-time.After(time.Minute):
			t.Fatalf("%s was not forwarded", name)
		}
	}
}

func TestAMistypedDestinationCanBeForgotten(t *testing.T) {
	t.Parallel()
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer refusing.Close()
	laptop, url := newStorePath(t), "otlp+"+refusing.URL
	succeed(t, replayArgs(corpus.Get(t, "0.177.3/hello"), "--store", laptop)...)
	wantStatus(t, 1, "refuses the token", "forward", "--store", laptop, "--once", url)
	before := succeed(t, "status", "--store", laptop)
	succeed(t, "forward", "--store", laptop, "--forget", url)
	if after := succeed(t, "status", "--store", laptop); !strings.Contains(before, url) || strings.Contains(after, url) {
		t.Errorf("status said %s and then %s", before, after)
	}
	wantStatus(t, 1, "has not been forwarded", "forward", "--store", laptop, "--forget", url)
}

func TestAProxyWithoutItsPortStillForwardsAndExitsWithABacklog(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many seconds")
	}
	t.Parallel()
	where := storeFlag(newStorePath(t))
	s, err := where.create(t.Context())
	check(t, err)
	rec := steno.New(s, &steno.Options{Emit: true})
	for i := range 200 {
		check(t, rec.Append(t.Context(), envelope.Envelope{Kind: envelope.TokenUsage, ThreadID: fmt.Sprint(i)}))
	}
	check(t, rec.Close(t.Context()))
	check(t, s.Close())
	slow := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-time.After(time.Second / 2) }))
	defer slow.Close()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer taken.Close()

	proxy := behindProxy(t, "cat", "--store", string(where), "--serve", taken.Addr().String(), "--forward", "otlp+"+slow.URL)
	proxy.wantEnd("exit status 0", "not all was forwarded")
}
