package appserver_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
	st "github.com/steno/steno/stenotest"
)

func TestTurnWithACommandAndAPatch(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		model := st.Script(
			st.Reply{st.Think("Look first."), st.Run("sleep 0.2; echo seen"), st.Bill{Input: 1000, Cached: 200, Output: 30, Reasoning: 10}},
			st.Reply{st.Patch("*** Add File: hello.txt\n+Hello."), st.Bill{Input: 1100, Cached: 900, CacheWrite: 50, Output: 40}},
			st.Reply{st.Say("Done.").Deltas(3), st.Bill{Input: 1200, Output: 5}},
		)
		codex := st.NewCodex(t, bin, model)
		s := spawn(t, codex, setup{})
		thread := s.thread(nil)
		if thread.Model() != "gpt-5.5" || thread.Cwd() != codex.Workspace {
			t.Errorf("the thread has the model %q and the folder %q", thread.Model(), thread.Cwd())
		}
		turn := s.run(thread, "Greet.")
		s.is(turn.Steer(s.ctx, "Too late.", nil), appserver.ErrTurnEnded)
		s.ok(turn.Interrupt(s.ctx))

		all := s.finish()
		all.wantStory(t, "user: Greet.", "call: shell", "result: seen", "call: apply_patch", "result: completed", "codex: Done.", "completed")
		all.wantBill(t, model.Billed())
		if end := all.kind(envelope.TurnEnded)[0]; end.ThreadID != thread.ID() || end.TurnID != turn.ID() {
			t.Errorf("the turn is %s of %s, but ended as %s of %s", turn.ID(), thread.ID(), end.TurnID, end.ThreadID)
		}
		if text, err := os.ReadFile(filepath.Join(codex.Workspace, "hello.txt")); string(text) != "Hello.\n" {
			t.Errorf("the patch left %q, %v", text, err)
		}
		_, err := thread.Run(s.ctx, "After Close.")
		s.is(err, appserver.ErrClosed)
	})
}

func TestRefusalsAndFailuresLeaveTheThreadUsable(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		s := spawn(t, st.NewCodex(t, bin, st.Script(st.Reply{st.Fail(400, "No such luck.")}, st.Reply{st.Say("Fine.")})), setup{})
		thread := s.thread(nil)

		_, err := thread.Run(s.ctx, strings.Repeat("x", 1<<20+1))
		if refusal, ok := errors.AsType[*appserver.Error](err); !ok || refusal.Code != -32602 {
			t.Errorf("an oversized prompt gave %v", err)
		}
		_, err = thread.Run(s.ctx, "One.")
		if !errors.Is(err, appserver.ErrTurnFailed) || !strings.Contains(err.Error(), "No such luck.") {
			t.Errorf("a failed turn gave %v", err)
		}
		s.run(thread, "Two.")
		s.finish().wantStory(t, "user: One.", "failed", "user: Two.", "codex: Fine.", "completed")
	})
}

func TestInterrupt(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		s := spawn(t, st.NewCodex(t, bin, st.Script(halfSaid(st.NewHold()), st.Reply{st.Say("Again.")})), setup{})
		thread := s.thread(nil)
		turn := s.start(thread, "One.")
		s.awaitKind(envelope.AssistantText)
		s.ok(turn.Interrupt(s.ctx))
		s.run(thread, "Two.") // ahead of the news that the first turn has ended
		s.is(turn.Wait(s.ctx), appserver.ErrInterrupted)
		s.finish().wantStory(t, "user: One.", "codex: Half (partial)", "interrupted", "user: Two.", "codex: Again.", "completed")
	})
}

func TestInterruptRightAfterTheStart(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		s := spawn(t, st.NewCodex(t, bin, st.Respond(func(st.Request) st.Reply { return st.Reply{st.NewHold()} })), setup{})
		thread := s.thread(nil)
		for range 3 {
			for _, begin := range []func(context.Context, string) (*appserver.Turn, error){plainly(thread), thread.Review} {
				turn, err := begin(s.ctx, "Go.")
				s.ok(err)
				s.ok(turn.Interrupt(s.ctx))
				s.is(turn.Wait(s.ctx), appserver.ErrInterrupted)
			}
		}
		if ends := s.finish().kind(envelope.TurnEnded); len(ends) != 6 {
			t.Errorf("%d turns ended, want 6", len(ends))
		}
	})
}

func TestCancellingRunInterruptsItsTurn(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		s := spawn(t, st.NewCodex(t, bin, st.Script(halfSaid(st.NewHold()), st.Reply{st.Say("Next.")})), setup{
			before: func(_ context.Context, e envelope.Envelope) error {
				if e.Kind == envelope.AssistantText {
					cancel()
				}
				return nil
			},
		})
		thread := s.thread(nil)
		_, err := thread.Run(ctx, "One.")
		s.is(err, context.Canceled)
		s.run(thread, "Two.")
		s.finish().wantStory(t, "user: One.", "codex: Half (partial)", "interrupted", "user: Two.", "codex: Next.", "completed")
	})
}

func TestPromptOptionsReachCodex(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		model := st.Script(st.Reply{st.Run("until [ -e go ]; do sleep 0.05; done")}, st.Reply{st.Say("Heard.")})
		codex := st.NewCodex(t, bin, model)
		s := spawn(t, codex, setup{})
		thread := s.thread(nil)
		opts := &appserver.PromptOptions{
			ClientID: "first", Input: []map[string]any{{"type": "text", "text": "And more."}}, Params: map[string]any{"model": "other-model"},
		}
		turn, err := thread.Start(s.ctx, "One.", opts)
		s.ok(err)
		s.awaitKind(envelope.ToolCall)
		if _, err := thread.Start(s.ctx, "Never under another model.", opts); err == nil || !strings.Contains(err.Error(), "Params") {
			t.Errorf("a prompt with Params met a running turn, and the error is %v", err)
		}
		s.ok(turn.Steer(s.ctx, "Two.", &appserver.PromptOptions{ClientID: "second"}))
		s.ok(os.WriteFile(filepath.Join(codex.Workspace, "go"), nil, 0o600))
		s.ok(turn.Wait(s.ctx))
		var got []string
		for _, e := range s.finish() {
			if e.Kind == envelope.UserMessage {
				got = append(got, e.ClientID+": "+strings.Join(strings.Fields(e.Text), " "))
			}
		}
		if want := []string{"first: One. And more.", "second: Two."}; !slices.Equal(got, want) {
			t.Errorf("the user messages are %q, want %q", got, want)
		}
		if got := model.Requests()[0].Model; got != "other-model" {
			t.Errorf("Codex asked %s", got)
		}
	})
}

func TestSteerAndStartJoinTheRunningTurn(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		codex := st.NewCodex(t, bin, st.Script(
			st.Reply{st.Run("until [ -e go ]; do sleep 0.05; done")},
			st.Reply{st.Say("Heard.")},
		))
		s := spawn(t, codex, setup{})
		thread := s.thread(nil)
		turn := s.start(thread, "One.")
		s.awaitKind(envelope.ToolCall)
		s.ok(turn.Steer(s.ctx, "Two.", nil))
		if joined := s.start(thread, "Three."); joined != turn {
			t.Errorf("Start gave the turn %s during %s", joined.ID(), turn.ID())
		}
		if _, err := thread.Review(s.ctx, ""); err == nil {
			t.Error("a review started during a turn")
		}
		s.ok(os.WriteFile(filepath.Join(codex.Workspace, "go"), nil, 0o600))
		s.ok(turn.Wait(s.ctx))
		s.finish().wantStory(t, "user: One.", "call: shell", "result:", "user: Two.", "user: Three.", "codex: Heard.", "completed")
	})
}

func TestAPromptThatMeetsACompactionFails(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		hold := st.NewHold()
		model := st.Script(st.Reply{st.Say("First.")}, st.Reply{hold, st.Say("Summary.")})
		s := spawn(t, st.NewCodex(t, bin, model), setup{})
		thread := s.thread(nil)
		s.run(thread, "One.")
		// The response comes ahead of the compaction's turn/started.
		s.ok(s.Call(s.ctx, "thread/compact/start", map[string]any{"threadId": thread.ID()}, nil))
		turn, err := thread.Start(s.ctx, "Two.", nil)
		s.eventually("the compaction asks the model", func() bool { return len(model.Requests()) == 2 })
		hold.Release()
		if err == nil {
			s.is(turn.Wait(s.ctx), appserver.ErrTurnFailed)
		}
		if n := len(s.finish().kind(envelope.UserMessage)); n != 1 {
			t.Errorf("%d prompts reached the thread, want 1", n)
		}
	})
}

func TestReviewHasItsExactBill(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		hold := st.NewHold()
		model := st.Script(
			st.Reply{hold, st.Run("true"), st.Bill{Input: 700, Cached: 100, Output: 20, Reasoning: 5}},
			st.Reply{st.Say("Looks right."), st.Bill{Input: 800, Output: 9}},
		)
		s := spawn(t, st.NewCodex(t, bin, model), setup{})
		thread := s.thread(nil)
		turn, err := thread.Review(s.ctx, "Check it.")
		s.ok(err)
		s.await(hold.Reached())
		if _, err := thread.Start(s.ctx, "Never dropped in silence.", nil); err == nil || !strings.Contains(err.Error(), "review") {
			t.Errorf("a prompt during a review gave %v", err)
		}
		hold.Release()
		s.ok(turn.Wait(s.ctx))

		all := s.finish()
		all.wantBill(t, map[string]st.Bill{"gpt-5.5": {Input: 1500, Cached: 100, Output: 29, Reasoning: 5}})
		if ends := all.kind(envelope.TurnEnded); len(ends) != 1 || ends[0].TurnID != turn.ID() {
			t.Errorf("the review is turn %s, but the ends are %+v", turn.ID(), ends)
		}
		if notes := all.notes(envelope.NoteUsageUnreported); len(notes) > 0 {
			t.Errorf("a billed review has the note %q", notes[0].Text)
		}
	})
}

func TestResumeAndForkBillOnlyTheirOwnTurns(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		model := st.Respond(func(r st.Request) st.Reply {
			return st.Reply{st.Say("Re: " + r.Prompt()), st.Bill{Input: int64(100 * (r.Index + 1)), Output: 7}}
		})
		codex := st.NewCodex(t, bin, model)
		first := spawn(t, codex, setup{})
		original := first.thread(nil)
		first.run(original, "One.")
		first.finish()

		s := spawn(t, codex, setup{})
		resumed, err := s.ResumeThread(s.ctx, original.ID(), nil)
		s.ok(err)
		s.run(resumed, "Two.")
		fork, err := s.ForkThread(s.ctx, original.ID(), &appserver.ThreadOptions{Cwd: codex.Home})
		s.ok(err)
		s.run(fork, "Three.")
		if resumed.ID() != original.ID() || resumed.Cwd() != codex.Workspace || fork.ID() == original.ID() || fork.Cwd() != codex.Home {
			t.Errorf("%s was resumed as %s in %s, and forked as %s in %s", original.ID(), resumed.ID(), resumed.Cwd(), fork.ID(), fork.Cwd())
		}

		all := s.finish()
		all.wantStory(t, "user: Two.", "codex: Re: Two.", "completed", "user: Three.", "codex: Re: Three.", "completed")
		all.wantBill(t, map[string]st.Bill{"gpt-5.5": {Input: 500, Output: 14}})
		if history := strings.Join(model.Requests()[2].User, " "); !strings.Contains(history, "One.") || !strings.Contains(history, "Two.") {
			t.Errorf("the fork's history is %q", history)
		}
	})
}
