package appserver_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
	st "github.com/steno/steno/stenotest"
	"github.com/steno/steno/usage"
)

func TestApprovalsAreTypedAndAnsweredByPolicy(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		codex := st.NewCodex(t, bin, st.Script(
			st.Reply{st.Run("touch 'is made'")}, st.Reply{st.Run("touch refused")},
			st.Reply{st.Patch("*** Add File: patched\n+Made.")}, st.Reply{st.Say("Done.")},
		))
		asked := make(chan appserver.Request, 3)
		s := spawn(t, codex, setup{options: appserver.Options{
			Handler: func(_ context.Context, req *appserver.Request) (any, error) {
				asked <- appserver.Request{
					Kind: req.Kind, ThreadID: req.ThreadID, TurnID: req.TurnID, Labels: req.Labels, Command: req.Command, Paths: req.Paths,
				}
				if req.Command == "touch refused" {
					return req.Decline()
				}
				return req.Accept()
			},
		}})
		labels := map[string]string{"tenant": "acme"}
		thread := s.thread(&appserver.ThreadOptions{ApprovalPolicy: "untrusted", Labels: labels})
		turn := s.run(thread, "Go.")
		for _, want := range []appserver.Request{
			{Kind: appserver.ApproveCommand, Command: "touch 'is made'"},
			{Kind: appserver.ApproveCommand, Command: "touch refused"},
			{Kind: appserver.ApproveFileChange, Paths: []string{filepath.Join(codex.Workspace, "patched")}},
		} {
			want.ThreadID, want.TurnID, want.Labels = thread.ID(), turn.ID(), labels
			if diff := cmp.Diff(want, <-asked); diff != "" {
				t.Errorf("(-want +asked):\n%s", diff)
			}
		}
		for name, want := range map[string]bool{"is made": true, "refused": false, "patched": true} {
			if _, err := os.Stat(filepath.Join(codex.Workspace, name)); (err == nil) != want {
				t.Errorf("%s: %v", name, err)
			}
		}
		if notes := s.finish().notes(envelope.NoteLabels); len(notes) != 1 || !cmp.Equal(notes[0].Detail().Labels, labels) {
			t.Errorf("the labels' notes are %+v", notes)
		}
	})
}

func TestOnlyAnApprovalCanBeAccepted(t *testing.T) {
	if result, err := (&appserver.Request{Method: "item/tool/call"}).Accept(); err == nil {
		t.Errorf("got %v", result)
	}
}

func TestATurnGivesItsAnswerAndItsBill(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		for _, gateOff := range []bool{false, true} {
			codex := st.NewCodex(t, bin, st.Script(
				st.Reply{st.Say("Looking."), st.Run("true"), st.Bill{Input: 100, Output: 10}},
				st.Reply{st.Say("First."), st.Bill{Input: 200, Output: 20}},
				st.Reply{st.Say("Second."), st.Bill{Input: 400, Output: 40}},
				st.Reply{st.Say("Third."), st.Bill{Input: 800, Output: 80}},
			))
			want := func(turn *appserver.Turn, answer string, input int64) {
				t.Helper()
				bill := usage.Tokens{Input: input, Output: input / 10, Total: input + input/10}
				if turn.Answer() != answer || turn.Bill() != bill {
					t.Errorf("gate off %t: got %q and %+v, want %q and %+v", gateOff, turn.Answer(), turn.Bill(), answer, bill)
				}
			}
			s := spawn(t, codex, setup{gateOff: gateOff})
			thread := s.thread(nil)
			want(s.run(thread, "One."), "First.", 300)
			want(s.run(thread, "Two."), "Second.", 400)
			s.ok(s.Close(s.ctx))

			s = spawn(t, codex, setup{gateOff: gateOff})
			thread, err := s.ResumeThread(s.ctx, thread.ID(), nil)
			s.ok(err)
			want(s.run(thread, "Three."), "Third.", 800)
		}
	})
}

func TestRunTakesTheOptionsOfStart(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		s := spawn(t, st.NewCodex(t, bin, st.Script(st.Reply{st.Say("Yes.")})), setup{})
		_, err := s.thread(nil).Run(s.ctx, "Go.", &appserver.PromptOptions{ClientID: "mine"})
		s.ok(err)
		if _, err := s.StartThread(s.ctx, &appserver.ThreadOptions{Labels: map[string]string{"no key": "x"}}); err == nil {
			t.Error("a thread was started with an unfit label")
		}
		if got := s.finish().kind(envelope.UserMessage); len(got) != 1 || got[0].ClientID != "mine" {
			t.Errorf("the prompts are %+v", got)
		}
	})
}

func TestSpawnsCaptureReplaysToTheTranscriptWithoutSecrets(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		secret := "ghp_" + strings.Repeat("aB3", 12)
		var file bytes.Buffer
		codex := st.NewCodex(t, bin, st.Script(st.Reply{st.Say("It is " + secret + " now.")}))
		s := spawn(t, codex, setup{options: appserver.Options{Capture: &file}, recorder: steno.Options{NoEphemeral: true}})
		s.run(s.thread(nil), "Replace "+secret)
		live := s.finish()
		if strings.Contains(file.String(), secret) {
			t.Error("the capture has the secret")
		}
		replayed := newSession(t, setup{gateOff: true})
		_, err := capture.Replay(s.ctx, capture.Capture{Stream: capture.File{Name: "capture", Reader: &file}}, replayed, steno.Options{Emit: true, NoEphemeral: true})
		s.ok(err)
		facts := func(all []envelope.Envelope) (list []string) {
			for _, e := range all {
				list = append(list, e.Key+" "+e.Text)
			}
			return list
		}
		if diff := cmp.Diff(facts(live), facts(replayed.got)); diff != "" || len(live) < 5 {
			t.Errorf("(-live +replayed):\n%s", diff)
		}
	})
}

func TestACaptureThatFailsIsAnError(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		file, err := os.Create(filepath.Join(t.TempDir(), "capture"))
		if err := errors.Join(err, file.Close()); err != nil {
			t.Fatal(err)
		}
		codex := st.NewCodex(t, bin, st.Script())
		_, err = appserver.Spawn(t.Context(), steno.New(nil, nil), &appserver.Options{Binary: bin, Env: codex.Env, Capture: file})
		if !errors.Is(err, os.ErrClosed) {
			t.Errorf("got %v", err)
		}
	})
}
