package kimimap

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
)

// The notes that only Kimi Code gives rise to.
const (
	noteSkill     envelope.Note = "skill"
	noteGoal      envelope.Note = "goal"
	notePlanMode  envelope.Note = "plan_mode"
	noteScheduled envelope.Note = "scheduled_prompt"
	noteForgotten envelope.Note = "turn_forgotten"
)

// markerRules has the markers that say what nothing else does. The one called "undo" is not
// among them: it comes with every prompt.
var markerRules = map[string]func(*agent, marker){
	"compaction":    (*agent).markCompaction,
	markerHook:      (*agent).markHook,
	"notice":        (*agent).markNotice,
	"skill":         (*agent).markSkill,
	"goal":          (*agent).markGoal,
	"plan.enter":    (*agent).markPlanEntered,
	"plan.revision": (*agent).markPlanRevised,
	"plan.exit":     (*agent).markPlanLeft,
	"cron.fired":    (*agent).markJobFired,
}

// A marker is an item between turns. Its payload has one shape in the stream, and
// another once Kimi has read it back from its files.
type marker struct {
	*item
	// after is the turn that it follows.
	after *turn
}

// field returns the first of the payload's members that is not empty.
func (m marker) field(paths ...string) (value string) {
	for _, path := range paths {
		value = cmp.Or(value, gjson.GetBytes(m.Payload, path).String())
	}
	return value
}

func (a *agent) mark(it *item) {
	m := marker{it, &turn{}}
	if len(a.turns) > 0 {
		m.after = a.turns[len(a.turns)-1]
	}
	a.at(it.At)
	if rule := markerRules[it.Marker]; rule != nil {
		rule(a, m)
	}
}

func (a *agent) markCompaction(m marker) {
	if cmp.Or(m.field("phase"), stateCompleted) != stateCompleted {
		return
	}
	subject := a.markers.Next(m.after.name)
	a.note("", envelope.NoteCompaction, subject, "Kimi compacted the context.")
	a.note("", envelope.NoteUsageUnreported, subject, "Kimi's transcript does not say what compacting the context cost.").
		SetDetail(envelope.Detail{Reason: "compaction"})
}

func (a *agent) markHook(m marker) {
	a.note("", envelope.NoteHookPrompt, a.markers.Next(markerHook+":"+m.after.name), m.field("content"))
}

func (a *agent) markNotice(m marker) {
	if m.field("message") == m.after.failure {
		return
	}
	code := envelope.NoteWarning
	if m.field("level") == "error" {
		code = envelope.NoteError
	}
	a.note("", code, m.At.Format(time.RFC3339Nano), m.field("message"))
}

func (a *agent) markSkill(m marker) {
	skill := m.field("skillName", "origin.skillName", "commandName", "origin.commandName")
	args := m.field("skillArgs", "origin.skillArgs", "commandArgs", "origin.commandArgs")
	a.note("", noteSkill, cmp.Or(m.field("activationId", "origin.activationId"), skill), strings.TrimSpace("Skill: "+skill+" "+args))
}

// A goal is what the agent works toward over several turns.
type goal struct{ id, objective, status string }

// markGoal notes a goal's start and each change of its status. The stream repeats the whole
// goal, and null once it is cleared; the files have only what changed.
func (a *agent) markGoal(m marker) {
	was := a.goal
	if id := m.field("snapshot.goalId", "goalId"); id != "" && id != was.id {
		a.goal = goal{id: id, objective: m.field("snapshot.objective", "objective"), status: "active"}
	}
	a.goal.status = cmp.Or(m.field("snapshot.status", "status"), a.goal.status)
	if gjson.GetBytes(m.Payload, "snapshot").Raw == "null" && was.status != "complete" {
		a.goal.status = "cancelled"
	}
	if g := a.goal; g != was && g.id != "" {
		a.note("", noteGoal, a.markers.Next(g.id+":"+g.status), "Goal "+g.status+": "+g.objective)
	}
}

func (a *agent) markPlanEntered(m marker) {
	a.note("", notePlanMode, m.At.Format(time.RFC3339Nano), "Kimi entered plan mode.")
}

func (a *agent) markPlanRevised(m marker) {
	version := m.field("version")
	a.note("", notePlanMode, m.field("id")+":"+version, "Kimi saved version "+version+" of its plan as "+m.field("path"))
}

func (a *agent) markPlanLeft(m marker) {
	a.note("", notePlanMode, "exit:"+m.At.Format(time.RFC3339Nano), "Kimi left plan mode.")
}

func (a *agent) markJobFired(m marker) {
	a.firedJob = m.field("origin.jobId")
	a.noteScheduled(a.firedJob, m.field("prompt"))
}

var scheduledPrompt = regexp.MustCompile(`(?s)^<cron-fire jobId="([^"]*)".*?<prompt>\n(.*)\n</prompt>`)

// takeScheduledPrompt notes a job's prompt, which the files have in the user's role and with no
// marker. It reports whether text is one.
func (a *agent) takeScheduledPrompt(text string) bool {
	found := scheduledPrompt.FindStringSubmatch(text)
	if found == nil {
		return false
	}
	if job := found[1]; job != a.firedJob {
		a.noteScheduled(job, found[2])
	}
	a.firedJob = ""
	return true
}

func (a *agent) noteScheduled(job, prompt string) {
	a.note("", noteScheduled, a.markers.Next(job+":"+a.anchor), prompt)
}
