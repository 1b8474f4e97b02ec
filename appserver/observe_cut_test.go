package appserver_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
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

// STENO_CUTS sets the number of cuts, and STENO_CUTS_SEED where they fall.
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
				thread, turns := owner.thread(historyMode(mode)), 0
				for ; cuts.Load() < int64(want); turns++ {
					owner.run(thread, "Go on.")
				}
				truth := owner.finish()
				wire.mend()

				o.await("the whole thread", func() bool {
					all := o.read(thread.ID())
					return len(all.kind(envelope.TurnEnded)) >= turns
				})
				o.stop()
				all := o.read(thread.ID())
				all.wantFacts(t, truth)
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
