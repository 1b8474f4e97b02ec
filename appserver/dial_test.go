package appserver_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/internal/testkit/testenv"
	st "github.com/steno/steno/stenotest"
)

const secretToken = "correct-horse-battery-staple"

func TestAServerThatNeedsAToken(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		codex, file := st.NewCodex(t, bin, echoing()), filepath.Join(t.TempDir(), "token")
		if err := os.WriteFile(file, []byte(secretToken+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		url := testenv.ShareCodex(t, codex.AppServer, testenv.Loopback, "--ws-auth", "capability-token", "--ws-token-file", file).URL
		s := dial(t, url, &appserver.DialOptions{Token: secretToken}, nil)
		for _, token := range []string{"", "wrong-" + secretToken} {
			_, err := appserver.Dial(s.ctx, steno.New(nil, nil), url, &appserver.DialOptions{Token: token})
			if s.is(err, appserver.ErrUnauthorized); strings.Contains(err.Error(), secretToken) {
				t.Errorf("the error has the token: %v", err)
			}
		}

		// A token that has stopped working ends an observer when it reconnects.
		wire, done := newRelay(t, url), make(chan error)
		s.run(s.thread(nil), "One.")
		watcher := dial(t, url, &appserver.DialOptions{TokenFile: file}, nil)
		watcher.ok(watcher.Close(watcher.ctx))
		go func() {
			done <- appserver.Observe(s.ctx, watcher.rec, wire.url, &appserver.ObserveOptions{Dial: appserver.DialOptions{TokenFile: file}})
		}()
		watcher.awaitKind("user_message")
		s.ok(os.WriteFile(file, []byte("revoked"), 0o600))
		wire.cut()
		wire.mend()
		s.is(<-done, appserver.ErrUnauthorized)
	})
}

func TestDialKeepsTheTokenToItself(t *testing.T) {
	var reached atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer elsewhere.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/redirect" {
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		} else if ws, err := websocket.Accept(w, r, nil); err == nil {
			_, _, _ = ws.Read(r.Context())
			_ = ws.Close(websocket.StatusPolicyViolation, r.Header.Get("Authorization"))
		}
	}))
	defer server.Close()
	host := strings.TrimPrefix(server.URL, "http://")
	for _, c := range []struct{ address, token, want string }{
		{"ws://" + host + "/redirect", secretToken, "redirects"},
		{"ws://" + host + "/echo", secretToken, "Bearer [token]"},
		{"ws://user:" + secretToken + "@" + host, "", "password"},
		{"wss://" + host + "/?token=" + secretToken, "", "HTTPS"},
		{"ws://" + host, secretToken + "\r\nHost: other", "one word"},
		{"http://" + host + "/" + secretToken, "", "not ws://"},
	} {
		_, err := appserver.Dial(t.Context(), steno.New(nil, nil), c.address, &appserver.DialOptions{Token: c.token})
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), secretToken) {
			t.Errorf("%s: got %v, want %q and no token", c.address, err, c.want)
		}
	}
	if reached.Load() {
		t.Error("the redirect was followed")
	}
}

// Real Codex speaks no TLS, and cannot be overloaded on cue.
func TestAnObserverOverTLSWaitsOutAnOverload(t *testing.T) {
	var reads atomic.Int64
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+secretToken {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		ws, err := websocket.Accept(w, r, nil)
		for err == nil {
			var request []byte
			_, request, err = ws.Read(r.Context())
			outcome := `"result":{}`
			if gjson.GetBytes(request, "method").Str == "thread/read" {
				if outcome = `"error":{"code":-32001,"message":"Server overloaded; retry later."}`; reads.Add(1) > 2 {
					outcome = `"error":{"code":-32600,"message":"thread not loaded"}`
				}
			}
			if id := gjson.GetBytes(request, "id"); id.Exists() {
				err = ws.Write(r.Context(), websocket.MessageText, []byte(`{"id":`+id.Raw+`,`+outcome+`}`))
			}
		}
	}))
	defer server.Close()
	rec := steno.New(steno.JSONLines(t.Output()), &steno.Options{Emit: true})
	defer func() { _ = rec.Close(t.Context()) }()
	err := appserver.Observe(t.Context(), rec, "wss"+strings.TrimPrefix(server.URL, "https"), &appserver.ObserveOptions{
		ThreadID: "t", Dial: appserver.DialOptions{Token: secretToken, TLS: server.Client().Transport.(*http.Transport).TLSClientConfig},
	})
	if refusal, ok := errors.AsType[*appserver.Error](err); !ok || refusal.Code != -32600 || reads.Load() != 3 {
		t.Errorf("got %v after %d calls, want the third call's refusal", err, reads.Load())
	}
}
