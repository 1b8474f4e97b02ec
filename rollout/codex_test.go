package rollout_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/rollout"
	"github.com/steno/steno/stenotest"
)

// reply has the model do what the prompt names, in the thread that asked first.
func reply(root *string, r stenotest.Request) stenotest.Step {
	if *root == "" {
		*root = r.ThreadID
	}
	switch prompt := r.Prompt(); {
	case len(r.Results) > 0:
	case prompt == "look":
		return stenotest.Run("echo looked")
	case prompt == "patch":
		return stenotest.Patch("*** Add File: a.txt\n+A.")
	case prompt == "plan":
		return stenotest.Call("update_plan", map[string]any{"plan": []any{map[string]any{"step": "Look.", "status": "in_progress"}}})
	case r.ThreadID != *root && strings.Contains(string(r.Body), "risk_level"):
		return stenotest.Say(`{"outcome":"allow","risk_level":"low","user_authorization":"high","rationale":"Harmless."}`)
	case r.ThreadID != *root:
	case prompt == "spawn v1":
		return stenotest.Call("multi_agent_v1.spawn_agent", map[string]any{"message": "help", "fork_context": true})
	case prompt == "spawn v2":
		return stenotest.Call("collaboration.spawn_agent", map[string]any{"message": "help", "task_name": "aide"})
	case prompt == "escalate":
		return stenotest.Call("exec_command", map[string]any{"cmd": "echo out", "sandbox_permissions": "require_escalated", "justification": "Why not?"})
	}
	return stenotest.Say("Done.")
}

// A session is real Codex, recorded live.
type session struct {
	*appserver.Conn
	memory
	t       *testing.T
	ctx     context.Context
	version string
	thread  *appserver.Thread
	ended   chan string // the thread of each turn that ends
}

func (s *session) Write(ctx context.Context, batch []envelope.Envelope) error {
	for _, e := range batch {
		if e.Kind == envelope.TurnEnded {
			s.ended <- e.ThreadID
		}
	}
	return s.memory.Write(ctx, batch)
}

func (s *session) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *session) run(th *appserver.Thread, prompt string) string {
	s.t.Helper()
	turn, err := th.Run(s.ctx, prompt)
	s.must(err)
	return turn.ID()
}

func (s *session) takeBack(turn string) {
	if s.version == testenv.OldCodex {
		s.must(s.Call(s.ctx, "thread/rollback", map[string]any{"threadId": s.thread.ID(), "numTurns": 1}, nil))
	} else {
		s.must(s.Call(s.ctx, "thread/revert", map[string]any{"threadId": s.thread.ID(), "beforeTurnId": turn}, nil))
	}
}

func (s *session) spawn(prompt string) {
	s.run(s.thread, prompt)
	for {
		select {
		case thread := <-s.ended:
			if thread != s.thread.ID() {
				return
			}
		case <-s.ctx.Done():
			s.t.Fatal("no sub-agent ended its turn")
		}
	}
}

type scenario struct {
	model string
	play  func(*session)
}

// record plays the scenario on real Codex, and returns how many tokens the model billed.
func (sc scenario) record(t *testing.T, version, bin string) (codex *stenotest.Codex, billed int64, live *memory) {
	var root string
	model := stenotest.Respond(func(r stenotest.Request) stenotest.Reply {
		return stenotest.Reply{reply(&root, r), stenotest.Bill{Input: 1000 + 7*int64(r.Index), Output: 10}}
	})
	codex = stenotest.NewCodex(t, bin, model)
	live = record(t, codex, func(s *session) {
		var err error
		s.version = version
		s.thread, err = s.StartThread(s.ctx, &appserver.ThreadOptions{Model: sc.model})
		s.must(err)
		s.run(s.thread, "one")
		sc.play(s)
	})
	for _, b := range model.Billed() {
		billed += b.Input + b.Output
	}
	return codex, billed, live
}

var scenarios = map[string]scenario{
	"tools": {play: func(s *session) {
		for _, prompt := range []string{"look", "patch", "plan"} {
			s.run(s.thread, prompt)
		}
	}},
	"an archived fork of a fork": {play: func(s *session) {
		th := s.thread
		for range 2 {
			var err error
			th, err = s.ForkThread(s.ctx, th.ID(), nil)
			s.must(err)
			s.run(th, "on")
		}
		s.must(s.Call(s.ctx, "thread/archive", map[string]any{"threadId": th.ID()}, nil))
	}},
	"reverts": {play: func(s *session) {
		s.takeBack(s.run(s.thread, "two"))
		s.run(s.thread, "three")
		s.takeBack(s.run(s.thread, "four"))
		s.run(s.thread, "five")
	}},
	"a review": {play: func(s *session) {
		turn, err := s.thread.Review(s.ctx, "look")
		s.must(err)
		s.must(turn.Wait(s.ctx))
		s.run(s.thread, "after")
	}},
	"a first-generation sub-agent":  {play: func(s *session) { s.spawn("spawn v1") }},
	"a second-generation sub-agent": {model: "gpt-5.6-sol", play: func(s *session) { s.spawn("spawn v2") }},
	"an automatic approval": {play: func(s *session) {
		s.must(s.Call(s.ctx, "thread/settings/update", map[string]any{
			"threadId": s.thread.ID(), "approvalPolicy": "on-request", "approvalsReviewer": "auto_review",
			"sandboxPolicy": map[string]any{"type": "readOnly"},
		}, nil))
		s.run(s.thread, "escalate")
	}},
}

// ownID returns the end of the name of a file that a revert began, or "".
func ownID(path string) string {
	_, own, _ := strings.Cut(filepath.Base(path), "_")
	return own
}

func TestARealHomeIsBilledOnce(t *testing.T) {
	t.Parallel()
	testenv.EachCodex(t, func(t *testing.T, version, bin string) {
		for name, scenario := range scenarios {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				codex, billed, s := scenario.record(t, version, bin)
				var alone memory
				paths := filesOf(t, codex.Home)
				live := tally(s.all)
				alone.importFiles(t, paths...)
				s.importFiles(t, paths...)
				for _, fault := range corpus.Faults(alone.all) {
					t.Error(fault)
				}
				imported, both := tally(alone.all), tally(s.all)
				if imported["tokens"] != billed || both["tokens"] != billed {
					t.Errorf("the model billed %d tokens; the import has %d, and %d with the recording", billed, imported["tokens"], both["tokens"])
				}
				if name == "an automatic approval" {
					if live["tokens"] >= billed {
						t.Error("no approval was reviewed")
					}
					return // the files hold more than the recording
				}
				if name == "a second-generation sub-agent" {
					live[string(envelope.NoteFunctionOutput)]++ // its task has no item live
				}
				if diff := cmp.Diff(live, both); diff != "" {
					t.Errorf("the import added to the recording:\n%s", diff)
				}
				for _, what := range []string{"session_started", "user_message", "assistant_text", "tool_call", "turn_ended", "turn_reverted", "gap"} {
					if imported[what] != live[what] {
						t.Errorf("the import has %d of %s, and the recording %d", imported[what], what, live[what])
					}
				}
				if name == "reverts" && version != testenv.OldCodex {
					slices.SortFunc(paths, func(a, b string) int { return strings.Compare(ownID(a), ownID(b)) })
					if err := os.Remove(paths[1]); err != nil {
						t.Fatal(err)
					}
					if got := tell(t, rollout.ReadFile(paths[2], finished)); !strings.Contains(got, "gap") {
						t.Errorf("without the second of three files: %s", got)
					}
				}
			})
		}
	})
}
