//go:build unix

package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/steno/steno/internal/testkit/kimitest"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/receipt"
)

func TestSendToKimiAsTheManualHasIt(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/kimi.md")
	command := string(regexp.MustCompile(`(?m)^steno send .*kimi://`).Find(manual))
	if command == "" {
		t.Fatalf("the manual has no such command (%v)", err)
	}
	s, hold := kimitest.Start(t, "2.1.0"), kimitest.NewHold(t)
	session := s.Session(t)
	s.Model.On("is green", kimitest.Reply{Text: []string{"Noted."}, Hold: hold})
	shell := func(command string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", `steno() { "$STENO" "$@"; }; `+strings.ReplaceAll(command, "SESSION", session))
		cmd.Env, cmd.Stderr = []string{"STENO=" + testenv.Steno(t), "KIMI_CODE_HOME=" + s.Home}, t.Output()
		return cmd
	}
	if out, err := shell(command).Output(); err != nil || !strings.HasPrefix(string(out), "delivered-app-start steno_") {
		t.Fatalf("got %q and %v", out, err)
	}
	hold.Wait(t)

	cmd := shell(`steno send SESSION "Too soon." --server kimi:// --json --min-interval 3600`)
	out, _ := cmd.Output()
	if r := soleReceipt(t, string(out)); cmd.ProcessState.ExitCode() != exitFailure || r.Class != receipt.Refused || !r.RetrySafe {
		t.Errorf("too soon: got %v and %+v", cmd.ProcessState, r)
	}

	var stdout strings.Builder
	cmd = shell(`echo Join. | steno send SESSION - --json --from ci --steer --wait 120 --server kimi://` + s.File)
	cmd.Stdout = &stdout
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	kimitest.Await(t, "the line to be steered", func() bool {
		return s.Get(t, "/sessions/"+session+"/transcript?agent_id=main").Get(`prompts.#(content.0.text%"*Join.").status`).Str == "completed"
	})
	hold.Release()
	err = cmd.Wait()
	if r := soleReceipt(t, stdout.String()); err != nil || r.Class != receipt.DeliveredSteer {
		t.Errorf("steered: got %v and %+v", err, r)
	}
	s.AwaitIdle(t, session)
	for text, want := range map[string]int{"The build is green.": 1, "Too soon.": 0, "[from ci] Join.": 1} {
		if got := s.Model.Heard(text); got != want {
			t.Errorf("the model heard %q %d times, want %d", text, got, want)
		}
	}
}
