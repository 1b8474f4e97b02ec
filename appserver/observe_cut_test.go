package appserver_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/testenv"
	st "github.com/steno/steno/stenotest"
)

// busy is a model that thinks, speaks and runs a command twice a turn, and then
// answers. It repeats itself, so that nothing can be told apart by its text.
func busy() *st.Model {
	return st.Respond(func(r st.Request) st.Reply {
		bill := st.Bill{Input: int64(100 + 7*r.Index), Cached: 10, Output: int64(20 + r.Index%3), Reasoning: 5}
		reply := st.Reply{st.Think("Let me see."), st.Say("Working on it.").Deltas(4).Pace(5 * time.Millisecond), bill}
		if len(r.Results) < 2 {
			reply = append(reply, st.Run(fmt.Sprint("echo ", r.Index)))
		}
		return reply
	})
}

// STENO_CUTS sets the number of cuts, and STENO_CUTS_SEED where they fall. An even
// seed also turns raw events off.
func TestAnObserverThatIsCutOffLosesAndRepeatsNothing(t *testing.T) {
	number := func(name, otherwise string) int {
		n, err := strconv.Atoi(cmp.Or(os.Getenv(name), otherwise))
		if err != nil {
			t.Fatal(err)
		}
		return n
	}
	want, seed := number("STENO_CUTS", "5"), number("STENO_CUTS_SEED", "1")
	eachCodex(t, func(t *testing.T, bin string) {
		for _, mode := range []string{"paginated", "legacy"} {
			t.Run(mode, func(t *testing.T) {
				model := busy()
				server := share(t, bin, model)
				wire := newRelay(t, server.URL)
				o := observe(t, wire.url, appserver.ObserveOptions{})

				// The owner's envelopes are the clock: so many with the relay up, so many down.
				var cuts atomic.Int64
				random := rand.New(rand.NewPCG(uint64(seed), 2))
				left, down := 1+random.IntN(20), false
				owner := dial(t, server.URL, nil, func(context.Context, envelope.Envelope) error {
					if left--; left > 0 {
						return nil
					}
					if down = !down && cuts.Load() < int64(want); !down {
						wire.mend()
					} else if wire.cut() {
						cuts.Add(1)
					}
					left = 1 + random.IntN(20)
					return nil
				})
				// Raw events, which reach every subscriber, are the owner's choice.
				opts := historyMode(mode)
				opts.Params["experimentalRawEvents"] = seed%2 == 1
				thread, turns := owner.thread(opts), 0
				for ; cuts.Load() < int64(want); turns++ {
					owner.run(thread, "Go on.")
				}
				truth := owner.finish()
				wire.mend()

				o.await("the whole thread", func() bool {
					// A legacy turn that was joined midway may get a command after its end.
					all := o.read(thread.ID())
					return len(all.kind(envelope.TurnEnded)) >= turns && len(all.kind(envelope.ToolResult)) >= len(truth.kind(envelope.ToolResult))
				})
				o.stop()
				all := o.read(thread.ID())
				// What is provisional must have been superseded, which wantWhole checks.
				all.where(func(e envelope.Envelope) bool { return !e.Provisional() }).wantFacts(t, truth)
				all.wantBill(t, model.Billed())
				all.wantWhole(t)
				recovered := all.where(func(e envelope.Envelope) bool { return e.Recovered && e.ItemID != "" })
				if len(recovered) == 0 {
					t.Error("no cut cost an item")
				}
				t.Logf("%d cuts in %d turns; %d envelopes, %d of them recovered items", cuts.Load(), turns, len(all), len(recovered))
			})
		}
	})
}

func TestAnObserverThatCodexDropsForItsSlowSinkHeals(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		// Codex queues 32,768 messages for a client, and the socket some more.
		const flood = 36000
		joined, resumed := st.NewHold(), make(chan struct{})
		reply, _ := chatter(40) // which fills the recorder's buffer
		reply = append(st.Reply{joined}, append(reply, st.Say(strings.Repeat("x", flood)).Deltas(flood), st.Bill{Input: 100, Output: 10})...)
		model := st.Script(reply)
		codex := st.NewCodex(t, bin, model)
		url := testenv.ShareCodex(t, codex.AppServer, "unix://"+filepath.Join(filepath.Dir(codex.Home), "s")).URL
		o := observe(t, url, appserver.ObserveOptions{}, steno.SinkFunc(func(_ context.Context, batch []envelope.Envelope) error {
			if len(transcript(batch).kind(envelope.AssistantText)) > 0 {
				select {
				case <-resumed:
				case <-t.Context().Done():
				}
			}
			return nil
		}))
		owner, err := appserver.Dial(t.Context(), steno.New(nil, nil), url, &appserver.DialOptions{Experimental: true})
		s := &session{t: t, ctx: t.Context(), Conn: owner}
		s.ok(err)
		defer func() { s.ok(s.Close(s.ctx)) }()
		thread := s.thread(historyMode("paginated"))
		turn := s.start(thread, "Talk.")
		o.awaitLog(following, 1)
		joined.Release()
		s.ok(turn.Wait(s.ctx))
		close(resumed)

		all := o.awaitKind(thread.ID(), envelope.TurnEnded, 1)
		if texts := all.kind(envelope.AssistantText); len(texts) != 41 || len(texts[40].Text) != flood || !texts[40].Recovered {
			t.Errorf("got %d answers, want 41 with the last recovered; the log:\n%s", len(texts), o.logged())
		}
		all.wantBill(t, model.Billed())
		all.wantWhole(t)
	})
}
