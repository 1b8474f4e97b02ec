package appserver_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
	st "github.com/steno/steno/stenotest"
)

var untrusted = &appserver.ThreadOptions{ApprovalPolicy: "untrusted"}

func TestHandlerApprovesAndMayCallCodex(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		codex := st.NewCodex(t, bin, st.Script(st.Reply{st.Run("touch made")}, st.Reply{st.Say("Made.")}))
		var s *session
		s = spawn(t, codex, setup{options: appserver.Options{
			Handler: func(ctx context.Context, req *appserver.Request) (any, error) {
				if req.Method != "item/commandExecution/requestApproval" || !strings.Contains(string(req.Params), "touch made") {
					t.Errorf("asked %s %s", req.Method, req.Params)
				}
				return map[string]string{"decision": "accept"}, s.Call(ctx, "thread/loaded/list", struct{}{}, nil)
			},
		}})
		s.run(s.thread(untrusted), "Make it.")

		all := s.finish()
		all.wantStory(t, "user: Make it.", "call: shell", "result:", "codex: Made.", "completed")
		if len(all.notes(envelope.NoteApprovalRequested)) != 1 || len(all.notes(envelope.NoteApprovalResolved)) != 1 {
			t.Errorf("the notes are %+v", all.kind(envelope.SystemNote))
		}
		_, err := os.Stat(filepath.Join(codex.Workspace, "made"))
		s.ok(err)
	})
}

var withTool = &appserver.ThreadOptions{ApprovalPolicy: "untrusted", Params: map[string]any{
	"dynamicTools": []map[string]any{{
		"type": "function", "name": "ticket", "description": "Reads a ticket.", "inputSchema": map[string]any{"type": "object"},
	}},
}}

func TestWithoutAHandlerRequestsAreDeclined(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		model := st.Script(
			st.Reply{st.Run("touch made")},
			st.Reply{st.Patch("*** Add File: made\n+Made.")},
			st.Reply{st.Call("ticket", struct{}{})},
			st.Reply{st.Say("Refused.")},
		)
		codex := st.NewCodex(t, bin, model)
		s := spawn(t, codex, setup{})
		s.run(s.thread(withTool), "Try.")
		s.finish().wantStory(t, "user: Try.", "call: shell", "error", "call: apply_patch", "error", "call: ticket", "error", "codex: Refused.", "completed")

		// An answer in the wrong form reaches the model as a failure, not as a refusal.
		results := model.Requests()[3].Results
		for i, want := range []string{"rejected by user", "rejected by user", "declined"} {
			if !strings.Contains(results[i], want) {
				t.Errorf("the model was told %q, want %q", results[i], want)
			}
		}
		_, err := os.Stat(filepath.Join(codex.Workspace, "made"))
		s.is(err, os.ErrNotExist)
	})
}

func TestAFailingHandlerHangsNoTurn(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		model := st.Script(st.Reply{st.Call("ticket", "error")}, st.Reply{st.Call("ticket", "no JSON")}, st.Reply{st.Say("Oh.")})
		s := spawn(t, st.NewCodex(t, bin, model), setup{options: appserver.Options{
			Handler: func(_ context.Context, req *appserver.Request) (any, error) {
				if strings.Contains(string(req.Params), "no JSON") {
					return make(chan int), nil
				}
				return nil, errors.New("out of tickets")
			},
		}})
		s.run(s.thread(withTool), "Try.")
		s.finish().wantStory(t, "user: Try.", "call: ticket", "error", "call: ticket", "error", "codex: Oh.", "completed")
	})
}

func TestAnInterruptWithdrawsARequest(t *testing.T) {
	eachCodex(t, func(t *testing.T, bin string) {
		asked, withdrawn := make(chan struct{}), make(chan struct{})
		s := spawn(t, st.NewCodex(t, bin, st.Script(st.Reply{st.Run("touch made")})), setup{options: appserver.Options{
			Handler: func(ctx context.Context, _ *appserver.Request) (any, error) {
				close(asked)
				<-ctx.Done()
				close(withdrawn)
				return nil, ctx.Err()
			},
		}})
		turn := s.start(s.thread(untrusted), "Make it.")
		s.await(asked)
		s.ok(turn.Interrupt(s.ctx))
		s.await(withdrawn)
		s.is(turn.Wait(s.ctx), appserver.ErrInterrupted)
		s.finish()
	})
}
