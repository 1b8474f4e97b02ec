package kimi

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/kimitest"
	"github.com/steno/steno/transcript"
)

// An observeRig is a recorder that outlives its observers, its sink, and their network.
type observeRig struct {
	*testing.T
	rec      *steno.Recorder
	interval time.Duration // between surveys
	pageSize int

	mu    sync.Mutex
	got   []envelope.Envelope
	conns []net.Conn
	down  bool
}

func newObserveRig(t *testing.T) *observeRig {
	r := &observeRig{T: t}
	r.rec = steno.New(r, &steno.Options{Emit: true})
	t.Cleanup(func() { _ = r.rec.Close(context.Background()) })
	return r
}

func (r *observeRig) Write(_ context.Context, batch []envelope.Envelope) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.got = append(r.got, batch...)
	return nil
}

func (r *observeRig) History(_ context.Context, thread string, from int64) iter.Seq2[envelope.Envelope, error] {
	return func(yield func(envelope.Envelope, error) bool) {
		for _, e := range r.all() {
			if e.ThreadID == thread && !e.Ephemeral && e.Seq >= from && !yield(e, nil) {
				return
			}
		}
	}
}

func (r *observeRig) observe(home, session string) (stop func()) {
	ctx, cancel := context.WithCancel(r.Context())
	var wg sync.WaitGroup
	wg.Go(func() {
		opts := &ObserveOptions{Discover: DiscoverOptions{Home: home, dial: r.dial}, ThreadID: session, MinBackoff: 20 * time.Millisecond, MaxBackoff: 200 * time.Millisecond}
		opts.interval, opts.pageSize = r.interval, r.pageSize
		if err := Observe(ctx, r.rec, opts); err != nil {
			r.Error(err)
		}
	})
	stop = func() { cancel(); wg.Wait() }
	r.Cleanup(stop)
	return stop
}

func (r *observeRig) dial(ctx context.Context, network, address string) (net.Conn, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.down {
		return nil, errors.New("the network is down")
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		r.conns = append(r.conns, conn)
	}
	return conn, err
}

func (r *observeRig) setDown(down bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		_ = conn.Close()
	}
	r.down, r.conns = down, nil
}

func (r *observeRig) all() []envelope.Envelope {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.got)
}

func (r *observeRig) await(what string, is func(envelope.Envelope) bool) {
	r.Helper()
	kimitest.Await(r, what, func() bool { return r.Failed() || slices.ContainsFunc(r.all(), is) })
	if r.Failed() {
		r.FailNow()
	}
}

func (r *observeRig) awaitText(text string) {
	r.Helper()
	r.await(text, func(e envelope.Envelope) bool { return e.Text == text })
}

func (r *observeRig) awaitEnd(turn string) {
	r.Helper()
	r.await("the end of "+turn, func(e envelope.Envelope) bool { return e.Kind == envelope.TurnEnded && e.TurnID == turn })
}

// wantStory checks a thread's speech, calls, bills and ends, and which codes keep it from being complete.
func (r *observeRig) wantStory(thread string, want []string, faults ...transcript.Code) {
	r.Helper()
	var got []string
	fold := transcript.Thread{ID: thread}
	for _, e := range r.all() {
		if e.Ephemeral || e.ThreadID != thread {
			continue
		}
		fold.Add(e)
		switch {
		case e.Partial:
			got = append(got, "partial "+e.Text)
		case e.Kind == envelope.UserMessage, e.Kind == envelope.AssistantText, e.Kind == envelope.AssistantThinking:
			got = append(got, e.Text)
		case e.Kind == envelope.ToolCall:
			got = append(got, e.ToolName)
		case e.Kind == envelope.TokenUsage:
			got = append(got, fmt.Sprint(e.InputTokens))
		case e.Kind == envelope.TurnEnded:
			got = append(got, string(e.EndReason))
		case e.Kind == envelope.TurnReverted:
			got = append(got, "reverted")
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		r.Errorf("thread %s (-want +got):\n%s", thread, diff)
	}
	var codes []transcript.Code
	for _, f := range fold.Verdict() {
		if f.Severity != transcript.Warning {
			codes = append(codes, f.Code)
		}
	}
	if !slices.Equal(codes, faults) {
		r.Errorf("thread %s: verdict %+v, want the faults %v", thread, fold.Verdict(), faults)
	}
}

func TestAForkIsBilledOnlyForItsOwnTurns(t *testing.T) {
	t.Parallel()
	s, r := kimitest.Start(t, "2.1.0"), newObserveRig(t)
	delegate := kimitest.ToolCall{Name: "Agent", Args: map[string]any{"description": "Count", "prompt": "Count?", "subagent_type": "explore"}}
	say := func(text string, input int, tools ...kimitest.ToolCall) kimitest.Reply {
		return kimitest.Reply{Text: []string{text}, Tools: tools, Usage: kimitest.Usage{Input: input, Output: 1}}
	}
	s.Model.On("Old?", say("Asking.", 10, delegate), say("Old.", 30))
	s.Model.On("Count?", say("Three.", 20))
	s.Model.On("Unseen?", say("Unseen.", 40))
	s.Model.On("Seen?", say("Seen.", 50))
	parent := s.Session(t)
	s.Prompt(t, parent, "Old?")
	s.AwaitIdle(t, parent)
	fork := s.Post(t, "/sessions/"+parent+":fork", map[string]any{}).Get("id").Str
	unseen := s.Prompt(t, fork, "Unseen?")
	s.AwaitIdle(t, fork)
	r.observe(s.Home, "")
	r.awaitEnd(unseen)
	r.awaitEnd(s.Prompt(t, fork, "Seen?"))
	for _, thread := range []string{parent, parent + "/agent-0", fork + "/agent-0"} {
		r.await(thread, func(e envelope.Envelope) bool { return e.Kind == envelope.TurnEnded && e.ThreadID == thread })
	}
	r.wantStory(parent, []string{"Old?", "Asking.", "Agent", "10", "Old.", "30", "completed"})
	r.wantStory(fork, []string{
		"Old?", "Asking.", "Agent", "Old.", "completed", "Unseen?", "Unseen.", "40", "completed", "Seen?", "Seen.", "50", "completed",
	})
	var input int64
	var noted []string
	for _, e := range r.all() {
		if e.Kind == envelope.TokenUsage {
			input += e.InputTokens
		} else if e.Note == envelope.NoteUsageUnreported {
			noted = append(noted, e.ThreadID)
		}
	}
	if slices.Sort(noted); input != 150 || !slices.Equal(noted, []string{fork, fork + "/agent-0"}) {
		t.Errorf("%d input tokens are billed of 150, with notes in %v", input, noted)
	}
}

func TestObserveRealKimi(t *testing.T) {
	t.Parallel()
	s, r := kimitest.Start(t, "2.1.0", vetoHook), newObserveRig(t)
	say := func(text string, input int, tools ...kimitest.ToolCall) kimitest.Reply {
		return kimitest.Reply{Text: []string{text}, Tools: tools, Usage: kimitest.Usage{Input: input, Cached: 1, Output: 1}}
	}
	held := func(text, rest string, input int) kimitest.Reply {
		reply := say(text, input)
		reply.Hold, reply.Rest = kimitest.NewHold(t), []string{rest}
		return reply
	}
	echo := kimitest.ToolCall{ID: "same", Name: "Bash", Args: map[string]any{"command": "echo hi"}}
	delegate := kimitest.ToolCall{Name: "Agent", Args: map[string]any{"description": "Count", "prompt": "Count?", "subagent_type": "explore"}}
	early, cut, killed := held("Before ", "steno.", 10), held("One 🙂 ", "two.", 40), held("Half ", "said.", 90)
	halved := held("Head, ", "tail.", 12)
	s.Model.On("Early?", early)
	s.Model.On("Split?", say("First.", 11, echo), halved)
	s.Model.On("Retry?", kimitest.Reply{Status: 500}, say("A.", 20, echo), say("Longer B.", 30, echo), cut)
	s.Model.On("Delegate?", say("Asking.", 50, delegate), say("Three.", 70))
	s.Model.On("Count?", say("It is three.", 60))
	s.Model.On("Undo?", say("Undone.", 80))
	s.Model.On("Die?", killed, say("Back.", 100)) // Kimi may join an unanswered prompt to the next
	s.Model.On("Again?", say("Back.", 100))

	// Two sessions are in mid-answer before anyone reads their transcripts. One has had
	// a veto and an undo, so Kimi's history has its running turn in two pieces.
	old, split := s.Session(t), s.Session(t)
	for _, text := range []string{"forbidden", "Unseen?"} {
		s.Prompt(t, split, text)
		s.AwaitIdle(t, split)
	}
	s.Post(t, "/sessions/"+split+":undo", map[string]int{"count": 1})
	turn, splitTurn := s.Prompt(t, old, "Early?"), s.Prompt(t, split, "Split?")
	early.Hold.Wait(t)
	halved.Hold.Wait(t)
	stop := r.observe(s.Home, "")
	r.awaitText("Early?")
	r.awaitText("Split?")
	early.Hold.Release()
	halved.Hold.Release()
	r.awaitEnd(splitTurn)
	r.awaitEnd(turn)
	r.await("the whole answer", func(e envelope.Envelope) bool { return e.Text == "Before steno." && !e.Partial && !e.Ephemeral })

	// A new one loses the connection in mid-answer, and the cursor brings back the rest.
	id := s.Session(t)
	r.await("the new session", func(e envelope.Envelope) bool { return e.ThreadID == id })
	s.Get(t, "/sessions/"+id+"/transcript?agent_id=main") // so that its stream begins before the turn
	turn = s.Prompt(t, id, "Retry?")
	r.awaitText("One 🙂 ")
	r.setDown(true)
	cut.Hold.Release()
	s.AwaitIdle(t, id)
	r.setDown(false)
	r.awaitEnd(turn)
	r.await("the replayed answer", func(e envelope.Envelope) bool { return e.Text == "One 🙂 two." && !e.Recovered && !e.Ephemeral })
	r.awaitEnd(s.Prompt(t, id, "Delegate?"))
	story := []string{
		"Retry?", "A.", "shell", "20", "Longer B.", "shell", "30", "One 🙂 two.", "40", "completed",
		"Delegate?", "Asking.", "Agent", "50", "Three.", "70", "completed",
	}
	r.wantStory(id, story)

	// Another observer reads the history that Kimi has muddled since the retry.
	stop()
	stop = r.observe(s.Home, id)
	r.awaitEnd(s.Prompt(t, id, "Undo?"))
	s.AwaitIdle(t, id)
	s.Post(t, "/sessions/"+id+":undo", map[string]int{"count": 1})
	r.await("the undo", func(e envelope.Envelope) bool { return e.Kind == envelope.TurnReverted })
	turn = s.Prompt(t, id, "Die?")
	r.awaitText("Half ")
	s.Restart(t)
	r.awaitEnd(turn)
	stop()

	r.observe(s.Home, "")
	s.Get(t, "/sessions/"+id+"/prompts") // loads it, so that its stream can begin before the turn
	s.Get(t, "/sessions/"+id+"/transcript?agent_id=main")
	r.awaitEnd(s.Prompt(t, id, "Again?"))
	r.wantStory(id, append(story, "Undo?", "Undone.", "80", "completed", "reverted",
		"Die?", "partial Half ", "lost", "Again?", "Back.", "100", "completed"), transcript.LostTurn)
	r.awaitText("Head, tail.")
	r.wantStory(split, []string{"Split?", "First.", "shell", "11", "partial tail.", "12", "completed", "Head, tail."}, transcript.Gap)
	if s.Get(t, "/sessions/"+old+"/transcript?agent_id=main").Get("seq").Exists() {
		t.Error("observing loaded a session")
	}
	var child []string
	for _, e := range r.all() {
		if e.ThreadID == id+"/agent-0" && !e.Ephemeral {
			child = append(child, string(e.Kind)+e.ParentThreadID)
		}
	}
	if diff := cmp.Diff([]string{"session_started" + id, "turn_started", "user_message", "assistant_text", "token_usage", "turn_ended"}, child); diff != "" {
		t.Errorf("the sub-agent (-want +got):\n%s", diff)
	}
	if err := Observe(t.Context(), r.rec, &ObserveOptions{Discover: DiscoverOptions{Home: s.Home}, ThreadID: "session_none"}); !errors.Is(err, errNoSuchSession) {
		t.Errorf("an unknown session gives %v", err)
	}
	t.Run("pages", func(t *testing.T) { testRealPages(t, s, old, id) })
}

// standIn returns the home of a server of some version, with one session.
func standIn(t *testing.T, version string, stream func(context.Context, *websocket.Conn)) string {
	home := newHome(t)
	writeServerFile(t, home, "server/instances/a.json", serveInstance(t, func(w http.ResponseWriter, req *http.Request) {
		if !strings.HasSuffix(req.URL.Path, "/ws") {
			answering(`{"code":0,"data":{"ok":true,"server_version":"`+version+`","items":[{"id":"S","updated_at":"now"}]}}`)(w, req)
		} else if conn, err := websocket.Accept(w, req, nil); err == nil {
			stream(req.Context(), conn)
			_ = conn.CloseNow()
		}
	}))
	return home
}

func TestObserveNamesTheVersionThatItNeeds(t *testing.T) {
	for _, version := range []string{"0.27.0", "0.43.1", "2.0.2"} {
		err := Observe(t.Context(), newObserveRig(t).rec, &ObserveOptions{Discover: DiscoverOptions{Home: standIn(t, version, nil)}})
		if !errors.Is(err, ErrTooOld) || !strings.Contains(err.Error(), "2.1.0") || !strings.Contains(err.Error(), version) {
			t.Errorf("%s gives %v", version, err)
		}
	}
}

func TestObserveAnswersPingsWhileTheSinkIsStuck(t *testing.T) {
	stuck, release := make(chan struct{}), make(chan struct{})
	rec := steno.New(steno.SinkFunc(func(context.Context, []envelope.Envelope) error {
		select {
		case stuck <- struct{}{}:
			<-release
		case <-release:
		}
		return nil
	}), &steno.Options{Emit: true, BufferCount: 1})
	ctx, cancel := context.WithCancel(t.Context())
	var answer []byte
	home := standIn(t, "2.1.0", func(ctx context.Context, conn *websocket.Conn) {
		defer cancel()
		_, _, _ = conn.Read(ctx) // the subscription
		for i := range 20 {
			_ = conn.Write(ctx, websocket.MessageText, fmt.Appendf(nil, `{"type":"session.meta.updated","session_id":"S","payload":{"title":"%d"}}`, i))
		}
		<-stuck
		_ = conn.Write(ctx, websocket.MessageText, []byte(`{"type":"ping","payload":{"nonce":"n"}}`))
		_, answer, _ = conn.Read(ctx)
	})
	err := Observe(ctx, rec, &ObserveOptions{Discover: DiscoverOptions{Home: home}})
	close(release)
	if err = errors.Join(err, rec.Close(t.Context())); err != nil || string(answer) != `{"type":"pong","payload":{"nonce":"n"}}` {
		t.Errorf("got %s and %v", answer, err)
	}
}
