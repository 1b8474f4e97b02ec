package appserver_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/steno/steno/appserver"
	"github.com/steno/steno/receipt"
	st "github.com/steno/steno/stenotest"
)

// The owner runs turns and interrupts some, while STENO_SENDS lines are sent. The
// pauses only choose the moments: any timing must pass.
func TestSendAtRandomMoments(t *testing.T) {
	sends, err := strconv.Atoi(cmp.Or(os.Getenv("STENO_SENDS"), "10"))
	if err != nil {
		t.Fatal(err)
	}
	pause := func(ctx context.Context, random *rand.Rand, ms int) {
		select {
		case <-time.After(time.Duration(random.IntN(ms)) * time.Millisecond):
		case <-ctx.Done():
		}
	}
	eachCodex(t, func(t *testing.T, bin string) {
		p := newPost(t, bin)
		p.ctx = t.Context() // a long run outlasts a session's limit
		thread := p.used(nil)
		working, stop := context.WithCancel(p.ctx)
		defer stop()
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			for i, random := 0, rand.New(rand.NewPCG(1, 1)); working.Err() == nil; i++ {
				prompt := fmt.Sprintf("Work %d.", i)
				p.replies.Store(prompt, st.Reply{st.Say("Working.").Deltas(4), st.Run("sleep 0.1")})
				if turn, err := thread.Start(p.ctx, prompt, nil); err == nil {
					if random.IntN(3) == 0 {
						pause(working, random, 300)
						_ = turn.Interrupt(working) // it may have ended
					}
					_ = turn.Wait(working)
				}
				pause(working, random, 300)
			}
		}()
		receipts, random := map[string]receipt.Receipt{}, rand.New(rand.NewPCG(2, 2))
		for i := range sends {
			pause(p.ctx, random, 200)
			line := receipt.Line{ThreadID: thread.ID(), Text: fmt.Sprintf("Line %d.", i), Wait: 10 * time.Second}
			r, err := appserver.Send(p.ctx, p.url, line, nil)
			p.ok(err)
			receipts[line.Text] = r
		}
		stop()
		<-stopped
		for !p.modelSaw("Last.") { // this request has all that the model will ever see
			_, _ = thread.Run(p.ctx, "Last.")
		}

		history := p.ask("thread/read", fields{"threadId": thread.ID(), "includeTurns": true})
		classes := map[receipt.Class]int{}
		for text, r := range receipts {
			classes[r.Class]++
			copies := strings.Count(history.Raw, `"`+text+`"`)
			turn := history.Get(`thread.turns.#(id=="` + r.TurnID + `").items.#(type=="userMessage")#.clientId`)
			began := turn.Get("0").Str == r.ClientID
			switch {
			case copies > 1, r.RetrySafe && (copies > 0 || p.modelSaw(text)):
				t.Errorf("%s is in the thread %d times, seen by the model: %t; its receipt is %+v", text, copies, p.modelSaw(text), r)
			case r.Delivered && (!strings.Contains(turn.Raw, r.ClientID) || r.Class == receipt.DeliveredStart && !began):
				t.Errorf("%s has the receipt %+v, and that turn has %s", text, r, turn.Raw)
			}
		}
		if t.Log(classes); classes[receipt.DeliveredStart]+classes[receipt.DeliveredSteer] == 0 {
			t.Error("no line was delivered")
		}
	})
}
