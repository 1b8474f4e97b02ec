package appserver_test

import (
	"context"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/appserver"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/receipt"
	st "github.com/steno/steno/stenotest"
)

// eachCase runs the cases against one server of each version.
func eachCase(t *testing.T, cases map[string]func(*post)) {
	eachCodex(t, func(t *testing.T, bin string) {
		p := newPost(t, bin)
		for _, name := range slices.Sorted(maps.Keys(cases)) {
			t.Run(name, func(t *testing.T) { cases[name](p.in(t)) })
		}
	})
}

func (p *post) wantOnce(r receipt.Receipt, turn *appserver.Turn) {
	p.t.Helper()
	p.ok(turn.Wait(p.ctx))
	if n := p.copies(r.ThreadID, r.ClientID); n != 1 || r.TurnID != turn.ID() {
		p.t.Errorf("got %d copies of %+v, want one in turn %s", n, r, turn.ID())
	}
}

func releasing(hold **st.Hold) func() bool {
	return func() bool {
		(*hold).Release()
		return false
	}
}

func TestSendToALoadedThread(t *testing.T) {
	eachCase(t, map[string]func(*post){
		"the first turn, which outlives the sender": func(p *post) {
			for _, mode := range []string{"legacy", "paginated"} {
				thread, hold := p.thread(historyMode(mode)), st.NewHold()
				p.replies.Store("[from ci] Go.", st.Reply{hold, st.Say("Gone.")})
				line := receipt.Line{ThreadID: thread.ID(), Text: "Go.", From: "ci", MinInterval: time.Hour}
				r := p.send(p.through(meddler{}), line, receipt.DeliveredStart, "")
				p.await(hold.Reached())
				// Only a turn that is still running can be interrupted.
				p.ask("turn/interrupt", fields{"threadId": thread.ID(), "turnId": r.TurnID})
				line.Text = "Again."
				p.send(p.url, line, receipt.Refused, "least interval is 1h")
			}
		},
		"an interval that has passed": func(p *post) {
			p.send(p.url, receipt.Line{ThreadID: p.used(nil).ID(), MinInterval: time.Nanosecond}, receipt.DeliveredStart, "")
		},
		"a running turn": func(p *post) {
			thread := p.used(nil)
			turn, hold := p.hold(plainly(thread))
			p.wantOnce(p.send(p.through(meddler{accepted: releasing(&hold)}), lineTo(thread), receipt.DeliveredSteer, ""), turn)
		},
		"a turn that ends first": func(p *post) {
			thread := p.used(nil)
			turn, hold := p.hold(plainly(thread))
			r := p.send(p.through(meddler{before: once(carriesLine, func() {
				hold.Release()
				p.ok(turn.Wait(p.ctx))
			})}), lineTo(thread), receipt.DeliveredStart, "")
			if r.TurnID == turn.ID() {
				p.t.Errorf("got %+v, in the turn that had ended", r)
			}
		},
		"a turn that begins first": func(p *post) {
			thread, hold, began := p.used(nil), st.NewHold(), make(chan *appserver.Turn, 1)
			p.replies.Store("Wait.", st.Reply{hold, st.Run("sleep 0.5")})
			r := p.send(p.through(meddler{accepted: releasing(&hold), before: once(carriesLine, func() {
				began <- p.start(thread, "Wait.")
				p.await(hold.Reached())
			})}), lineTo(thread), receipt.DeliveredSteer, "")
			p.wantOnce(r, <-began)
		},
		"a review": func(p *post) {
			thread := p.used(nil)
			p.hold(thread.Review)
			p.send(p.url, lineTo(thread), receipt.Refused, "a review or a compaction")
		},
		"a review that begins first": func(p *post) {
			thread := p.used(nil)
			p.send(p.through(meddler{before: once(carriesLine, func() { p.hold(thread.Review) })}), lineTo(thread), receipt.Refused, "a review or a compaction")
		},
		"a compaction that begins first": func(p *post) {
			thread, hold := p.used(nil), st.NewHold()
			p.send(p.through(meddler{before: once(carriesLine, func() {
				p.replies.Store(thread.ID(), st.Reply{hold, st.Say("A summary.")})
				p.ask("thread/compact/start", fields{"threadId": thread.ID()})
				p.await(hold.Reached())
			})}), lineTo(thread), receipt.Refused, "a review or a compaction")
			hold.Release()
			for !p.modelSaw("After the compaction.") {
				_, _ = thread.Run(p.ctx, "After the compaction.") // refused until that is over
				p.ok(p.ctx.Err())
			}
			if p.modelSaw(p.t.Name()) {
				p.t.Error("the line arrived after all")
			}
		},
		"a steer that an interrupt overtakes": func(p *post) {
			thread, turn := p.blocked()
			r := p.send(p.through(meddler{accepted: func() bool {
				go func() { _ = turn.Interrupt(p.ctx) }()
				return false
			}}), lineTo(thread), receipt.Refused, "interrupted")
			p.run(thread, "Next.")
			if !r.Accepted || p.copies(r.ThreadID, r.ClientID) != 0 || p.modelSaw(p.t.Name()) {
				p.t.Errorf("got %+v, want a line that is accepted and lost", r)
			}
		},
		"a turn that waits for an approval": func(p *post) {
			thread, turn := p.blocked()
			line := receipt.Line{ThreadID: thread.ID(), Wait: 2 * time.Second}
			if r := p.send(p.through(meddler{}), line, receipt.Timeout, "2s ran out"); !r.Accepted || r.TurnID != turn.ID() {
				p.t.Errorf("got %+v", r)
			}
		},
		"a connection that ends": func(p *post) {
			thread, _ := p.blocked()
			var sent atomic.Int64
			p.send(p.through(meddler{accepted: func() bool { return sent.Add(1) > 0 }}), lineTo(thread), receipt.AckUnknown, "dropped")
			if sent.Load() != 1 {
				p.t.Errorf("the line was sent %d times", sent.Load())
			}
		},
		// Codex cannot be overloaded on cue, so the relay gives its words.
		"a server that is not ready": func(p *post) {
			for _, refusal := range []string{
				`{"code":-32001,"message":"Server overloaded; retry later."}`,
				`{"code":-32600,"message":"Server is draining; retry after reconnecting"}`,
			} {
				line := receipt.Line{ThreadID: p.thread(nil).ID(), Text: refusal, Wait: 200 * time.Millisecond}
				p.send(p.through(meddler{before: func(gjson.Result) string { return refusal }}), line, receipt.Loading, "not ready")
				var tries atomic.Int64
				line.Wait = 0
				p.send(p.through(meddler{before: func(request gjson.Result) string {
					if carriesLine(request) && tries.Add(1) == 1 {
						return refusal
					}
					return ""
				}}), line, receipt.DeliveredStart, "")
			}
		},
		"threads that take no line": func(p *post) {
			p.send(p.url, receipt.Line{ThreadID: "01a2ac4d-0000-7000-8000-000000000000"}, receipt.Refused, "knows no thread")
			p.send(p.url, receipt.Line{ThreadID: "nonsense"}, receipt.Refused, "invalid thread id")
			p.send(p.url, lineTo(p.used(fields{"ephemeral": true})), receipt.Refused, "ephemeral")
			thread := p.used(nil)
			p.ask("thread/archive", fields{"threadId": thread.ID()})
			p.send(p.url, lineTo(thread), receipt.Refused, "archived")
		},
	})
}

func TestSendToAThreadThatIsNotLoaded(t *testing.T) {
	restores := func(p *post, thread *appserver.Thread) {
		want := p.settings(thread)
		p.unload(thread)
		p.send(p.url, lineTo(thread), receipt.DeliveredHeadless, "")
		if got := p.settings(thread); got != want {
			p.t.Errorf("got the settings %s, want %s", got, want)
		}
	}
	resumes := calls("thread/resume")
	eachCase(t, map[string]func(*post){
		"full access":                   func(p *post) { restores(p, p.used(nil)) },
		"tightened after its last turn": func(p *post) { restores(p, p.changed(fields{"type": "readOnly"})) },
		"a workspace": func(p *post) {
			restores(p, p.used(fields{"sandbox": "workspace-write", "approvalPolicy": fields{"granular": fields{
				"rules": true, "sandbox_approval": false, "mcp_elicitations": false,
			}}}))
		},
		"a workspace with options": func(p *post) {
			thread := p.changed(fields{"type": "workspaceWrite", "writableRoots": []string{p.t.TempDir()}, "networkAccess": true, "excludeSlashTmp": true})
			restores(p, thread)
		},
		"a sandbox that cannot be asked for": func(p *post) {
			thread := p.changed(fields{"type": "externalSandbox"})
			p.unload(thread)
			p.send(p.url, lineTo(thread), receipt.HealSkipped, "its sandbox")
			if loaded := p.ask("thread/loaded/list", fields{}).Raw; strings.Contains(loaded, thread.ID()) {
				p.t.Error("the thread was loaded")
			}
		},
		"unloaded after the look": func(p *post) {
			thread := p.used(fields{"sandbox": "read-only"})
			want := p.settings(thread)
			afterLook := func(request gjson.Result) bool { return resumes(request) || carriesLine(request) }
			p.send(p.through(meddler{before: once(afterLook, func() { p.unload(thread) })}), lineTo(thread), receipt.DeliveredHeadless, "")
			if got := p.settings(thread); got != want {
				p.t.Errorf("got the settings %s, want %s", got, want)
			}
		},
		"unloaded in mid-turn, after the look": func(p *post) {
			thread := p.used(fields{"sandbox": "workspace-write"})
			want := p.settings(thread)
			p.hold(plainly(thread))
			p.send(p.through(meddler{before: once(resumes, func() { p.unload(thread) })}), lineTo(thread), receipt.HealSkipped, "the permissions that it had")
			if got := p.settings(thread); got != want {
				p.t.Errorf("got the settings %s", got)
			}
		},
		"loaded by another after the look": func(p *post) {
			thread := p.used(fields{"sandbox": "read-only"})
			p.unload(thread)
			p.send(p.through(meddler{before: once(resumes, func() {
				p.ask("thread/resume", fields{"threadId": thread.ID(), "sandbox": "danger-full-access"})
			})}), lineTo(thread), receipt.HealSkipped, "another client is using it")
		},
		"loaded with other settings": func(p *post) {
			thread := p.used(fields{"sandbox": "workspace-write"})
			p.unload(thread)
			p.send(p.through(meddler{before: func(request gjson.Result) string {
				switch request.Get("params.sandbox").Str {
				case "workspace-write": // a subscriber makes Codex ignore the sender's settings
					p.ask("thread/resume", fields{"threadId": thread.ID(), "sandbox": "danger-full-access"})
				case "read-only":
					p.ask("thread/unsubscribe", fields{"threadId": thread.ID()})
				}
				return ""
			}}), lineTo(thread), receipt.HealSkipped, "left read-only")
			if got := p.settings(thread); !strings.Contains(got, "readOnly") {
				p.t.Errorf("got the settings %s", got)
			}
		},
		"held by another process": func(p *post) {
			thread := p.used(nil)
			other := testenv.ShareCodex(p.t, p.codex.AppServer, testenv.Loopback)
			p.send(other.URL, lineTo(thread), receipt.HeldByApp, "another process")
		},
	})
}

func TestSendWithoutCodex(t *testing.T) {
	starting := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer starting.Close()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	none, line := "unix://"+filepath.Join(t.TempDir(), "none"), receipt.Line{ThreadID: "t", Text: "Hello."}
	for _, c := range []struct {
		ctx     context.Context
		address string
		line    receipt.Line
		class   receipt.Class
		reason  string
		misuse  bool
	}{
		{t.Context(), none, line, receipt.DoorClosed, none, false},
		{t.Context(), "ws" + starting.URL[4:], receipt.Line{ThreadID: "t", Text: "Hello.", Wait: time.Second}, receipt.Loading, "503", false},
		{cancelled, none, line, receipt.Refused, "cancelled", false},
		{t.Context(), none, receipt.Line{ThreadID: "t", Text: strings.Repeat("é", 1<<20+1)}, receipt.Refused, "1048577 characters", false},
		{t.Context(), starting.URL, line, receipt.Refused, "not ws://", true},
		{t.Context(), none, receipt.Line{Text: "Hello."}, receipt.Refused, "id is empty", true},
		{t.Context(), none, receipt.Line{ThreadID: "t", Text: " \n"}, receipt.Refused, "line is empty", true},
		{t.Context(), none, receipt.Line{ThreadID: "t", Text: "\xff"}, receipt.Refused, "UTF-8", true},
		{t.Context(), none, receipt.Line{ThreadID: "t", Text: "Hello.", Wait: -1}, receipt.Refused, "negative", true},
	} {
		r, err := appserver.Send(c.ctx, c.address, c.line, nil)
		if r.Class != c.class || !strings.Contains(r.Reason, c.reason) || !r.RetrySafe || r.Accepted || (err != nil) != c.misuse {
			t.Errorf("got %+v (%v), want %s and %q", r, err, c.class, c.reason)
		}
	}
}
