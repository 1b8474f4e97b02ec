//go:build unix

package main

import (
	"strings"
	"testing"

	"github.com/steno/steno/internal/testkit/kimitest"
)

func TestAttachRecordsKimiThroughRestartsOfBoth(t *testing.T) {
	t.Parallel()
	s, where, hold := kimitest.Start(t, "2.1.0"), newStorePath(t), kimitest.NewHold(t)
	env, session := []string{"KIMI_CODE_HOME=" + s.Home}, s.Session(t)
	s.Model.On("First?",
		kimitest.Reply{Text: []string{"Alpha."}, Tools: []kimitest.ToolCall{{Name: "Bash", Args: map[string]any{"command": "echo hi"}}}, Usage: kimitest.Usage{Input: 100, Output: 1}},
		kimitest.Reply{Text: []string{"Bra"}, Hold: hold, Rest: []string{"vo."}, Usage: kimitest.Usage{Input: 200, Output: 2}})
	s.Model.On("Second?", kimitest.Reply{Text: []string{"Charlie."}, Usage: kimitest.Usage{Input: 400, Output: 4}})

	r := startAttach(t, env, "--store", where, "kimi://")
	r.readTo(`"session_started"`)
	s.Prompt(t, session, "First?")
	r.readTo(`"token_usage"`)
	r.ctrlC()
	r.wantExit(0, "connected to Kimi")
	succeed(t, "verify", "--store", where) // the turn is running, and not lost

	hold.Release()
	s.AwaitIdle(t, session)
	r = startAttach(t, env, "--store", where, "--thread", session[:16], "kimi://")
	r.readTo(`"turn_ended"`)
	s.Restart(t)
	s.Get(t, "/sessions/"+session+"/prompts") // loads it, so that its stream can begin before the turn
	s.Get(t, "/sessions/"+session+"/transcript?agent_id=main")
	s.Prompt(t, session, "Second?")
	r.readTo(`"turn_ended"`)
	r.ctrlC()
	r.wantExit(0, "connected to Kimi: "+s.URL)

	s.AwaitIdle(t, session)
	s.Post(t, "/sessions/"+session+":undo", map[string]int{"count": 1}) // while steno is not running
	r = startAttach(t, env, "--store", where, "kimi://")
	r.readTo(`"turn_reverted"`)
	r.ctrlC()
	r.wantExit(0, "connected to Kimi")

	succeed(t, "verify", "--store", where)
	stored := succeed(t, "show", "--store", where, "--format", "jsonl", session)
	for text, want := range map[string]int{`"Alpha."`: 1, `"Bravo."`: 1, `"Charlie."`: 1, `"kind":"token_usage"`: 3, `"kind":"tool_result"`: 1, `"kind":"turn_reverted"`: 1} {
		if got := strings.Count(stored, text); got != want {
			t.Errorf("%s is stored %d times, want %d", text, got, want)
		}
	}
}

func TestAttachToKimiSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	env := []string{"KIMI_CODE_HOME=" + t.TempDir()}
	startAttach(t, env, "--no-store", "kimi://").wantExit(exitFailure, "no server found")
	startAttach(t, env, "--no-store", "kimi://host").wantExit(exitUsage, "is neither kimi://")
	startAttach(t, env, "--no-store", "--idle", "1s", "kimi://").wantExit(exitUsage, "idle time does not apply")
}
