package kimi

import (
	"context"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/steno/steno/internal/testkit/kimitest"
	"github.com/steno/steno/receipt"
)

// A sendRig is one session of a real server, and one line for it.
type sendRig struct {
	*kimitest.Server
	t     *testing.T
	line  receipt.Line
	opts  DiscoverOptions
	steer bool
	// onRequest, if set while sendUntil has stopped a send, sees its later requests.
	onRequest func(string)
}

func newSendRig(t *testing.T, s *kimitest.Server) *sendRig {
	line := receipt.Line{ThreadID: s.Session(t), Wait: time.Minute}
	line.Text = "wake up, " + line.ThreadID
	return &sendRig{Server: s, t: t, line: line, opts: DiscoverOptions{Home: s.Home}}
}

// busy begins a turn that runs until the hold is released.
func (r *sendRig) busy() (turn string, hold *kimitest.Hold) {
	cue := "work on " + r.line.ThreadID
	hold = kimitest.NewHold(r.t)
	r.Model.On(cue, kimitest.Reply{Text: []string{"working"}, Hold: hold})
	turn = r.Prompt(r.t, r.line.ThreadID, cue)
	hold.Wait(r.t)
	return turn, hold
}

func (r *sendRig) send() receipt.Receipt {
	return mustSend(r.t.Context(), r.t, r.line, SendOptions{r.opts, r.steer})
}

// sendUntil starts the send, and stops it just before a request: the one with the
// last of the marks, after requests with the others. The result lets it finish.
func (r *sendRig) sendUntil(ctx context.Context, marks ...string) (finish func() receipt.Receipt) {
	r.t.Helper()
	reached, resumed, done := make(chan struct{}), make(chan struct{}), make(chan receipt.Receipt, 1)
	resume := sync.OnceFunc(func() { close(resumed) })
	r.t.Cleanup(resume)
	var mu sync.Mutex
	tap := func(request string) {
		mu.Lock()
		defer mu.Unlock()
		if len(marks) == 0 && r.onRequest != nil {
			r.onRequest(request)
		}
		if len(marks) > 0 && strings.Contains(request, marks[0]) {
			if marks = marks[1:]; len(marks) == 0 {
				close(reached)
				<-resumed
			}
		}
	}
	opts := r.opts
	opts.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return tappedConn{conn, tap}, err
	}
	go func() { done <- mustSend(ctx, r.t, r.line, SendOptions{opts, r.steer}) }()
	select {
	case <-reached:
	case got := <-done:
		r.t.Fatalf("the send ended early: %+v", got)
	}
	return func() receipt.Receipt { resume(); return <-done }
}

type tappedConn struct {
	net.Conn
	tap func(string)
}

func (c tappedConn) Write(p []byte) (int, error) {
	c.tap(string(p))
	return c.Conn.Write(p)
}

func (r *sendRig) abort(prompt string) {
	r.Post(r.t, "/sessions/"+r.line.ThreadID+"/prompts/"+prompt+":abort", nil)
}

// wantHeard checks how many copies of the line the model has, once all is quiet.
func (r *sendRig) wantHeard(want int) {
	r.t.Helper()
	r.AwaitIdle(r.t, r.line.ThreadID)
	if got := r.Model.Heard(r.line.Message()); got != want {
		r.t.Errorf("the model heard the line %d times, want %d", got, want)
	}
}

func mustSend(ctx context.Context, t *testing.T, line receipt.Line, opts SendOptions) receipt.Receipt {
	got, err := Send(ctx, line, &opts)
	if err != nil {
		t.Error(err)
	}
	return got
}

// An outcome is a receipt without its ids. Its reason is a part of the receipt's.
type outcome struct {
	class                          receipt.Class
	delivered, accepted, retrySafe bool
	reason                         string
}

func deliveredAs(c receipt.Class) outcome { return outcome{class: c, delivered: true, accepted: true} }

func notSentAs(c receipt.Class, reason string) outcome {
	return outcome{class: c, retrySafe: true, reason: reason}
}

func (want outcome) check(t *testing.T, r receipt.Receipt) {
	t.Helper()
	got := outcome{r.Class, r.Delivered, r.Accepted, r.RetrySafe, want.reason}
	if got != want || !strings.Contains(r.Reason, want.reason) || r.Delivered != (r.Reason == "") {
		t.Errorf("got %+v\nwant %+v", r, want)
	}
}
