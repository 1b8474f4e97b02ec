package ingest_test

import (
	"context"
	"errors"
	"iter"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/access"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/forward"
	"github.com/steno/steno/ingest"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/sqlite"
)

// play records a turn of 100 tokens in the thread "th" for each prompt, which is also its id.
func play(t *testing.T, s store.Store, prompts ...string) {
	t.Helper()
	rec := steno.New(s, &steno.Options{Emit: true})
	check(t, rec.Append(t.Context(), envelope.Envelope{Kind: envelope.SessionStarted, ThreadID: "th", Cwd: "/shop", Time: time.Now()}))
	for _, prompt := range prompts {
		for _, e := range []envelope.Envelope{
			{Kind: envelope.TurnStarted}, {Kind: envelope.UserMessage, Text: prompt},
			{Kind: envelope.TokenUsage, InputTokens: 100}, {Kind: envelope.TurnEnded, EndReason: envelope.Completed},
		} {
			e.ThreadID = "th"
			e.TurnID = strings.ToLower(prompt)
			e.Key = e.TurnID + "/" + string(e.Kind)
			e.Time = time.Now()
			check(t, rec.Append(t.Context(), e))
		}
	}
	check(t, rec.Close(t.Context()))
}

// A team is a laptop that forwards to a server.
type team struct {
	*testing.T
	server *server
	laptop *sqlite.Store
	client *ingest.Client
}

func newTeam(t *testing.T) *team {
	srv := newServer(t, ingest.Options{})
	return &team{t, srv, newStore(t), srv.client(t, access.Token{Name: "a", Write: true, Labels: map[string]string{"team": "web"}})}
}

func (tm *team) forward(prompts ...string) error {
	play(tm.T, tm.laptop, prompts...)
	return forwardOnce(tm, tm.laptop, tm.client)
}

func (tm *team) wantOnServer(want ...string) {
	tm.Helper()
	var got []string
	for _, e := range contents(tm, tm.server.store)["th"] {
		if e.Kind == envelope.UserMessage {
			got = append(got, e.Text)
		}
	}
	thread := must(tm.server.store.Thread(tm.Context(), "th"))
	if !cmp.Equal(want, got) || thread.Tokens.Input != int64(100*len(want)) || thread.Labels["team"] != "web" || thread.Cwd != "/shop" {
		tm.Errorf("the server has %q and not %q, in %+v", got, want, thread)
	}
	before := tm.server.handler.Load().Stats().Requests
	check(tm, forwardOnce(tm, tm.laptop, tm.client))
	if n := tm.server.handler.Load().Stats().Requests - before; n != 1 {
		tm.Errorf("a start with nothing new took %d requests", n)
	}
}

func TestAThreadThatIsUsedAgainAfterItsRemovalHereGoesOnThere(t *testing.T) {
	for name, later := range map[string][]string{"shorter": {"c"}, "longer": {"c", "d", "e"}} {
		t.Run(name, func(t *testing.T) {
			tm := newTeam(t)
			check(t, tm.forward("a", "b"), tm.laptop.Delete(t.Context(), "th"))
			play(t, tm.laptop, later...)
			if status := must(forward.ReadStatus(t.Context(), tm.laptop)); status[0].Threads != 1 {
				t.Errorf("before it is sent: %+v", status)
			}
			check(t, tm.forward(), tm.forward("z"))
			tm.wantOnServer(append(append([]string{"a", "b"}, later...), "z")...)

			tm.server.wipe(t)
			check(t, tm.forward())
			tm.wantOnServer(append(later, "z")...)
		})
	}
}

func TestARunningFollowerGoesOnAfterARemoval(t *testing.T) {
	tm := newTeam(t)
	f := must(forward.Follow(t.Context(), tm.laptop, tm.client, nil))
	play(t, tm.laptop, "a", "b")
	check(t, f.Wait(t.Context()), tm.laptop.Delete(t.Context(), "th"))
	play(t, tm.laptop, "c")
	check(t, f.Wait(t.Context()), f.Close())
	tm.wantOnServer("a", "b", "c")
}

func TestWhatTheServerRemovedStaysOutAndLaterTurnsGoIn(t *testing.T) {
	tm := newTeam(t)
	check(t, tm.forward("a"))
	time.Sleep(time.Millisecond) // a removal is dated to that
	check(t, tm.server.store.Delete(t.Context(), "th"))
	check(t, tm.forward())
	if got := contents(t, tm.server.store); len(got) > 0 {
		t.Errorf("the server has %v", got)
	}
	check(t, tm.forward("b"), tm.forward("c"))
	tm.wantOnServer("b", "c")
}

func copyOf(t *testing.T, s *sqlite.Store) *sqlite.Store {
	path := filepath.Join(t.TempDir(), "copy.db")
	check(t, s.Backup(t.Context(), path))
	copied := must(sqlite.Open(t.Context(), path, nil))
	t.Cleanup(func() { _ = copied.Close() })
	return copied
}

func TestAStoreFromABackupGoesOnOnceItHasCaughtUp(t *testing.T) {
	tm := newTeam(t)
	check(t, tm.forward("a"))
	backup := copyOf(t, tm.laptop)
	check(t, tm.forward("b"))
	tm.laptop = backup
	f := must(forward.Follow(t.Context(), backup, tm.client, nil))
	if err := f.Wait(t.Context()); !errors.Is(err, forward.ErrServerAhead) {
		t.Errorf("while it lacks a turn: %v", err)
	}
	play(t, backup, "b", "c")
	check(t, f.Wait(t.Context()), f.Close())
	tm.wantOnServer("a", "b", "c")
}

func TestTwoFollowersOfOneStoreNeedNoMerge(t *testing.T) {
	tm := newTeam(t)
	check(t, tm.forward("a"))
	stale := &forward.Transfer{Thread: must(tm.laptop.Thread(t.Context(), "th")), Advance: func(int64) {}}
	stale.Thread.NextSeq--
	stale.History = func(from int64) iter.Seq2[envelope.Envelope, error] {
		return func(yield func(envelope.Envelope, error) bool) {
			for e, err := range tm.laptop.History(t.Context(), "th", from) {
				if e.Seq == stale.Thread.NextSeq || !yield(e, err) {
					return
				}
			}
		}
	}
	if err := tm.client.Deliver(t.Context(), stale); !errors.Is(err, forward.ErrServerAhead) || stale.Held > 0 {
		t.Errorf("got %v and %+v", err, stale)
	}
}

func TestTwoWritersAreNotMerged(t *testing.T) {
	for _, other := range []string{"another turn", "A"} {
		tm := newTeam(t)
		check(t, tm.forward("a"))
		first := tm.laptop
		tm.laptop = newStore(t)
		if err := tm.forward(other); !errors.Is(err, forward.ErrServerAhead) {
			t.Errorf("%s: got %v", other, err)
		}
		tm.laptop = first
		tm.wantOnServer("a")
	}
}

func TestAnotherTokenCannotMergeIntoAThread(t *testing.T) {
	tm := newTeam(t)
	check(t, tm.forward("a"), tm.server.store.Delete(t.Context(), "th"))
	tm.client = tm.server.client(t, access.Token{Name: "b", Write: true})
	if err := tm.forward("b"); !errors.Is(err, forward.ErrRejected) || len(contents(t, tm.server.store)) > 0 {
		t.Errorf("got %v", err)
	}
}

func TestAServerThatCannotMergeSaysSoAtEveryStart(t *testing.T) {
	tm := newTeam(t)
	plain := forward.Over(tm.client, nil)
	play(t, tm.laptop, "a", "b")
	check(t, forwardOnce(t, tm.laptop, plain), tm.laptop.Delete(t.Context(), "th"))
	for _, prompt := range []string{"c", "d", "e"} {
		play(t, tm.laptop, prompt)
		if err := forwardOnce(t, tm.laptop, plain); !errors.Is(err, forward.ErrRenumbered) {
			t.Errorf("after %s: %v", prompt, err)
		}
	}
}

func TestAThreadThatKeepsFailingShowsAndHoldsUpNoOther(t *testing.T) {
	tm := newTeam(t)
	var mended atomic.Bool
	failed := make(chan struct{}, 100)
	flaky := forward.TransportFunc(func(ctx context.Context, threadID string, batch []byte) ([]byte, error) {
		if threadID == "bad" && !mended.Load() {
			failed <- struct{}{}
			return nil, errors.New("status 500")
		}
		return tm.client.Send(ctx, threadID, batch)
	})
	say(t, tm.laptop, "bad", "hello")
	f := must(forward.Follow(t.Context(), tm.laptop, forward.Over(flaky, nil), nil))
	defer f.Close()
	<-failed
	<-failed
	play(t, tm.laptop, "a")
	for _, err := range store.Follow(t.Context(), tm.server.store, "th", 4) {
		check(t, err)
		break
	}
	for range 1000 {
		if status := must(f.Status(t.Context())); status.LastError != "thread bad: status 500" {
			t.Fatalf("the status is %+v", status)
		}
	}
	mended.Store(true)
	check(t, f.Wait(t.Context()))
	if status := must(f.Status(t.Context())); status.LastError != "" || status.Threads > 0 {
		t.Errorf("at the end, the status is %+v", status)
	}
}
