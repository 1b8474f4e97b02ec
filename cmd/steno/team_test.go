//go:build unix

package main

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/internal/testkit/testenv"
)

// tokenFile adds a token to a store, and saves it as a shell would.
func tokenFile(t *testing.T, where string, args ...string) (path, token string) {
	printed := succeed(t, append([]string{"token", "add", "--store", where}, args...)...)
	return savedAs(t, printed), strings.TrimSuffix(printed, "\n")
}

// transcriptsOf returns the JSON lines of each thread of a store.
func transcriptsOf(t *testing.T, where string) map[string]string {
	all := map[string]string{}
	for _, tree := range succeedJSON[listing](t, "list", "--store", where).Threads {
		all[tree.ID] = succeed(t, "show", "--store", where, "--format", "jsonl", tree.ID)
	}
	return all
}

func TestATeamSharesAServer(t *testing.T) {
	t.Parallel()
	eachBackEnd(t, func(t *testing.T, fresh func() string) {
		shared := fresh()
		server := startServing(t, nil, "serve", "--ingest", "--listen", "0", "--store", shared)
		ids := map[string]string{}
		for team, name := range map[string]string{"web": "0.177.3/hello", "data": "0.147.0/hello"} {
			laptop, r := newStorePath(t), corpus.Get(t, name)
			ids[team] = r.Truth(t).Threads[0].ID
			succeed(t, replayArgs(r, "--store", laptop)...)
			path, token := tokenFile(t, shared, team+"-laptop", "--write", "--label", "team="+team)
			succeed(t, "forward", server.base, "--once", "--store", laptop, "--token-file", path)
			if status := succeed(t, "status", "--store", laptop); !strings.Contains(status, server.base+": all is delivered") {
				t.Errorf("status says %s", status)
			}
			server.token = token
			if status, _ := server.get("/api/v1/threads", ""); status != http.StatusForbidden {
				t.Errorf("a write token reads: %d", status)
			}
		}

		var path string
		path, server.token = tokenFile(t, shared, "lead", "--label", "team=web")
		word := strings.Fields(corpus.Get(t, "0.147.0/hello").Truth(t).Threads[0].User[0])[0]
		for route, want := range map[string]int{
			"/api/v1/threads": 200, "/api/v1/usage?by=thread": 200, "/api/v1/search?q=" + word: 200, "/healthz": 200,
			"/api/v1/threads/" + ids["web"] + "/history": 200, "/api/v1/threads/" + ids["data"] + "/history": 403,
			"/api/v1/usage?thread=" + ids["data"]: 403, "/metrics": 403,
		} {
			status, body := server.get(route, "")
			listed := route == "/api/v1/threads" || route == "/api/v1/usage?by=thread"
			if status != want || strings.Contains(body, ids["data"]) || listed && !strings.Contains(body, ids["web"]) {
				t.Errorf("%s: %d %s", route, status, body)
			}
		}
		wantStatus(t, 1, "the token is for reading", "forward", server.base, "--once", "--store", shared, "--token-file", path)

		client := &feed.Client{URL: server.base, Token: server.token}
		for _, err := range client.Follow(server.ctx, ids["data"], 0) {
			if refused, ok := errors.AsType[*feed.Error](err); !ok || refused.Code != "forbidden" {
				t.Errorf("following another team's thread: %v", err)
			}
			break
		}
		remove := sync.OnceFunc(func() { succeed(t, "token", "rm", "--store", shared, "lead") })
		for _, err := range client.Follow(server.ctx, ids["web"], 0) {
			remove()
			if refused, ok := errors.AsType[*feed.Error](err); err != nil && (!ok || refused.Code != "unauthorized" && refused.Code != "forbidden") {
				t.Errorf("after the removal: %v", err)
			}
		}

		_, server.token = tokenFile(t, shared, "prometheus")
		if status, body := server.get("/metrics", ""); status != 200 || !strings.Contains(body, "\nsteno_ingest_refused_total 1\n") {
			t.Errorf("metrics: %d %s", status, body)
		}
		if list := succeed(t, "token", "list", "--store", shared); strings.Contains(list, "lead") || strings.Contains(list, server.token) || !strings.Contains(list, "team=web") {
			t.Errorf("the tokens are %s", list)
		}
	})
}

func TestForwardingSpeaksTLS(t *testing.T) {
	t.Parallel()
	example := httptest.NewTLSServer(nil) // for its certificate
	example.Close()
	key, err := x509.MarshalPKCS8PrivateKey(example.TLS.Certificates[0].PrivateKey)
	check(t, err)
	certFile := savedAs(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: example.Certificate().Raw})))
	keyFile := savedAs(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	shared, laptop, address := newStorePath(t), newStorePath(t), testenv.FreeAddress(t)
	_, token := tokenFile(t, shared, "laptop", "--write")
	succeed(t, replayArgs(corpus.Get(t, "0.177.3/hello"), "--store", laptop)...)
	testenv.Spawn(t, exec.Command(testenv.Steno(t), "serve", "--ingest", "--store", shared, "--listen", address, "--tls-cert", certFile, "--tls-key", keyFile))

	sender := exec.Command(testenv.Steno(t), "forward", "--once", "--store", laptop, "https://"+address)
	sender.Env = []string{"SSL_CERT_FILE=" + certFile, forwardTokenVariable + "=" + token}
	if output, err := sender.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if diff := cmp.Diff(transcriptsOf(t, laptop), transcriptsOf(t, shared)); diff != "" {
		t.Error(diff)
	}
	wantStatus(t, 2, "only for loopback", "forward", "--store", laptop, "http://steno.example")
}

// startLink relays connections to address. cut breaks those that are open.
func startLink(t *testing.T, address string) (own string, cut func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	var open sync.Map
	pipe := func(to, from net.Conn) {
		open.Store(from, nil)
		_, _ = io.Copy(to, from)
		_ = to.Close()
		open.Delete(from)
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", address)
			if err != nil {
				_ = near.Close()
				continue
			}
			go pipe(near, far)
			go pipe(far, near)
		}
	}()
	return listener.Addr().String(), func() {
		for conn := range open.Range {
			_ = conn.(net.Conn).Close()
		}
	}
}

// keepWriting adds turns to a few threads of a store until stop is called.
func keepWriting(t *testing.T, where string) (stop func()) {
	flag := storeFlag(where)
	s, err := flag.create(t.Context())
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	writing.Go(func() {
		rec := steno.New(s, &steno.Options{Emit: true})
		ticker := time.NewTicker(20 * time.Millisecond)
		defer ticker.Stop()
		for n := 0; ctx.Err() == nil; n++ {
			<-ticker.C
			for _, kind := range []envelope.Kind{envelope.TurnStarted, envelope.UserMessage, envelope.TurnEnded} {
				_ = rec.Append(t.Context(), envelope.Envelope{ // Close has the error
					Kind: kind, ThreadID: fmt.Sprint("thread-", n%5+n/50), TurnID: fmt.Sprint(n), Time: time.Now(), Text: fmt.Sprint("Line ", n),
				})
			}
		}
		if err := errors.Join(rec.Close(t.Context()), s.Close()); err != nil {
			t.Error(err)
		}
	})
	return func() {
		cancel()
		writing.Wait()
	}
}

// killAtRandom kills the sender, the receiver or their link a hundred times while laptop
// is written to, and then delivers the rest.
func killAtRandom(t *testing.T, laptop, scheme, token, address string, startReceiver func() (kill func())) {
	if testing.Short() {
		t.Skip("it takes many seconds")
	}
	link, cut := startLink(t, address)
	stopWriting := keepWriting(t, laptop)
	args := []string{"forward", "--store", laptop, "--token-file", token, scheme + link}
	startSender := func() func() {
		_, kill := testenv.Spawn(t, exec.Command(testenv.Steno(t), args...))
		return kill
	}
	killReceiver, killSender := startReceiver(), startSender()
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		<-time.After(time.Duration(random.IntN(250)) * time.Millisecond)
		switch random.IntN(3) {
		case 0:
			killSender()
			killSender = startSender()
		case 1:
			killReceiver()
			killReceiver = startReceiver()
		default:
			cut()
		}
	}
	stopWriting()
	killSender()
	succeed(t, append(args, "--once")...)
}

func TestAnotherStenoEndsEqualThroughAHundredKills(t *testing.T) {
	t.Parallel()
	shared, laptop, address := newStorePath(t), newStorePath(t), testenv.FreeAddress(t)
	token, _ := tokenFile(t, shared, "laptop", "--write")
	killAtRandom(t, laptop, "http://", token, address, func() func() {
		_, kill := testenv.Spawn(t, exec.Command(testenv.Steno(t), "serve", "--ingest", "--store", shared, "--listen", address))
		return kill
	})
	want := transcriptsOf(t, laptop)
	if diff := cmp.Diff(want, transcriptsOf(t, shared)); diff != "" || len(want) < 5 {
		t.Errorf("of %d threads: %s", len(want), diff)
	}
}

func TestAHubEndsEqualThroughAHundredKills(t *testing.T) {
	t.Parallel()
	hub, laptop := testenv.NewHub(t), newStorePath(t)
	killAtRandom(t, laptop, "capacitor+http://", savedAs(t, testenv.HubToken), hub.Address, func() func() { return hub.Start(t) })
	for id, transcript := range transcriptsOf(t, laptop) {
		var want string
		for line := range strings.Lines(transcript) {
			if !strings.Contains(line, `"kind":"turn_`) { // which the hub drops
				want += line
			}
		}
		if diff := cmp.Diff(want, string(hub.Stored(id))); diff != "" {
			t.Errorf("%s: %s", id, diff)
		}
	}
}

func TestImportMergesStoresAndJSONLines(t *testing.T) {
	t.Parallel()
	first, second, merged := newStorePath(t), newStorePath(t), newStorePath(t)
	succeed(t, replayArgs(corpus.Get(t, "0.177.3/subagent"), "--store", first)...)
	lines := succeed(t, replayArgs(corpus.Get(t, "0.147.0/killed"), "--store", second)...)
	path := filepath.Join(t.TempDir(), "saved.jsonl")
	check(t, os.WriteFile(path, []byte(lines), 0o600))
	want := transcriptsOf(t, first)
	for id, transcript := range transcriptsOf(t, second) {
		want[id] = transcript
	}
	for range 2 {
		succeed(t, "import", "--store", merged, first, path)
		if diff := cmp.Diff(want, transcriptsOf(t, merged)); diff != "" {
			t.Error(diff)
		}
	}
	for form, saved := range savedForms(t, lines) {
		if form == "jsonrpc" { // it adds a member, which is kept
			continue
		}
		fresh := newStorePath(t)
		succeed(t, "import", "--store", fresh, savedAs(t, saved))
		if diff := cmp.Diff(transcriptsOf(t, second), transcriptsOf(t, fresh)); diff != "" {
			t.Errorf("%s: %s", form, diff)
		}
	}
}
