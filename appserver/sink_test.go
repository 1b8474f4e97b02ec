package appserver_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
	st "github.com/steno/steno/stenotest"
)

// pauseAtTheAnswer makes a sink wait, from the first answer on, until resume is closed.
func pauseAtTheAnswer(resume <-chan struct{}) func(context.Context, envelope.Envelope) error {
	return func(ctx context.Context, e envelope.Envelope) error {
		if e.Kind != envelope.AssistantText {
			return nil
		}
		select {
		case <-resume:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// awaitRollout waits until Codex has written text to its own record of the session,
// which shows what it does while its output is not being read.
func (s *session) awaitRollout(codex *st.Codex, text string) {
	s.t.Helper()
	s.eventually("the rollout has "+text, func() bool {
		files, _ := filepath.Glob(filepath.Join(codex.Home, "sessions/*/*/*/*.jsonl"))
		return slices.ContainsFunc(files, func(name string) bool {
			content, _ := os.ReadFile(name)
			return strings.Contains(string(content), text)
		})
	})
}

// eventually polls for what another process does.
func (s *session) eventually(what string, holds func() bool) {
	s.t.Helper()
	for tick := time.Tick(10 * time.Millisecond); !holds(); {
		select {
		case <-tick:
		case <-s.ctx.Done():
			s.t.Fatalf("it never came true that %s", what)
		}
	}
}

func TestAPausedSinkLosesNothingAndLetsAnInterruptThrough(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		reply, story := chatter(100) // more than a pipe holds
		codex := st.NewCodex(t, bin, st.Script(append(reply, st.NewHold())))
		resume := make(chan struct{})
		s := spawn(t, codex, setup{recorder: steno.Options{BufferCount: 2, NoEphemeral: true}, before: pauseAtTheAnswer(resume)})
		turn := s.start(s.thread(nil), "Talk.")
		s.awaitRollout(codex, "Message 99.")

		interrupted := make(chan error, 1)
		go func() { interrupted <- turn.Interrupt(s.ctx) }()
		s.awaitRollout(codex, "turn_aborted")
		if n := s.rec.Stats().Canonical; n > 50 {
			t.Errorf("%d envelopes were read past a paused sink", n)
		}

		close(resume)
		s.ok(<-interrupted)
		s.is(turn.Wait(s.ctx), appserver.ErrInterrupted)
		s.finish().wantStory(t, slices.Concat([]string{"user: Talk."}, story, []string{"interrupted"})...)
	})
}

func TestASinkThatHangsOrFailsEndsEverythingWithOneFault(t *testing.T) {
	errFull := errors.New("the disk is full")
	fail := func(_ context.Context, e envelope.Envelope) error {
		if e.Kind == envelope.AssistantText {
			return errFull
		}
		return nil
	}
	for name, c := range map[string]struct {
		setup
		want error
	}{
		"hangs": {setup{before: pauseAtTheAnswer(nil), recorder: steno.Options{BufferCount: 2, StallTimeout: time.Second}}, steno.ErrStalled},
		"fails": {setup{before: fail}, errFull},
	} {
		t.Run(name, func(t *testing.T) {
			eachCodex(t, func(t *testing.T, bin string) {
				reply, _ := chatter(100)
				s := spawn(t, st.NewCodex(t, bin, st.Script(append(reply, st.NewHold()))), c.setup)
				_, err := s.thread(nil).Run(s.ctx, "Talk.")
				s.is(err, c.want)
				s.await(s.Done())
				s.is(s.Err(), s.rec.Err())
				_, err = s.StartThread(s.ctx, nil)
				s.is(err, c.want)
				s.is(s.Close(s.ctx), c.want)

				err = s.rec.Close(s.ctx)
				if undelivered, ok := errors.AsType[*steno.UndeliveredError](err); !ok || undelivered.Count == 0 {
					t.Errorf("closing the recorder gave %v", err)
				}
			})
		})
	}
}

func TestCloseGivesUpOnAPausedSinkAndSaysSo(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		reply, _ := chatter(20)
		codex := st.NewCodex(t, bin, st.Script(reply))
		s := spawn(t, codex, setup{recorder: steno.Options{BufferCount: 2, StallTimeout: -1}, before: pauseAtTheAnswer(nil)})
		s.start(s.thread(nil), "Talk.")
		s.awaitRollout(codex, "task_complete")
		ctx, cancel := context.WithCancel(s.ctx)
		cancel()
		s.is(s.Close(ctx), context.Canceled)
	})
}

func TestWithTheGateOffTurnsRunAndNothingIsRecorded(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		model := st.Script(st.Reply{st.Say("Quiet.")})
		s := spawn(t, st.NewCodex(t, bin, model), setup{gateOff: true, before: pauseAtTheAnswer(nil)})
		s.run(s.thread(nil), "Go.")
		if _, err := s.StartThread(s.ctx, withTool); err == nil || !strings.Contains(err.Error(), "experimentalApi") {
			t.Errorf("an experimental parameter gave %v", err)
		}
		if s.finish(); len(s.got) > 0 || len(model.Requests()) != 1 {
			t.Errorf("%d envelopes from %d requests, want 0 from 1", len(s.got), len(model.Requests()))
		}
	})
}

func TestAnOverlongLineLeavesAGapAndHangsNoTurn(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		model := st.Script(st.Reply{st.Say(strings.Repeat("long ", 20_000)).Deltas(0)}, st.Reply{st.Say("Short.")})
		s := spawn(t, st.NewCodex(t, bin, model), setup{options: appserver.Options{MaxLine: 64 << 10}})
		thread := s.thread(nil)
		if _, err := thread.Run(s.ctx, "One."); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("a turn whose end was skipped gave %v", err)
		}
		s.run(thread, "Two.")
		if len(s.finish().notes(envelope.NoteGap)) == 0 {
			t.Error("the transcript has no gap note")
		}
	})
}
