package rollout_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/corpus"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/rollout"
	"github.com/steno/steno/stenotest"
)

// record has play use real Codex, and returns what was recorded.
func record(t *testing.T, codex *stenotest.Codex, play func(*session)) *memory {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	s := &session{t: t, ctx: ctx, ended: make(chan string, 64)}
	rec := steno.New(s, &steno.Options{Emit: true, NoEphemeral: true})
	var err error
	s.Conn, err = appserver.Spawn(ctx, rec, &appserver.Options{Binary: codex.Binary, Dir: codex.Workspace, Env: codex.Env})
	s.must(err)
	defer func() { _ = s.Close(ctx) }() // in case the test fails
	play(s)
	s.must(errors.Join(s.Close(ctx), rec.Close(ctx)))
	return &s.memory
}

func (s *session) start(params map[string]any) {
	s.t.Helper()
	var err error
	s.thread, err = s.StartThread(s.ctx, &appserver.ThreadOptions{Params: params})
	s.must(err)
}

func (s *session) runWith(params map[string]any) {
	s.t.Helper()
	turn, err := s.thread.Start(s.ctx, "go", &appserver.PromptOptions{Params: params})
	s.must(err)
	s.must(turn.Wait(s.ctx))
}

// importHome adds all rollouts of a home to m, and returns what was new.
func (m *memory) importHome(t *testing.T, codex *stenotest.Codex) (added []envelope.Envelope) {
	t.Helper()
	for path, err := range rollout.Find(filepath.Join(codex.Home, "sessions")) {
		if err != nil {
			t.Fatal(err)
		}
		added = append(added, m.add(t, rollout.ReadFile(path, finished))...)
	}
	return added
}

func tiers(envs []envelope.Envelope) (all []string) {
	for _, e := range envs {
		if e.Kind == envelope.TokenUsage {
			all = append(all, e.Detail().ServiceTier)
		}
	}
	return all
}

func TestEachBillHasTheTierThatTheProviderWasAskedFor(t *testing.T) {
	t.Parallel()
	testenv.EachCodex(t, func(t *testing.T, version, bin string) {
		asked := make(chan string, 16)
		model := stenotest.Respond(func(r stenotest.Request) stenotest.Reply {
			asked <- gjson.GetBytes(r.Body, "service_tier").Str
			return stenotest.Reply{stenotest.Say("Done."), stenotest.Bill{Input: 1000, Output: 10}}
		})
		codex := stenotest.NewCodex(t, bin, model, `service_tier = "fast"`)
		want := []string{"priority", "", "priority", "priority"}
		filed := slices.Clone(want)
		live := record(t, codex, func(s *session) {
			s.start(nil)
			s.runWith(nil)
			s.runWith(map[string]any{"serviceTier": nil})
			s.runWith(map[string]any{"serviceTier": "fast"})
			var err error
			s.thread, err = s.ForkThread(s.ctx, s.thread.ID(), nil)
			s.must(err)
			s.runWith(nil)
			if version == testenv.OldCodex {
				filed = []string{"", "", "priority", ""} // its files have only the tiers that were changed to
				return
			}
			s.runWith(map[string]any{"serviceTier": "flex"})
			s.runWith(map[string]any{"serviceTierForTurn": "default"})
			s.runWith(nil)
			want = append(want, "flex", "", "flex")
			filed = append(filed, "flex", "flex", "flex") // its file lacks a tier for one turn
		})
		var got []string
		for len(asked) > 0 {
			got = append(got, <-asked)
		}
		imported := new(memory).importHome(t, codex)
		if diff := cmp.Diff([][]string{want, want, filed}, [][]string{got, tiers(live.all), tiers(imported)}); diff != "" {
			t.Errorf("asked for, recorded and imported (-want +got):\n%s", diff)
		}
	})
}

// facts lists what a transcript says about its threads and its errors, in no order.
func facts(envs []envelope.Envelope) (all []string) {
	for _, e := range envs {
		switch d := e.Detail(); {
		case e.Kind == envelope.SessionStarted:
			all = append(all, fmt.Sprint("session ", d.Provider, " ", d.ReasoningEffort, " ", filepath.Base(e.Cwd)))
		case e.Kind == envelope.SessionTitle:
			all = append(all, "title "+e.Text)
		case e.Kind == envelope.TokenUsage:
			all = append(all, "bill "+d.ReasoningEffort)
		case e.Kind == envelope.TurnEnded && d.ErrorCode != "":
			all = append(all, "error "+d.ErrorCode)
		case e.Note == envelope.NoteRepository:
			all = append(all, fmt.Sprint("git ", d.Repository, " ", d.Branch, " ", len(d.Commit)))
		case e.Note == envelope.NoteAgentRole:
			all = append(all, "role "+d.AgentRole)
		}
	}
	slices.Sort(all)
	return all
}

func commit(t *testing.T, codex *stenotest.Codex) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", `git init -q -b trunk; git remote add origin https://example.com/a.git
git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m first`)
	cmd.Dir = codex.Workspace
	cmd.Env = codex.Env
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestARecordingAndAnImportDescribeAThreadAlike(t *testing.T) {
	t.Parallel()
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		model := stenotest.Respond(func(r stenotest.Request) stenotest.Reply {
			var step stenotest.Step = stenotest.Say("Done.")
			switch {
			case r.Prompt() == "fail":
				step = stenotest.Fail(500, "no")
			case r.Index == 0:
				step = stenotest.Call("multi_agent_v1.spawn_agent", map[string]any{"message": "help", "agent_type": "explorer"})
			}
			return stenotest.Reply{step, stenotest.Bill{Input: 1000, Output: 10}}
		})
		codex := stenotest.NewCodex(t, bin, model, `model_reasoning_effort = "high"`)
		commit(t, codex)
		var id string
		live := record(t, codex, func(s *session) {
			s.start(nil)
			id = s.thread.ID()
			s.spawn("spawn")
			s.runWith(map[string]any{"effort": "low"})
			_, _ = s.thread.Run(s.ctx, "fail") // the transcript shows how it ended
			for _, name := range []string{"First", "Last"} {
				s.must(s.Call(s.ctx, "thread/name/set", map[string]any{"threadId": id, "name": name}, nil))
			}
		})
		const git, began = "git https://example.com/a.git trunk 40", "session stenotest high workspace"
		want := []string{
			"bill high", "bill high", "bill high", "bill low", "error internalServerError",
			git, git, "role explorer", began, began, "title Last",
		}
		if diff := cmp.Diff(want, facts(new(memory).importHome(t, codex))); diff != "" {
			t.Errorf("imported (-want +got):\n%s", diff)
		}

		resumed := record(t, codex, func(s *session) { s.must(s.Call(s.ctx, "thread/resume", map[string]any{"threadId": id}, nil)) })
		if got := facts(resumed.all); !slices.Contains(got, git) || !slices.Contains(got, "title Last") {
			t.Errorf("resumed: %q", got)
		}

		for _, e := range live.importHome(t, codex) {
			if e.Note != envelope.NoteRepository && e.Note != envelope.NoteAgentRole {
				t.Errorf("the import added %s %s to the recording", e.Kind, e.Note)
			}
		}
		isTitle := func(fact string) bool { return strings.HasPrefix(fact, "title") }
		if diff := cmp.Diff(slices.DeleteFunc(want, isTitle), slices.DeleteFunc(facts(live.all), isTitle)); diff != "" {
			t.Errorf("recorded and then imported (-want +got):\n%s", diff)
		}
	})
}

func TestAHooksVetoIsRecordedWithThePrompt(t *testing.T) {
	t.Parallel()
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		script := filepath.Join(t.TempDir(), "hook.sh")
		err := os.WriteFile(script, []byte(`case "$(cat)" in
*"block me"*) echo "Not allowed." >&2; exit 2;;
*"fail me"*) exit 1;;
*"stop me"*) echo '{"continue":false,"stopReason":"Halt."}';;
esac`), 0o600)
		if err != nil {
			t.Fatal(err)
		}
		model := stenotest.Respond(func(stenotest.Request) stenotest.Reply {
			return stenotest.Reply{stenotest.Say("Done."), stenotest.Bill{Input: 1000, Output: 10}}
		})
		codex := stenotest.NewCodex(t, bin, model, fmt.Sprintf(`hooks.UserPromptSubmit = [{hooks = [{type = "command", command = "sh %s"}]}]`, script))
		live := record(t, codex, func(s *session) {
			s.start(map[string]any{"config": map[string]any{"bypass_hook_trust": true}})
			for _, prompt := range []string{"pass me", "block me", "fail me", "stop me"} {
				s.run(s.thread, prompt)
			}
		})
		var got []string
		for _, e := range live.all {
			if e.Kind == envelope.UserMessage || e.Kind == envelope.SystemNote && e.Note != envelope.NoteWarning {
				got = append(got, string(e.Note)+"|"+e.Text)
			}
		}
		const withheld = "prompt_withheld|This prompt was sent, and kept from the model:\n"
		want := []string{
			"|pass me",
			"hook_blocked|A userPromptSubmit hook objected: Not allowed.", withheld + "block me",
			"hook_failed|A userPromptSubmit hook failed: hook exited with code 1", "|fail me",
			"hook_stopped|A userPromptSubmit hook stopped the turn: Halt.", withheld + "stop me",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}

func TestTheCorpusHasTheSameSettingsAndErrorsLiveAndImported(t *testing.T) {
	gist := func(e envelope.Envelope) string {
		d := e.Detail()
		status := "none"
		if d.HTTPStatus != nil {
			status = fmt.Sprint(*d.HTTPStatus)
		}
		return strings.Join([]string{d.Provider, d.ServiceTier, d.ErrorCode, status}, " ")
	}
	eachRollout(t, func(t *testing.T, r corpus.Recording, history iter.Seq2[envelope.Envelope, error]) {
		var live memory
		live.replay(t, r)
		recorded := map[string]envelope.Envelope{}
		for _, e := range live.all {
			recorded[e.ThreadID+e.Key] = e
		}
		for _, e := range new(memory).add(t, history) {
			want, ok := recorded[e.ThreadID+e.Key]
			if ok && gist(e) != gist(want) || ok && e.Kind == envelope.TokenUsage && e.Detail().ReasoningEffort != want.Detail().ReasoningEffort {
				t.Errorf("%s has %s imported, and %s live", e.Kind, e.Details, want.Details)
			}
		}
	})
}
