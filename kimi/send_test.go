package kimi

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steno/steno/receipt"
)

func TestSendWrongUsage(t *testing.T) {
	for _, line := range []receipt.Line{
		{Text: "x"},
		{ThreadID: "s", Text: " \n"},
		{ThreadID: "s", Text: "\xff"},
		{ThreadID: "s", Text: "x", Wait: -1},
		{ThreadID: "s", Text: "x", MinInterval: -1},
	} {
		if got, err := Send(t.Context(), line, &SendOptions{Discover: DiscoverOptions{Home: t.TempDir()}}); err == nil || got.Class != receipt.Refused {
			t.Errorf("Send(%+v) = %+v", line, got)
		}
	}
}

func TestSendThatIsCancelledBlamesNoServer(t *testing.T) {
	home := newHome(t)
	writeServerFile(t, home, "server/instances/a.json", serveInstance(t, healthy))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	notSentAs(receipt.Refused, "cancelled").check(t, mustSend(ctx, t, receipt.Line{ThreadID: "s", Text: "x"}, SendOptions{Discover: DiscoverOptions{Home: home}}))
}

func TestSendWaitsOnlyForAServerThatIsStarting(t *testing.T) {
	instance := serveInstance(t, healthy)
	for _, c := range []struct {
		age, took time.Duration
		want      outcome
	}{
		{0, receipt.DefaultWait, notSentAs(receipt.Loading, "starting")},
		{time.Hour, 0, notSentAs(receipt.DoorClosed, "no healthy answer")},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			opts := DiscoverOptions{Home: newHome(t), dial: func(context.Context, string, string) (net.Conn, error) {
				return nil, errors.New("connection refused")
			}}
			writeServerFile(t, opts.Home, "server/lock", instance, fields{"started_at": start.Add(-c.age), "heartbeat_at": nil})
			c.want.check(t, mustSend(t.Context(), t, receipt.Line{ThreadID: "s", Text: "x"}, SendOptions{Discover: opts}))
			if took := time.Since(start); took != c.took {
				t.Errorf("the send took %v, want %v", took, c.took)
			}
		})
	}
}

// The real server cannot be made to fail in these ways on cue.
func TestSendPostsOnceWhateverTheAnswer(t *testing.T) {
	for name, c := range map[string]struct {
		post http.HandlerFunc
		want outcome
	}{
		"hangs up":   {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, outcome{class: receipt.AckUnknown}},
		"cut short":  {answering(`{"code":0,"da`), outcome{class: receipt.AckUnknown}},
		"no id":      {answering(`{"code":0,"data":{}}`), outcome{class: receipt.AckUnknown}},
		"breaks":     {answering(`{"code":50001,"msg":"oops"}`), outcome{class: receipt.AckUnknown, reason: "oops"}},
		"refuses":    {answering(`{"code":40001,"msg":"too long"}`), notSentAs(receipt.Refused, "too long")},
		"overloaded": {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(503) }, notSentAs(receipt.Loading, "503")},
	} {
		t.Run(name, func(t *testing.T) {
			var posts atomic.Int32
			home := newHome(t)
			writeServerFile(t, home, "server/instances/A.json", serveInstance(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodPost {
					posts.Add(1)
					c.post(w, r)
					return
				}
				answering(`{"code":0,"data":{"ok":true,"id":"s","model":"m"}}`)(w, r)
			}))
			c.want.check(t, mustSend(t.Context(), t, receipt.Line{ThreadID: "s", Text: "x"}, SendOptions{Discover: DiscoverOptions{Home: home}}))
			if posts.Load() != 1 {
				t.Errorf("the line was posted %d times", posts.Load())
			}
		})
	}
}

func TestAReceiptNamesATurnAsTheTranscriptDoesOrNotAtAll(t *testing.T) {
	// The origin is "other" for a while if Kimi's stream began in the midst of the turn.
	for origin, want := range map[string]string{"user": "P", "other": "P", "cron": ""} {
		var page turnIndex
		err := json.Unmarshal([]byte(`{"items":[{"turnId":"t3","triggerPromptId":"P","origin":{"kind":"`+origin+`"},
			"steps":[{"frames":[{"promptIds":["line"]}]}]}]}`), &page)
		if got := page.turnOf("line"); err != nil || got != want {
			t.Errorf("a line steered into a %s turn: got %q and %v, want %q", origin, got, err, want)
		}
	}
}
