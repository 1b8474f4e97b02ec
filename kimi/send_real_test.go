package kimi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/steno/steno/internal/testkit/kimitest"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/receipt"
)

const vetoHook = `
[[hooks]]
event = "UserPromptSubmit"
matcher = "forbidden"
command = "echo no >&2; exit 2"
`

// TestSendToRealKimi starts each version once, and kills it last.
func TestSendToRealKimi(t *testing.T) {
	t.Parallel()
	for _, version := range testenv.KimiVersions() {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			s := kimitest.Start(t, version, vetoHook)
			t.Run("discovery", func(t *testing.T) { testRealDiscovery(t, s) })
			t.Run("line", func(t *testing.T) {
				for name, run := range realSends {
					t.Run(name, func(t *testing.T) {
						t.Parallel()
						run(t, newSendRig(t, s))
					})
				}
			})
			t.Run("death", func(t *testing.T) { testRealDeath(t, s) })
		})
	}
}

// Marks for sendUntil: the line is posted, and has been looked for once.
var whileQueued = []string{"POST ", "GET ", "GET "}

var realSends = map[string]func(*testing.T, *sendRig){
	"begins a turn": func(t *testing.T, r *sendRig) {
		r.line.From, r.line.Text = "cron", r.line.Text+" \"<é😀>\"\nsecond line"
		got := r.send()
		deliveredAs(receipt.DeliveredStart).check(t, got)
		r.wantHeard(1)
		text := r.Get(t, "/sessions/"+got.ThreadID+"/messages/"+got.ClientID).Get("content.0.text").Str
		if text != "[from cron] "+r.line.Text || got.TurnID != got.ClientID {
			t.Errorf("%+v names the message %q", got, text)
		}
	},
	"too long for a request": func(t *testing.T, r *sendRig) {
		r.line.Text = strings.Repeat("x", maxBody)
		notSentAs(receipt.Refused, "Kimi Code takes 1048576").check(t, r.send())

		c, err := connect(t.Context(), &r.opts)
		if err != nil {
			t.Fatal(err)
		}
		for size, read := range map[int]bool{maxBody: true, maxBody + 1: false} {
			body := `{"content":[{"type":"text","text":"x"}]}`
			body += strings.Repeat(" ", size-len(body))
			err := c.call(t.Context(), http.MethodPost, sessionPath("session_none")+"/prompts", strings.NewReader(body), nil)
			if hasCode(err, codeUnknownSession) != read {
				t.Errorf("a request of %d bytes gives %v", size, err)
			}
		}
	},
	"queued is accepted and not delivered": func(t *testing.T, r *sendRig) {
		_, hold := r.busy()
		ctx, cancel := context.WithCancel(t.Context())
		finish := r.sendUntil(ctx, whileQueued...)
		cancel()
		outcome{class: receipt.Timeout, accepted: true, reason: "queued"}.check(t, finish())
		hold.Release()
		r.wantHeard(1)
	},
	"queued begins the next turn": func(t *testing.T, r *sendRig) {
		_, hold := r.busy()
		finish := r.sendUntil(t.Context(), whileQueued...)
		hold.Release()
		deliveredAs(receipt.DeliveredStart).check(t, finish())
		r.wantHeard(1)
	},
	"queued and aborted": func(t *testing.T, r *sendRig) {
		_, hold := r.busy()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		finish := r.sendUntil(ctx, whileQueued...)
		r.abort(r.Get(t, "/sessions/"+r.line.ThreadID+"/prompts").Get("queued.0.prompt_id").Str)
		want := outcome{class: receipt.Refused, accepted: true, retrySafe: true, reason: "aborted"}
		if r.Version != testenv.NewKimi {
			want = outcome{class: receipt.Timeout, accepted: true, reason: "not among"}
			r.onRequest = func(request string) {
				if strings.Contains(request, "/prompts") { // The next look begins.
					cancel()
				}
			}
		}
		want.check(t, finish())
		hold.Release()
		r.wantHeard(0)
	},
	"steers": func(t *testing.T, r *sendRig) {
		turn, hold := r.busy()
		r.steer = true
		if r.Version != testenv.NewKimi {
			got := r.send()
			outcome{class: receipt.Timeout, accepted: true, reason: "drops the id"}.check(t, got)
			hold.Release()
			r.wantHeard(1)
			if r.Get(t, "/sessions/"+got.ThreadID+"/messages").Get(`items.#(id=="` + got.ClientID + `")`).Exists() {
				t.Error("the server kept the id, so there was a proof")
			}
			return
		}
		finish := r.sendUntil(t.Context(), ":steer", "/messages/", "/prompts")
		hold.Release()
		got := finish()
		deliveredAs(receipt.DeliveredSteer).check(t, got)
		if got.TurnID != turn {
			t.Errorf("turn = %q, want %q", got.TurnID, turn)
		}
		r.wantHeard(1)
	},
	"the turn ends before the steer": func(t *testing.T, r *sendRig) {
		_, hold := r.busy()
		r.steer = true
		finish := r.sendUntil(t.Context(), ":steer")
		hold.Release()
		r.AwaitIdle(t, r.line.ThreadID)
		deliveredAs(receipt.DeliveredStart).check(t, finish())
		r.wantHeard(1)
	},
	"an abort overtakes the steer": func(t *testing.T, r *sendRig) {
		turn, _ := r.busy()
		r.steer = true
		if r.Version != testenv.NewKimi {
			outcome{class: receipt.Timeout, accepted: true}.check(t, r.send())
			r.abort(turn)
			r.wantHeard(0)
			return
		}
		finish := r.sendUntil(t.Context(), ":steer", "GET ")
		r.abort(turn)
		kimitest.Await(t, "the line's own turn", func() bool { return r.Model.Heard(r.line.Text) > 0 })
		r.wantHeard(1)
		got := finish()
		deliveredAs(receipt.DeliveredStart).check(t, got)
		if got.TurnID != got.ClientID {
			t.Errorf("turn = %q, want %q", got.TurnID, got.ClientID)
		}
	},
	"a hook blocks it": func(t *testing.T, r *sendRig) {
		blocked := outcome{class: receipt.Refused, accepted: true, reason: "hook"}
		allowed := r.line.Text
		r.line.Text = "forbidden " + r.line.ThreadID
		blocked.check(t, r.send())
		r.wantHeard(0)

		_, hold := r.busy()
		r.line.Text = "also forbidden " + r.line.ThreadID
		finish := r.sendUntil(t.Context(), whileQueued...)
		hold.Release()
		blocked.check(t, finish())
		r.wantHeard(0)

		r.line.Text = allowed
		finish = r.sendUntil(t.Context(), "POST ", "GET ")
		r.wantHeard(1)
		deliveredAs(receipt.DeliveredStart).check(t, finish())
	},
	"too soon": func(t *testing.T, r *sendRig) {
		r.line.MinInterval = time.Hour
		deliveredAs(receipt.DeliveredStart).check(t, r.send())
		r.wantHeard(1)
		notSentAs(receipt.Refused, "minimum interval").check(t, r.send())
		r.wantHeard(1)
		r.line.MinInterval = time.Nanosecond
		deliveredAs(receipt.DeliveredStart).check(t, r.send())
		r.wantHeard(2)
	},
	"no model": func(t *testing.T, r *sendRig) {
		r.line.ThreadID = r.BareSession(t)
		notSentAs(receipt.Refused, "no model").check(t, r.send())
		if messages := r.Get(t, "/sessions/"+r.line.ThreadID+"/messages"); messages.Get("items.#").Int() != 0 {
			t.Errorf("the session has messages: %s", messages)
		}
	},
	"archived": func(t *testing.T, r *sendRig) {
		r.Post(t, "/sessions/"+r.line.ThreadID+":archive", nil)
		notSentAs(receipt.Refused, "archived").check(t, r.send())
		r.wantHeard(0)
	},
	"unknown session": func(t *testing.T, r *sendRig) {
		for _, r.line.ThreadID = range []string{"session_none", r.line.ThreadID + "?x", r.line.ThreadID + "/status"} {
			notSentAs(receipt.Refused, "no session").check(t, r.send())
		}
	},
	"wrong token": func(t *testing.T, r *sendRig) {
		r.opts = DiscoverOptions{Home: newHome(t), File: r.File}
		notSentAs(receipt.DoorClosed, "rejects the token").check(t, r.send())
		if err := Observe(t.Context(), newObserveRig(t).rec, &ObserveOptions{Discover: r.opts}); !errors.Is(err, ErrUnauthorized) {
			t.Errorf("Observe gives %v", err)
		}
		r.wantHeard(0)
	},
}

// testRealDiscovery also spoils copies of the server's own file.
func testRealDiscovery(t *testing.T, s *kimitest.Server) {
	t.Helper()
	got, err := Discover(t.Context(), &DiscoverOptions{Home: s.Home})
	if want := (Server{URL: s.URL, ID: got.ID, Version: s.Version, PID: s.PID, File: s.File}); err != nil || got != want {
		t.Fatalf("Discover = %+v, %v; want %+v", got, err, want)
	}
	data, err := os.ReadFile(s.File)
	if err != nil {
		t.Fatal(err)
	}
	for want, change := range map[string]fields{
		"is not loopback": {"host": foreignHost},
		"heartbeat is":    {"heartbeat_at": time.Now().Add(-61 * time.Second).UnixMilli()},
	} {
		var file fields
		if err := json.Unmarshal(data, &file); err != nil {
			t.Fatal(err)
		}
		home := newHome(t)
		writeServerFile(t, home, s.File[len(s.Home):], file, change)
		_, err := Discover(t.Context(), &DiscoverOptions{Home: home, dial: neverDial(t)})
		wantDiscoveryError(t, err, ErrNoServer, want)
	}
}

// testRealDeath kills the server under a send, beside a second one where two can run.
func testRealDeath(t *testing.T, s *kimitest.Server) {
	r, idle := newSendRig(t, s), newSendRig(t, s)
	deliveredAs(receipt.DeliveredStart).check(t, idle.send())
	idle.wantHeard(1)
	var second *kimitest.Server
	if s.Version != testenv.LockKimi {
		second = s.Sibling(t)
		_, err := Discover(t.Context(), &r.opts)
		wantDiscoveryError(t, err, ErrSeveralServers, s.URL, s.File, second.URL, second.File)
		notSentAs(receipt.DoorClosed, "several servers").check(t, r.send())
	}

	r.opts = DiscoverOptions{File: s.File}
	r.busy()
	finish := r.sendUntil(t.Context(), whileQueued...)
	s.Kill()
	outcome{class: receipt.AckUnknown, accepted: true, reason: "lost"}.check(t, finish())
	notSentAs(receipt.DoorClosed, "is stale").check(t, r.send())

	if second == nil {
		_, err := Discover(t.Context(), &idle.opts)
		wantDiscoveryError(t, err, ErrNoServer, s.File+" is stale", "kimi web")
		return
	}
	want := receipt.DeliveredStart
	if s.Version == testenv.NewKimi {
		want = receipt.DeliveredHeadless
	}
	idle.Server = second
	deliveredAs(want).check(t, idle.send())
	idle.wantHeard(2)
	if mode := second.Get(t, "/sessions/"+idle.line.ThreadID+"/status").Get("permission").Str; mode != "auto" {
		t.Errorf("the loaded session's permission mode is %q, not its own", mode)
	}
}
