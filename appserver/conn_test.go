package appserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver/internal/rpc"
	"github.com/steno/steno/envelope"
)

// A wire is a transport whose other end the test plays, to do what real Codex cannot
// be made to do on cue. It holds nothing: each side waits for the other.
type wire struct {
	fromCodex, toCodex chan string
	cut                context.Context
	end                context.CancelFunc
}

func (w *wire) HangUp() { w.end() }
func (w *wire) Abort()  { w.end() }

func (w *wire) Receive() ([]byte, error) {
	select {
	case line := <-w.fromCodex:
		return []byte(line), nil
	case <-w.cut.Done():
		return nil, io.EOF
	}
}

func (w *wire) Send(message []byte) error {
	select {
	case w.toCodex <- string(message):
		return nil
	case <-w.cut.Done():
		return io.ErrClosedPipe
	}
}

func response(request string) string {
	return fmt.Sprintf(`{"id":%s,"result":{}}`, gjson.Get(request, "id").Raw)
}

func wired(t *testing.T, rec *steno.Recorder) (*Conn, *wire) {
	w := &wire{fromCodex: make(chan string), toCodex: make(chan string)}
	w.cut, w.end = context.WithCancel(context.Background())
	c := newConn(rpc.New(t.Context(), w, rpc.Options{Experimental: rec.Emitting()}), rec, nil, nil)
	t.Cleanup(func() {
		c.abort()
		_ = rec.Close(context.Background())
	})
	return c, w
}

func call(ctx context.Context, c *Conn, method string) <-chan error {
	result := make(chan error, 1)
	go func() { result <- c.Call(ctx, method, nil, nil) }()
	synctest.Wait()
	return result
}

func TestCallsEndOnTimeWhileInputIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, w := wired(t, steno.New(nil, nil))
		began := time.Now()
		stuck := call(t.Context(), c, "stuck")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := c.Call(ctx, "abandoned", nil, nil); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != time.Second {
			t.Errorf("the call behind a stuck write gave %v after %v", err, time.Since(began))
		}
		if err := <-stuck; !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != rpc.DefaultCallTimeout {
			t.Errorf("the stuck call gave %v after %v", err, time.Since(began))
		}

		next := call(t.Context(), c, "next")
		w.fromCodex <- response(<-w.toCodex) // too late
		request := <-w.toCodex
		if !strings.Contains(request, `"next"`) {
			t.Errorf("sent %s, want the next call", request)
		}
		w.fromCodex <- response(request)
		if err := <-next; err != nil {
			t.Error(err)
		}
	})
}

func TestTheDeadlineStandsStillWhileTheSinkIsPaused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		resume := time.After(time.Hour)
		first := true
		sink := steno.SinkFunc(func(context.Context, []envelope.Envelope) error {
			if first {
				first = false
				<-resume
			}
			return nil
		})
		c, w := wired(t, steno.New(sink, &steno.Options{Emit: true, BufferCount: 1, StallTimeout: -1}))
		began := time.Now()
		answered, ignored := call(t.Context(), c, "answered"), call(t.Context(), c, "ignored")
		request, _ := <-w.toCodex, <-w.toCodex
		for i := range 10 {
			w.fromCodex <- fmt.Sprintf(`{"method":"thread/started","params":{"thread":{"id":"t%d"}}}`, i)
		}
		w.fromCodex <- response(request)
		if err := <-answered; err != nil || time.Since(began) != time.Hour {
			t.Errorf("the answered call gave %v after %v", err, time.Since(began))
		}
		if err := <-ignored; !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != time.Hour+rpc.DefaultCallTimeout {
			t.Errorf("the ignored call gave %v after %v", err, time.Since(began))
		}
	})
}

func TestBadLinesDoNotEndTheConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, w := wired(t, steno.New(nil, nil))
		result := call(t.Context(), c, "patient")
		request := <-w.toCodex
		for _, line := range []string{
			``, `a banner`, `null`, `[]`, `{}`, `{"id":0`, `{"id":0}`, `{"id":null,"error":{"code":1,"message":"x"}}x`,
			`{"id":{},"method":"x"}`, `{"id":0,"method":"x","result":1}`, `{"id":99,"result":1}`,
			`{"id":null,"error":{"code":-32700,"message":"not about call 0"}}`,
			`{"method":"turn/completed","params":7}`, `{"method":"turn/started","params":{"turn":[]}}`,
			`{"id":0,"result":` + strings.Repeat("[", 100_000),
		} {
			w.fromCodex <- line
		}
		w.fromCodex <- response(request)
		if err := <-result; err != nil {
			t.Error(err)
		}
		if turns := c.turns.running(); len(turns) > 0 {
			t.Errorf("%d turns are running", len(turns))
		}
	})
}

func TestOutputIsDrainedAfterAFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fault := errors.New("the disk is full")
		sink := steno.SinkFunc(func(context.Context, []envelope.Envelope) error { return fault })
		c, w := wired(t, steno.New(sink, &steno.Options{Emit: true}))
		pending := call(t.Context(), c, "pending")
		const line = `{"method":"thread/started","params":{"thread":{"id":"t"}}}`
		w.fromCodex <- line
		if err := <-pending; !errors.Is(err, fault) {
			t.Errorf("the pending call gave %v", err)
		}
		for range 10 {
			w.fromCodex <- line // a deadlock fails the test
		}
	})
}

func TestEachRequestIsDeclinedInItsOwnForm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, w := wired(t, steno.New(nil, nil))
		for method, want := range map[string][2]string{
			"item/permissions/requestApproval":  {"result", `{"permissions":{}}`},
			"item/tool/requestUserInput":        {"result", `{"answers":{}}`},
			"mcpServer/elicitation/request":     {"result", `{"action":"decline"}`},
			"execCommandApproval":               {"result.decision.denied.rejection", declinedText},
			"applyPatchApproval":                {"result.decision.denied.rejection", declinedText},
			"account/chatgptAuthTokens/refresh": {"error.code", "-32601"},
			"some/future/request":               {"error.code", "-32601"},
		} {
			w.fromCodex <- fmt.Sprintf(`{"id":%q,"method":%q,"params":{}}`, method, method)
			if answer := <-w.toCodex; gjson.Get(answer, want[0]).String() != want[1] || gjson.Get(answer, "id").Str != method {
				t.Errorf("%s got %s, want %s to be %s", method, answer, want[0], want[1])
			}
		}
	})
}

func TestInitializeFollowsTheGate(t *testing.T) {
	for _, emit := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			sink := steno.SinkFunc(func(context.Context, []envelope.Envelope) error { return nil })
			c, w := wired(t, steno.New(sink, &steno.Options{Emit: emit}))
			go func() { _, _ = c.initialize(t.Context()) }()
			asked := gjson.Get(<-w.toCodex, "params.capabilities")
			optOut := asked.Get("optOutNotificationMethods").Raw
			if asked.Get("experimentalApi").Bool() != emit ||
				strings.Contains(optOut, "item/agentMessage/delta") == emit ||
				emit && optOut != `["rawResponseItem/completed"]` {
				t.Errorf("with Emit %v the capabilities are %s", emit, asked)
			}
		})
	}
}

func TestDeltasAreNotDecoded(t *testing.T) {
	c := &Conn{}
	delta := []byte(`{"method":"item/agentMessage/delta","params":{"threadId":"t","turnId":"u","itemId":"i","delta":"a\n"}}`)
	if n := testing.AllocsPerRun(100, func() { c.route(delta) }); n > 0 {
		t.Errorf("routing a delta allocates %v times", n)
	}
}

// A paused sink can hold up all news of a turn that Codex began by itself.
func TestAnUnreadEarlierTurnIsNotTakenForTheNewOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, w := wired(t, steno.New(nil, nil))
		ran := make(chan error, 1)
		go func() {
			_, err := (&Thread{conn: c, id: "t"}).Run(t.Context(), "Go.")
			ran <- err
		}()
		play := func(turn, status string) {
			const news = `{"method":"turn/%s","params":{"threadId":"t","turn":{"id":%q,"status":%q}}}`
			w.fromCodex <- fmt.Sprintf(news, "started", turn, "inProgress")
			w.fromCodex <- fmt.Sprintf(news, "completed", turn, status)
		}
		id := gjson.Get(<-w.toCodex, "id").Raw
		play("earlier", "completed")
		w.fromCodex <- fmt.Sprintf(`{"id":%s,"result":{"turn":{"id":"new"}}}`, id)
		play("new", "interrupted")
		if err := <-ran; !errors.Is(err, ErrInterrupted) {
			t.Errorf("Run gave %v, want the new turn's end", err)
		}
	})
}

func TestRunGivesUpOnATurnThatNeverStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, w := wired(t, steno.New(nil, nil))
		go func() {
			w.fromCodex <- fmt.Sprintf(`{"id":%s,"result":{"turn":{"id":"ghost"}}}`, gjson.Get(<-w.toCodex, "id").Raw)
		}()
		began := time.Now()
		_, err := (&Thread{conn: c, id: "t"}).Run(t.Context(), "Go.")
		if !errors.Is(err, ErrTurnFailed) || time.Since(began) != rpc.DefaultCallTimeout || len(c.turns.running()) > 0 {
			t.Errorf("Run gave %v after %v", err, time.Since(began))
		}
	})
}
