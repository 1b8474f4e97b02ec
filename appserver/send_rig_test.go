package appserver_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"github.com/steno/steno/appserver"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/receipt"
	st "github.com/steno/steno/stenotest"
)

type fields = map[string]any

// A post is a real shared server, and the client that owns its threads.
type post struct {
	*session
	url     string
	codex   *st.Codex
	model   *st.Model
	replies *sync.Map // the next reply to a prompt or a thread, where it is not a plain one
}

func newPost(t *testing.T, bin string) *post {
	p := &post{replies: new(sync.Map)}
	p.model = st.Respond(func(r st.Request) st.Reply {
		for _, key := range []string{r.Prompt(), r.ThreadID} {
			if reply, ok := p.replies.LoadAndDelete(key); ok {
				return reply.(st.Reply)
			}
		}
		return st.Reply{st.Say("Done.")}
	})
	p.codex = st.NewCodex(t, bin, p.model)
	p.url = testenv.ShareCodex(t, p.codex.AppServer, testenv.Loopback).URL
	p.session = dial(t, p.url, &appserver.DialOptions{Experimental: true}, nil)
	return p
}

// in returns the post for a subtest.
func (p *post) in(t *testing.T) *post {
	q := *p
	q.session = dial(t, p.url, &appserver.DialOptions{Experimental: true}, nil)
	return &q
}

func (s *session) ask(method string, params fields) gjson.Result {
	s.t.Helper()
	var result json.RawMessage
	s.ok(s.Call(s.ctx, method, params, &result))
	return gjson.ParseBytes(result)
}

func (s *session) settings(thread *appserver.Thread) string {
	return s.ask("thread/resume", fields{"threadId": thread.ID()}).Get("[approvalPolicy,approvalsReviewer,sandbox,cwd,model]").Raw
}

// used returns a thread that has had a turn.
func (p *post) used(params fields) *appserver.Thread {
	thread := p.thread(&appserver.ThreadOptions{Params: params})
	p.run(thread, "First.")
	return thread
}

// changed returns a thread that was given a sandbox after its last turn.
func (p *post) changed(sandbox fields) *appserver.Thread {
	thread := p.used(fields{"model": "gpt-5.4"})
	p.ask("thread/settings/update", fields{"threadId": thread.ID(), "approvalPolicy": "untrusted", "sandboxPolicy": sandbox})
	for !strings.Contains(p.settings(thread), "untrusted") { // the update is applied after its response
		p.ok(p.ctx.Err())
	}
	return thread
}

func (p *post) unload(thread *appserver.Thread) {
	p.ask("thread/archive", fields{"threadId": thread.ID()})
	p.ask("thread/unarchive", fields{"threadId": thread.ID()})
}

// hold begins a turn or a review that waits for the model.
func (p *post) hold(begin func(context.Context, string) (*appserver.Turn, error)) (*appserver.Turn, *st.Hold) {
	hold := st.NewHold()
	p.replies.Store("Wait.", st.Reply{hold, st.Say("Waited.")})
	turn, err := begin(p.ctx, "Wait.")
	p.ok(err)
	p.await(hold.Reached())
	return turn, hold
}

// blocked returns a thread whose turn waits for an approval, and so takes no steer.
func (p *post) blocked() (*appserver.Thread, *appserver.Turn) {
	asked := make(chan struct{})
	owner := dial(p.t, p.url, &appserver.DialOptions{Handler: func(ctx context.Context, _ *appserver.Request) (any, error) {
		close(asked)
		<-ctx.Done()
		return nil, ctx.Err()
	}}, nil)
	p.replies.Store("Ask.", st.Reply{st.Run("touch file")})
	thread := owner.thread(&appserver.ThreadOptions{ApprovalPolicy: "untrusted"})
	turn := owner.start(thread, "Ask.")
	p.await(asked)
	return thread, turn
}

// copies counts the user messages of a thread that have an id.
func (p *post) copies(thread, clientID string) int {
	return strings.Count(p.ask("thread/read", fields{"threadId": thread, "includeTurns": true}).Raw, `"`+clientID+`"`)
}

func (p *post) modelSaw(text string) bool {
	return slices.ContainsFunc(p.model.Requests(), func(r st.Request) bool { return slices.Contains(r.User, text) })
}

// send sends a line, by default the test's name, and checks the class and the reason.
func (p *post) send(url string, line receipt.Line, class receipt.Class, reason string) receipt.Receipt {
	p.t.Helper()
	if line.Text == "" {
		line.Text = p.t.Name()
	}
	r, err := appserver.Send(p.ctx, url, line, nil)
	if err != nil || r.Class != class || !strings.Contains(r.Reason, reason) {
		p.t.Fatalf("got %+v (%v), want %s and %q", r, err, class, reason)
	}
	if r.RetrySafe && p.modelSaw(line.Message()) {
		p.t.Errorf("the model saw the line of %+v", r)
	}
	return r
}

func lineTo(thread *appserver.Thread) receipt.Line { return receipt.Line{ThreadID: thread.ID()} }

// A meddler runs the test's code at chosen moments of a send.
type meddler struct {
	// before precedes each message to Codex. It may return an error to give in Codex's place.
	before func(request gjson.Result) (refusal string)
	// accepted follows Codex's response to the line, and reports whether to hang up in its place.
	accepted func() (hangUp bool)
}

func carriesLine(request gjson.Result) bool {
	return request.Get("params.clientUserMessageId").Exists()
}

func calls(method string) func(gjson.Result) bool {
	return func(request gjson.Result) bool { return request.Get("method").Str == method }
}

// once returns a before that calls f ahead of the first request that matches.
func once(matches func(gjson.Result) bool, f func()) func(gjson.Result) string {
	f = sync.OnceFunc(f)
	return func(request gjson.Result) string {
		if matches(request) {
			f()
		}
		return ""
	}
}

// through returns the address of a relay to the server. It fails the test if the
// sender answers or interrupts anything.
func (p *post) through(m meddler) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		client, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = client.CloseNow() }()
		codex, _, err := websocket.Dial(p.ctx, p.url, nil)
		if err != nil {
			return
		}
		defer func() { _ = codex.CloseNow() }()
		codex.SetReadLimit(-1)
		var lines sync.Map
		go func() {
			defer func() { _ = client.CloseNow() }()
			for kind, data, err := codex.Read(p.ctx); err == nil; kind, data, err = codex.Read(p.ctx) {
				_, isLine := lines.Load(gjson.GetBytes(data, "id").Raw)
				if isLine && gjson.GetBytes(data, "result").Exists() && m.accepted != nil && m.accepted() {
					return
				}
				_ = client.Write(p.ctx, kind, data)
			}
		}()
		for kind, data, err := client.Read(p.ctx); err == nil; kind, data, err = client.Read(p.ctx) {
			request, to := gjson.ParseBytes(data), codex
			if method := request.Get("method").Str; method == "" || method == "turn/interrupt" {
				p.t.Errorf("the sender wrote %s", data)
			}
			if carriesLine(request) {
				lines.Store(request.Get("id").Raw, true)
			}
			if m.before != nil {
				if refusal := m.before(request); refusal != "" {
					to, data = client, []byte(`{"id":`+request.Get("id").Raw+`,"error":`+refusal+`}`)
				}
			}
			_ = to.Write(p.ctx, kind, data)
		}
	}))
	p.t.Cleanup(server.Close)
	return "ws" + strings.TrimPrefix(server.URL, "http")
}
