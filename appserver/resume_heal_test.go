//go:build unix

package appserver_test

import (
	"context"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/testenv"
	st "github.com/steno/steno/stenotest"
	"github.com/steno/steno/store/sqlite"
)

// A shelf is a real store that outlives the daemons that write to it.
type shelf struct {
	*sqlite.Store
	// jamAt, while set, is the text of an envelope at which writing stops for good.
	jamAt atomic.Pointer[string]
}

func newShelf(t testing.TB) *shelf {
	t.Helper()
	s, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "steno.db"), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return &shelf{Store: s}
}

func (s *shelf) Write(ctx context.Context, batch []envelope.Envelope) error {
	text := s.jamAt.Load()
	n := slices.IndexFunc(batch, func(e envelope.Envelope) bool { return text != nil && e.Text == *text })
	if n < 0 {
		return s.Store.Write(ctx, batch)
	}
	if err := s.Store.Write(context.WithoutCancel(ctx), batch[:n]); err != nil {
		return err
	}
	<-ctx.Done()
	return ctx.Err()
}

// daemon is spawn with the shelf as the sink.
func (s *shelf) daemon(t *testing.T, codex *st.Codex) *session {
	t.Helper()
	return spawn(t, codex, setup{sink: s, recorder: steno.Options{NoEphemeral: true}})
}

// crash ends a daemon as a kill does: Codex dies, and the buffer is never written.
func (s *shelf) crash(d *session) {
	d.t.Helper()
	gone, cancel := context.WithCancel(d.ctx)
	cancel()
	if d.rec.Close(gone) == nil {
		d.t.Fatal("nothing was left in the buffer")
	}
	d.ok(syscall.Kill(-d.PID(), syscall.SIGKILL))
	_ = d.Close(d.ctx)
	s.jamAt.Store(nil)
}

// goOn resumes a thread in a new daemon, runs the prompts and returns all that is stored.
func (s *shelf) goOn(t *testing.T, codex *st.Codex, id string, opts *appserver.ThreadOptions, prompts ...string) transcript {
	t.Helper()
	d := s.daemon(t, codex)
	thread, err := d.ResumeThread(d.ctx, id, opts)
	d.ok(err)
	for _, prompt := range prompts {
		d.run(thread, prompt)
	}
	d.finish()
	return stored(t, s, id)
}

var otherModel = &appserver.ThreadOptions{Model: "gpt-5.4"}

func TestResumeRecoversWhatAKilledDaemonHadBuffered(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		for _, jam := range []string{"One.", "Second.", "Two."} {
			model := st.Script(billed("One.", 100), st.Reply{st.Run("echo hi"), st.Bill{Input: 150, Output: 5}}, billed("Two.", 200), billed("Three.", 400))
			codex, s := st.NewCodex(t, bin, model), newShelf(t)
			s.jamAt.Store(&jam)
			d := s.daemon(t, codex)
			thread := d.thread(nil)
			d.run(thread, "First.")
			d.run(thread, "Second.")
			d.awaitRollout(codex, `"last_agent_message":"Two."`)
			s.crash(d)

			all := s.goOn(t, codex, thread.ID(), otherModel, "Third.")
			all.wantStory(t, "user: First.", "codex: One.", "completed",
				"user: Second.", "call: shell", "result: hi", "codex: Two.", "completed", "user: Third.", "codex: Three.", "completed")
			all.wantBill(t, model.Billed())
			if notes := append(all.notes(envelope.NoteGap), all.notes(envelope.NoteUsageUnreported)...); len(notes) > 0 {
				t.Errorf("jammed at %q: %+v", jam, notes)
			}
			if lost := all.where(func(e envelope.Envelope) bool { return e.Text == jam }); len(lost) != 1 || !lost[0].Recovered {
				t.Errorf("%q is not marked as recovered: %+v", jam, lost)
			}
		}
	})
}

func TestResumeLeavesACrashedTurnLost(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		hold := st.NewHold()
		model := st.Script(billed("One.", 100), st.Reply{st.Say("Begun."), hold}, billed("Three.", 400))
		codex, s := st.NewCodex(t, bin, model), newShelf(t)
		s.jamAt.Store(new("Second."))
		d := s.daemon(t, codex)
		thread := d.thread(nil)
		d.run(thread, "First.")
		d.start(thread, "Second.")
		d.awaitRollout(codex, `"text":"Begun."`)
		s.crash(d)

		s.goOn(t, codex, thread.ID(), nil, "Third.")
		all := s.goOn(t, codex, thread.ID(), nil) // now history has a turn after it
		all.wantStory(t, "user: First.", "codex: One.", "completed", "user: Second.", "codex: Begun.", "lost", "user: Third.", "codex: Three.", "completed")
		all.wantBill(t, model.Billed())
	})
}

func TestResumingAnIntactThreadAddsNothing(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		codex, s := st.NewCodex(t, bin, st.Script(
			st.Reply{st.Run("echo hi"), st.Bill{Input: 50, Output: 5}},
			st.Reply{st.Patch("*** Add File: made\n+Made."), st.Bill{Input: 70, Output: 7}},
			billed("Done.", 100), billed("Done.", 200),
		)), newShelf(t)
		d := s.daemon(t, codex)
		thread := d.thread(nil)
		d.run(thread, "Go.")
		d.run(thread, "Go.")
		d.finish()
		before := stored(t, s, thread.ID())
		if diff := cmp.Diff(before, s.goOn(t, codex, thread.ID(), nil)); diff != "" {
			t.Errorf("(-before +after):\n%s", diff)
		}
	})
}

// A slowShelf takes its time to read a thread back.
type slowShelf struct {
	*shelf
	delay time.Duration
}

func (s slowShelf) History(ctx context.Context, id string, from int64) iter.Seq2[envelope.Envelope, error] {
	select {
	case <-time.After(s.delay):
	case <-ctx.Done():
	}
	return s.shelf.History(ctx, id, from)
}

func TestHealingDoesNotCountAgainstTheCallTimeout(t *testing.T) {
	t.Parallel()
	const timeout = 4 * time.Second
	codex := st.NewCodex(t, testenv.Codex(t, testenv.NewCodex), st.Script(billed("One.", 100)))
	d := spawn(t, codex, setup{gateOff: true})
	thread := d.thread(nil)
	d.run(thread, "First.")
	d.finish()

	s := newShelf(t)
	d = spawn(t, codex, setup{
		sink: slowShelf{s, timeout + time.Second}, recorder: steno.Options{BufferCount: 1}, options: appserver.Options{CallTimeout: timeout},
	})
	_, err := d.ResumeThread(d.ctx, thread.ID(), nil)
	d.ok(err)
	d.finish()
	stored(t, s, thread.ID()).wantStory(t, "user: First.", "codex: One.", "completed")
}

// The proxy's client has the response first, and can start a turn before the rollout is read.
func TestHealingLeavesALaterTurnToTheLiveStream(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "rollout.jsonl")
	err := os.WriteFile(path, []byte(`{"timestamp":"2020-01-01T00:00:00Z","type":"session_meta","payload":{"id":"t"}}
{"timestamp":"2020-01-01T00:00:01Z","type":"event_msg","payload":{"type":"task_started","turn_id":"crashed"}}
{"timestamp":"2999-01-01T00:00:00Z","type":"event_msg","payload":{"type":"task_started","turn_id":"later"}}
`), 0o600)
	s := newShelf(t)
	if err == nil {
		// Only the id says which response resumes: not its members, nor a request of Codex's with that id.
		_, err = proxied(t, s, "cat", strings.NewReader(`{"id":1,"method":"thread/resume","params":{"threadId":"t"}}
{"id":"1","result":{"thread":{"id":"other","path":"/none"},"model":"m","turnsBackwardsCursor":null}}
{"id":1,"result":{"thread":{"id":"t","path":"`+path+`"},"model":"m"}}`), &appserver.ProxyOptions{OnWarning: func(err error) { t.Error(err) }})
	}
	if ends := stored(t, s, "t").kind(envelope.TurnEnded); err != nil || len(ends) != 1 || ends[0].TurnID != "crashed" || ends[0].EndReason != envelope.Lost {
		t.Errorf("got %v and the ends %+v", err, ends)
	}
}
