package appserver_test

import (
	"slices"
	"testing"
	"time"

	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/testenv"
	st "github.com/steno/steno/stenotest"
)

func (s *session) review(thread *appserver.Thread) {
	s.t.Helper()
	s.ok(s.Call(s.ctx, "review/start", map[string]any{
		"threadId": thread.ID(), "target": map[string]string{"type": "custom", "instructions": "Look."},
	}, nil))
}

func TestAReviewIsOneTurnWheneverItIsJoined(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		hold := st.NewHold()
		server := share(t, bin, st.Script(billed("One.", 100),
			st.Reply{hold, st.Run("echo look")}, st.Reply{st.Say("Fine.")}, billed("Two.", 200)))
		owner := dial(t, server.URL, &appserver.DialOptions{Experimental: true}, nil)
		thread := owner.thread(historyMode("paginated"))
		owner.run(thread, "First.")
		before := observe(t, server.URL, appserver.ObserveOptions{})
		before.awaitLog(following, 1)
		owner.review(thread)
		owner.await(hold.Reached())
		during := observe(t, server.URL, appserver.ObserveOptions{ThreadID: thread.ID()})
		during.awaitLog(following, 1)
		hold.Release()
		before.awaitKind(thread.ID(), envelope.TurnEnded, 2)
		owner.loaded() // the owner has seen the review's end too
		owner.run(thread, "Second.")
		want := before.awaitKind(thread.ID(), envelope.TurnEnded, 3)

		during.awaitKind(thread.ID(), envelope.TurnEnded, 3).wantFacts(t, want)
		after := observe(t, server.URL, appserver.ObserveOptions{ThreadID: thread.ID()})
		after.awaitLog(following, 1)
		after.stop()
		after.read(thread.ID()).wantFacts(t, want)
	})
}

func TestALegacyReviewThatIsJoinedLateSaysWhatItLacks(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		hold := st.NewHold()
		server := share(t, bin, st.Script(billed("One.", 100), st.Reply{st.Run("echo look")}, st.Reply{hold, st.Say("Fine.")}))
		owner, link := dial(t, server.URL, &appserver.DialOptions{Experimental: true}, nil), newRelay(t, server.URL)
		thread := owner.thread(historyMode("legacy"))
		owner.run(thread, "First.")
		before := observe(t, link.url, appserver.ObserveOptions{ThreadID: thread.ID()})
		before.awaitLog(following, 1)
		owner.review(thread)
		owner.await(hold.Reached())
		during := observe(t, server.URL, appserver.ObserveOptions{ThreadID: thread.ID()})
		during.awaitLog(following, 1)
		hold.Release()
		all := during.awaitKind(thread.ID(), envelope.TurnEnded, 2)
		if gaps, unbilled := all.notes(envelope.NoteGap), all.notes(envelope.NoteUsageUnreported); len(gaps) != 1 || len(unbilled) != 1 {
			t.Errorf("joined midway, it has the gaps %+v and the unreported usage %+v", gaps, unbilled)
		}

		before.awaitKind(thread.ID(), envelope.TurnEnded, 2)
		link.cut()
		link.mend()
		before.awaitLog(following, 2)
		before.stop()
		if gaps := before.read(thread.ID()).notes(envelope.NoteGap); len(gaps) != 0 {
			t.Errorf("seen whole, it has the gaps %+v", gaps)
		}
	})
}

func TestALegacyReviewThatBeginsInAnOutageSaysWhatItLacks(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		hold := st.NewHold()
		server := share(t, bin, st.Script(billed("One.", 100), st.Reply{st.Run("echo look")}, st.Reply{hold, st.Say("Fine.")}))
		owner, link := dial(t, server.URL, &appserver.DialOptions{Experimental: true}, nil), newRelay(t, server.URL)
		thread := owner.thread(historyMode("legacy"))
		owner.run(thread, "First.")
		o := observe(t, link.url, appserver.ObserveOptions{ThreadID: thread.ID(), Idle: time.Millisecond})
		o.awaitLog(letGo, 1)
		link.cut()
		owner.review(thread)
		owner.await(hold.Reached())
		link.mend()
		o.awaitLog(following, 2)
		hold.Release()
		if gaps := o.awaitKind(thread.ID(), envelope.TurnEnded, 2).notes(envelope.NoteGap); len(gaps) != 1 {
			t.Errorf("the gaps are %+v", gaps)
		}
	})
}

func TestAnObserverReadsTheFilesBeforeARevert(t *testing.T) {
	t.Parallel()
	server := share(t, testenv.Codex(t, testenv.NewCodex), echoing())
	owner := dial(t, server.URL, &appserver.DialOptions{Experimental: true}, nil)
	thread := owner.thread(historyMode("paginated"))
	for _, prompt := range []string{"A", "B"} {
		owner.run(thread, prompt)
		turn := owner.start(thread, "No.")
		owner.ok(turn.Wait(owner.ctx))
		owner.ok(owner.Call(owner.ctx, "thread/revert", map[string]string{"threadId": thread.ID(), "beforeTurnId": turn.ID()}, nil))
	}
	owner.run(thread, "C")

	o := observe(t, server.URL, appserver.ObserveOptions{})
	o.awaitLog(following, 1)
	o.stop()
	all := o.read(thread.ID())
	all.wantWhole(t)
	var bills []int64
	for _, e := range all.kind(envelope.TokenUsage) {
		bills = append(bills, e.Tokens().Input)
	}
	if reverted := all.kind(envelope.TurnReverted); len(reverted) != 2 || !slices.Equal(bills, []int64{100, 101, 102, 103, 104}) {
		t.Errorf("got the bills %v and %d reverted turns", bills, len(reverted))
	}
}
