package appserver_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/stenotest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// eachCodex runs f against each real Codex.
func eachCodex(t *testing.T, f func(t *testing.T, bin string)) {
	t.Parallel()
	testenv.EachCodex(t, func(t *testing.T, _, bin string) { f(t, bin) })
}

// A session is real Codex with a recorder, and is itself the recorder's sink.
type session struct {
	*appserver.Conn
	t   *testing.T
	ctx context.Context // turns a hang into a failure
	rec *steno.Recorder

	before func(context.Context, envelope.Envelope) error

	mu      sync.Mutex
	got     []envelope.Envelope
	changed chan struct{}
}

type setup struct {
	options  appserver.Options
	recorder steno.Options
	gateOff  bool
	sink     steno.Sink // in place of the session
	// before runs in the sink ahead of each envelope, to pause or to fail it.
	before func(context.Context, envelope.Envelope) error
}

// newSession returns a session that has no Conn yet.
func newSession(t *testing.T, with setup) *session {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	s := &session{t: t, ctx: ctx, before: with.before, changed: make(chan struct{})}
	if with.recorder.Emit = !with.gateOff; with.sink == nil {
		with.sink = s
	}
	s.rec = steno.New(with.sink, &with.recorder)
	t.Cleanup(func() {
		cancel()
		if s.Conn != nil {
			_ = s.Close(ctx)
		}
		_ = s.rec.Close(ctx)
	})
	return s
}

func spawn(t *testing.T, codex *stenotest.Codex, with setup) *session {
	t.Helper()
	s := newSession(t, with)
	with.options.Binary, with.options.Dir = codex.Binary, codex.Workspace
	with.options.Env = slices.Concat(codex.Env, with.options.Env)
	var err error
	s.Conn, err = appserver.Spawn(s.ctx, s.rec, &with.options)
	s.ok(err)
	return s
}

// dial is spawn for a shared server.
func dial(t *testing.T, url string, opts *appserver.DialOptions, before func(context.Context, envelope.Envelope) error) *session {
	t.Helper()
	s := newSession(t, setup{before: before})
	var err error
	s.Conn, err = appserver.Dial(s.ctx, s.rec, url, opts)
	s.ok(err)
	return s
}

func (s *session) Write(ctx context.Context, batch []envelope.Envelope) error {
	for _, e := range batch {
		if s.before != nil {
			if err := s.before(ctx, e); err != nil {
				return err
			}
		}
		s.mu.Lock()
		s.got = append(s.got, e)
		close(s.changed)
		s.changed = make(chan struct{})
		s.mu.Unlock()
	}
	return nil
}

func (s *session) ok(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *session) is(err, want error) {
	s.t.Helper()
	if !errors.Is(err, want) {
		s.t.Fatalf("got the error %v, want %v", err, want)
	}
}

func (s *session) thread(opts *appserver.ThreadOptions) *appserver.Thread {
	s.t.Helper()
	thread, err := s.StartThread(s.ctx, opts)
	s.ok(err)
	return thread
}

// plainly is thread.Start in the shape of thread.Review.
func plainly(thread *appserver.Thread) func(context.Context, string) (*appserver.Turn, error) {
	return func(ctx context.Context, prompt string) (*appserver.Turn, error) {
		return thread.Start(ctx, prompt, nil)
	}
}

func (s *session) start(thread *appserver.Thread, prompt string) *appserver.Turn {
	s.t.Helper()
	turn, err := thread.Start(s.ctx, prompt, nil)
	s.ok(err)
	return turn
}

func (s *session) run(thread *appserver.Thread, prompt string) *appserver.Turn {
	s.t.Helper()
	turn, err := thread.Run(s.ctx, prompt)
	s.ok(err)
	return turn
}

func (s *session) await(event <-chan struct{}) {
	s.t.Helper()
	select {
	case <-event:
	case <-s.ctx.Done():
		s.t.Fatal("the event never came")
	}
}

// awaitKind waits until the sink has an envelope of that kind, in either lane.
func (s *session) awaitKind(kind envelope.Kind) {
	s.t.Helper()
	for {
		s.mu.Lock()
		found := slices.ContainsFunc(s.got, func(e envelope.Envelope) bool { return e.Kind == kind })
		changed := s.changed
		s.mu.Unlock()
		if found {
			return
		}
		s.await(changed)
	}
}

// finish shuts down, which must succeed, and returns the transcript.
func (s *session) finish() transcript {
	s.t.Helper()
	s.ok(s.Close(s.ctx))
	return s.transcript()
}

// transcript closes the recorder and returns the canonical envelopes, which must
// be numbered without a hole and hold no drift.
func (s *session) transcript() (all transcript) {
	s.t.Helper()
	s.ok(s.rec.Close(s.ctx))
	next := map[string]int64{}
	for _, e := range s.got {
		if e.Ephemeral {
			continue
		}
		if e.Seq != next[e.ThreadID] {
			s.t.Errorf("%s has seq %d, want %d", e.Kind, e.Seq, next[e.ThreadID])
		}
		next[e.ThreadID]++
		all = append(all, e)
	}
	if d := s.rec.Stats().Drift; len(d.Methods)+len(d.Items)+len(d.Fields) > 0 {
		s.t.Errorf("drift: %+v", d)
	}
	return all
}

type transcript []envelope.Envelope

func stored(t *testing.T, store steno.Historian, id string) (all transcript) {
	t.Helper()
	for e, err := range store.History(t.Context(), id, 0) {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, e)
	}
	return all
}

func (all transcript) where(keep func(envelope.Envelope) bool) transcript {
	return slices.DeleteFunc(slices.Clone(all), func(e envelope.Envelope) bool { return !keep(e) })
}

func (all transcript) kind(kind envelope.Kind) transcript {
	return all.where(func(e envelope.Envelope) bool { return e.Kind == kind })
}

func (all transcript) notes(note envelope.Note) transcript {
	return all.where(func(e envelope.Envelope) bool { return e.Note == note })
}

// wantStory checks what was said and done, and how the turns ended.
func (all transcript) wantStory(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, e := range all {
		var line string
		switch e.Kind {
		case envelope.UserMessage:
			line = "user: " + e.Text
		case envelope.AssistantText:
			line = "codex: " + e.Text
		case envelope.ToolCall:
			line = "call: " + e.ToolName
		case envelope.ToolResult:
			if line = "result: " + e.ToolResult; e.ToolIsError {
				line = "error"
			}
		case envelope.TurnEnded:
			line = string(e.EndReason)
		default:
			continue
		}
		if line = strings.TrimSpace(line); e.Partial {
			line += " (partial)"
		}
		got = append(got, line)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("story (-want +got):\n%s", diff)
	}
}

// wantBill checks the sum of the bills, by model.
func (all transcript) wantBill(t *testing.T, want map[string]stenotest.Bill) {
	t.Helper()
	got := map[string]stenotest.Bill{}
	for _, e := range all.kind(envelope.TokenUsage) {
		b := got[e.Model]
		got[e.Model] = stenotest.Bill{
			Input: b.Input + e.InputTokens, Cached: b.Cached + e.CachedInputTokens,
			CacheWrite: b.CacheWrite + e.CacheWriteInputTokens,
			Output:     b.Output + e.OutputTokens, Reasoning: b.Reasoning + e.ReasoningTokens,
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("bill (-want +got):\n%s", diff)
	}
}

func billed(text string, input int64) stenotest.Reply {
	return stenotest.Reply{stenotest.Say(text), stenotest.Bill{Input: input, Cached: input / 2, Output: input / 10}}
}

// halfSaid is a reply that stops at hold, after "Half".
func halfSaid(hold *stenotest.Hold) stenotest.Reply {
	return stenotest.Reply{stenotest.Say("Halfway.").Deltas(2).After(1, hold)}
}

// chatter is a reply of n messages, and their lines in a story.
func chatter(n int) (reply stenotest.Reply, story []string) {
	for i := range n {
		text := fmt.Sprintf("Message %d.", i)
		reply, story = append(reply, stenotest.Say(text).Deltas(5)), append(story, "codex: "+text)
	}
	return reply, story
}
