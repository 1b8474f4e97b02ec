package kimi

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/kimitest"
)

type object = map[string]any

// wantNotes checks the notes of a session, in any order. A plan's path is left out.
func (r *observeRig) wantNotes(want ...string) {
	r.Helper()
	var got []string
	for _, e := range r.all() {
		if e.Kind == envelope.SystemNote {
			text, _, _ := strings.Cut(e.Text, " as sessions/")
			got = append(got, string(e.Note)+": "+text)
		}
	}
	slices.Sort(got)
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), got); diff != "" {
		r.Errorf("the notes (-want +got):\n%s", diff)
	}
}

// logOf returns the path and the content of a session's own log, once that has a text.
func logOf(t *testing.T, s *kimitest.Server, session, text string) (path string, log []byte) {
	kimitest.Await(t, "the log to have "+text, func() bool {
		paths, _ := filepath.Glob(filepath.Join(s.Home, "sessions", "*", session, "agents", "main", "wire.jsonl"))
		path = strings.Join(paths, "")
		log, _ = os.ReadFile(path)
		return bytes.Contains(log, []byte(text))
	})
	return path, log
}

func TestSkillsGoalsPlansAndJobsAreNotedOnceLiveAndFromFiles(t *testing.T) {
	t.Parallel()
	s := kimitest.Start(t, "2.1.0")
	skill := &fstest.MapFile{Data: []byte("---\nname: tidy\ndescription: Tidies.\n---\nTidy up.\n")}
	if err := os.CopyFS(s.Home, fstest.MapFS{"skills/tidy/SKILL.md": skill}); err != nil {
		t.Fatal(err)
	}
	call := func(tool string, args object) kimitest.Reply {
		return kimitest.Reply{Tools: []kimitest.ToolCall{{Name: tool, Args: args}}, Usage: kimitest.Usage{Input: 5, Output: 1}}
	}
	id := s.Session(t)
	s.Get(t, "/sessions/"+id+"/transcript?agent_id=main") // so that its stream begins before the turn
	r := newObserveRig(t)
	stop := r.observe(s.Home, id)
	run := func(prompt string, replies ...kimitest.Reply) {
		s.Model.On(prompt, replies...)
		r.awaitEnd(s.Prompt(t, id, prompt))
		s.AwaitIdle(t, id)
	}
	configure := func(config object) { s.Post(t, "/sessions/"+id+"/profile", object{"agent_config": config}) }

	run("Skill?", call("Skill", object{"skill": "tidy", "args": "the docs"}))
	run("Goal?", call("CreateGoal", object{"objective": "Ship it."}), call("UpdateGoal", object{"status": "complete"}))
	configure(object{"goal_objective": "Polish it."})
	configure(object{"goal_control": "pause"})
	configure(object{"plan_mode": true})
	run("Think?")
	_, log := logOf(t, s, id, "/plans/")
	plan := regexp.MustCompile(`/[^ "\\]*/plans/[^ "\\]*\.md`).Find(log)
	run("Plan?", call("Write", object{"path": string(plan), "content": "Do it."}), call("ExitPlanMode", object{}))
	run("Later?", call("CronCreate", object{"cron": "* * * * *", "prompt": "Wake up.", "recurring": false}))
	s.SetCronClock(t, time.Now().Add(2*time.Minute))
	jobEnded := func(e envelope.Envelope) bool {
		return e.Kind == envelope.TurnEnded && strings.HasSuffix(e.TurnID, "+1")
	}
	r.await("the job's turn", jobEnded)
	notes := []string{
		"skill: Skill: tidy the docs", "goal: Goal active: Ship it.", "goal: Goal complete: Ship it.",
		"goal: Goal active: Polish it.", "goal: Goal paused: Polish it.",
		"plan_mode: Kimi saved version 1 of its plan", "scheduled_prompt: Wake up.",
	}
	r.wantNotes(notes...)
	story := []string{
		"Skill?", "Skill", "5", "ok", "10", "completed",
		"Goal?", "CreateGoal", "5", "UpdateGoal", "5", "ok", "10", "completed",
		"Think?", "ok", "10", "completed",
		"Plan?", "Write", "5", "ExitPlanMode", "5", "ok", "10", "completed",
		"Later?", "CronCreate", "5", "ok", "10", "completed",
		"ok", "10", "completed",
	}
	r.wantStory(id, story)

	stop()

	// The goal has shifted the positions, so the running server's history mixes up the turns.
	early := newObserveRig(t)
	stop = early.observe(s.Home, id)
	early.await("the job's turn", jobEnded)
	stop()
	early.wantStory(id, story)

	// A second observer reads that history, and then the restarted server's.
	r.observe(s.Home, id)
	run("Again?")
	logOf(t, s, id, "Again?")
	s.Restart(t)
	r.awaitText("Kimi left plan mode.")
	notes = append(notes, "plan_mode: Kimi entered plan mode.", "plan_mode: Kimi left plan mode.")
	r.wantNotes(notes...)
	r.wantStory(id, append(story, "Again?", "ok", "10", "completed"))

	late := newObserveRig(t)
	late.observe(s.Home, id)
	late.awaitText("Kimi left plan mode.")
	late.wantNotes(notes...)
}

func TestATurnThatAKilledServerHadNotSavedIsNoUndo(t *testing.T) {
	t.Parallel()
	s := kimitest.Start(t, "2.1.0")
	r := newObserveRig(t)
	stop := r.observe(s.Home, "")
	undone, killed := s.Session(t), s.Session(t)
	for _, id := range []string{undone, killed} {
		s.Get(t, "/sessions/"+id+"/transcript?agent_id=main") // so that its stream begins before the turn
		r.awaitEnd(s.Prompt(t, id, "Kept?"))
	}
	path, saved := logOf(t, s, killed, "prompt.completed")
	r.awaitEnd(s.Prompt(t, killed, "Gone?"))
	r.awaitEnd(s.Prompt(t, undone, "Gone?"))
	s.AwaitIdle(t, undone)
	stop()
	s.Post(t, "/sessions/"+undone+":undo", object{"count": 1})
	logOf(t, s, undone, "context.undo")
	s.Kill()
	// No kill can be timed to fall before the write, so the log is put back as it was.
	if err := os.WriteFile(path, saved, 0o600); err != nil {
		t.Fatal(err)
	}
	s.Restart(t)

	r.observe(s.Home, "")
	r.await("the undo", func(e envelope.Envelope) bool { return e.Kind == envelope.TurnReverted })
	r.await("the loss", func(e envelope.Envelope) bool { return e.Note == "turn_forgotten" })
	story := []string{"Kept?", "ok", "10", "completed", "Gone?", "ok", "10", "completed"}
	r.wantStory(killed, story)
	r.wantStory(undone, append(story, "reverted"))
}
