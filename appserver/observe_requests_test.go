package appserver_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
	st "github.com/steno/steno/stenotest"
)

// asking returns a thread that has had a turn, and asks for an approval at the prompt
// "Ask.". Its owner declines once wait has returned.
func (p *post) asking(wait func()) (*session, *appserver.Thread) {
	owner := dial(p.t, p.url, &appserver.DialOptions{Handler: func(context.Context, *appserver.Request) (any, error) {
		wait()
		return fields{"decision": "decline"}, nil
	}}, nil)
	thread := owner.thread(&appserver.ThreadOptions{ApprovalPolicy: "untrusted", Params: fields{"historyMode": "paginated"}})
	p.replies.Store("First.", billed("One.", 100))
	owner.run(thread, "First.")
	p.replies.Store("Ask.", st.Reply{st.Run("touch file"), st.Bill{Input: 200, Output: 5}})
	p.replies.Store(thread.ID(), billed("Made.", 300))
	return owner, thread
}

// wantApproval checks for one request and its end, both in the turn, and for no gap.
func (all transcript) wantApproval(t *testing.T, turn *appserver.Turn) {
	t.Helper()
	asked, closed := all.notes(envelope.NoteApprovalRequested), all.notes(envelope.NoteApprovalResolved)
	if len(asked) != 1 || len(closed) != 1 || asked[0].TurnID != turn.ID() || closed[0].TurnID != turn.ID() {
		t.Errorf("turn %s has the notes %+v", turn.ID(), all.kind(envelope.SystemNote))
	}
	all.wantWhole(t)
}

func TestAnObserverClosesARequestThatEndedInAnOutage(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		p := newPost(t, bin)
		asked, answer := make(chan struct{}), make(chan struct{})
		owner, thread := p.asking(func() { close(asked); <-answer })
		turn := owner.start(thread, "Ask.")
		owner.await(asked)
		link := newRelay(t, p.url)
		o := observe(t, link.url, appserver.ObserveOptions{})
		o.awaitLog(following, 1)
		link.cut()
		link.mend()
		o.awaitLog(following, 2) // and the request is still open
		link.cut()
		close(answer)
		owner.ok(turn.Wait(owner.ctx))
		link.mend()
		o.awaitLog(following, 3)
		o.stop()
		o.read(thread.ID()).wantApproval(t, turn)
	})
}

func TestAnObserverKeepsARequestThatItWasHolding(t *testing.T) {
	// The turn runs once the observer is subscribed, and is heard before the rollout is asked for.
	keeps := func(p *post, opts appserver.ObserveOptions, cut bool) {
		owner, thread := p.asking(func() {})
		turns, link := make(chan *appserver.Turn, 1), new(atomic.Pointer[relay])
		ask := once(calls("thread/turns/list"), func() {
			turn, _ := thread.Run(owner.ctx, "Ask.")
			turns <- turn
		})
		drop := once(calls("fs/readFile"), func() {
			if cut {
				link.Load().cut()
				link.Load().mend()
			}
		})
		link.Store(newRelay(p.t, p.through(meddler{before: func(request gjson.Result) string { return ask(request) + drop(request) }})))
		opts.ThreadID = thread.ID()
		o := observe(p.t, link.Load().url, opts)
		o.awaitLog(following, 1)
		asked := <-turns
		p.replies.Store("Next.", billed("Two.", 400))
		owner.run(thread, "Next.") // which must not take the held request's turn for lost
		o.awaitKind(thread.ID(), envelope.TurnEnded, 3)
		o.stop()
		o.read(thread.ID()).wantApproval(p.t, asked)
	}
	eachCase(t, map[string]func(*post){
		"the hold overflows":   func(p *post) { keeps(p, appserver.HoldingNothing(), false) },
		"the connection drops": func(p *post) { keeps(p, appserver.ObserveOptions{}, true) },
	})
}

func TestAnObserverSaysThatItCameTooLateForARequest(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		p := newPost(t, bin)
		owner, thread := p.asking(func() {})
		ask := func() { _, _ = thread.Run(owner.ctx, "Ask.") }
		o := observe(t, p.through(meddler{before: once(calls("thread/resume"), ask)}), appserver.ObserveOptions{})
		o.awaitLog(following, 1)
		o.stop()
		if gaps := o.read(thread.ID()).notes(envelope.NoteGap); len(gaps) != 1 || !strings.Contains(gaps[0].Text, "approval") {
			t.Errorf("the gaps are %+v", gaps)
		}
	})
}
