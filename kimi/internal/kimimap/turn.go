package kimimap

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

var endings = map[string]envelope.EndReason{
	stateCompleted: envelope.Completed, "cancelled": envelope.Interrupted, "failed": envelope.Failed,
}

// A timeline is an agent's turns that stand.
type timeline struct {
	turns     []*turn
	positions map[string]*turn // by Kimi's id of the moment
	running   *turn
	names     keys.Counter
	anchor    string // the last turn that is named for its prompt
	markers   keys.Counter
	goal      goal
	// firedJob is the scheduled job whose marker has come, and whose prompt may follow.
	firedJob string
}

type turn struct {
	agent          *agent
	name, promptID string
	// joined is whether Kimi's stream began in the midst of a step of the turn, and
	// settled whether history has nothing to add to it.
	ended, joined, settled bool
	// doubtful is whether an earlier run may have stored less of it than history has.
	doubtful bool
	// stands is whether it would take an undo for history to lack the turn.
	stands bool
	// blind is whether that step is yet to come: it is the first with a time.
	blind, prompted bool
	failure         string

	step      *step
	past      map[string]bool // steps
	responses int             // completed steps before the current one
	heard     keys.Counter
	unbilled  bool
	// inherited is whether the turn is older than its session, and so came with a fork.
	inherited bool
}

// noAnchor is what the turns before the first prompt follow.
const noAnchor = "start"

// name returns the id of the next turn. Once Kimi has restarted it has a prompt's
// id only for the user's own turns, so the others cannot go by theirs: a
// sub-agent's goes by its text, and the rest by the turn that they follow.
func (l *timeline) name(it *item) string {
	switch {
	case it.TriggerPromptID != "" && (it.Origin.NamedByPrompt() || it.mistakenForJob()):
		l.anchor = l.names.Next(it.TriggerPromptID)
	case it.Origin.Payload.Name == "subagent":
		l.anchor = l.names.Next(keys.UnnamedTurn(it.Prompt))
	default:
		after := cmp.Or(l.anchor, noAnchor) + "+"
		l.names.Next(after)
		return after + strconv.Itoa(l.names[after])
	}
	return l.anchor
}

// mistakenForJob reports whether history has given a user's turn the origin of the scheduled
// job's turn after it, as it does once a goal has shifted the positions.
func (it *item) mistakenForJob() bool {
	return it.Origin.Kind == "cron" && it.Prompt != "" && !scheduledPrompt.MatchString(it.Prompt)
}

// anchorOf returns the id of the prompt that a turn of the session's own is named for or follows, or "".
func anchorOf(name string) string {
	anchor, _, _ := strings.Cut(name, "+")
	anchor, _, _ = strings.Cut(anchor, "#")
	if anchor == noAnchor {
		return ""
	}
	return anchor
}

func (l *timeline) place(t *turn, it *item) {
	if l.positions == nil {
		l.positions = map[string]*turn{}
	}
	l.turns = append(l.turns, t)
	l.positions[it.TurnID] = t
}

// begin starts the turn that follows all others.
func (a *agent) begin(it *item) {
	a.loseRunning()
	t := &turn{agent: a, name: a.name(it), promptID: it.TriggerPromptID}
	a.place(t, it)
	t.start(it)
}

func (a *agent) loseRunning() {
	if a.running != nil {
		a.running.end(&item{}, envelope.Lost)
	}
}

func (t *turn) start(it *item) {
	a := t.agent
	a.running = t
	t.past = map[string]bool{}
	t.blind = it.StartedAt.IsZero() && (it.State == stateRunning || it.Origin.headless() || it.rejoined)
	if it.DurationMs != nil && !it.EndedAt.IsZero() {
		a.at(stamp{it.EndedAt.Add(-time.Duration(*it.DurationMs) * time.Millisecond)})
	}
	a.at(it.StartedAt)
	a.emit(t.name, envelope.TurnStarted, keys.Turn(t.name, envelope.TurnStarted))
	t.prompt(it)
}

func (t *turn) prompt(it *item) {
	if !t.prompted && (it.Prompt != "" || len(it.AttachmentIDs) > 0) {
		t.prompted = true
		t.told("prompt", it.Prompt, it.TriggerPromptID, it.AttachmentIDs)
	}
}

// steer records what the model was told in the midst of the turn.
func (t *turn) steer(f *frame) {
	switch {
	case len(f.PromptIDs) > 0:
		t.told("steer."+f.PromptIDs[0], f.Text, f.PromptIDs[0], f.AttachmentIDs)
	case f.TaskID != "":
		t.agent.note(t.name, envelope.NoteFunctionOutput, t.heard.Next(f.TaskID), f.Text)
	default:
		t.told(t.heard.Next("steer"), f.Text, "", f.AttachmentIDs)
	}
}

func (t *turn) told(itemID, text, clientID string, attachmentIDs []string) {
	if clientID == "" && t.agent.takeScheduledPrompt(text) {
		return
	}
	var attachments []json.RawMessage
	for _, id := range attachmentIDs {
		if attachment := t.agent.attachments[id]; attachment != nil {
			attachments = append(attachments, attachment)
		}
	}
	e := t.agent.item(t.name, itemID, envelope.UserMessage)
	e.Text = text
	e.ClientID = clientID
	e.Truncated = len(attachments) < len(attachmentIDs)
	e.Keep(envelope.MemberText)
	e.SetDetail(envelope.Detail{Attachments: attachments})
}

// next moves on to a new step. One that never completed gives up its number: it
// was tried again, and Kimi forgets it.
func (t *turn) next(stepID string) *step {
	if s := t.step; s != nil {
		t.past[s.id] = true
		if s.state == stateCompleted || s.spoken {
			s.close(true)
			t.responses++
		} else {
			t.unbilled = t.unbilled || !t.agent.recovered && s.bytes > 0
		}
	}
	t.step = &step{turn: t, id: stepID, name: "s" + strconv.Itoa(t.responses+1), model: t.agent.model}
	return t.step
}

func (t *turn) end(it *item, reason envelope.EndReason) {
	a := t.agent
	if t.step != nil {
		t.step.close(true)
	}
	a.at(it.EndedAt)
	reason = cmp.Or(reason, envelope.Lost)
	if reason == envelope.Lost {
		lost := keys.LostUsage(a.thread, t.name)
		e := a.emit(t.name, lost.Kind, lost.Key)
		e.Note = lost.Note
		e.Text = lost.Text
		e.Details = lost.Details
	} else if t.inherited {
		a.note(t.name, envelope.NoteUsageUnreported, "", "This turn is older than its session, so it is billed to the session that this one was forked from.").
			SetDetail(envelope.Detail{Reason: "inherited"})
	} else if t.unbilled {
		a.note(t.name, envelope.NoteUsageUnreported, "", "The model worked in this turn, and Kimi did not report all that it cost.").
			SetDetail(envelope.Detail{Reason: string(reason)})
	}
	e := a.emit(t.name, envelope.TurnEnded, keys.Turn(t.name, envelope.TurnEnded))
	e.EndReason = reason
	e.Text = it.Error
	e.SetDetail(envelope.Detail{DurationMs: it.DurationMs})

	t.ended = true
	t.stands = stands(e)
	t.failure = it.Error
	t.settled = reason == envelope.Completed && !t.joined && !t.unbilled
	t.step = nil
	t.past = nil
	t.heard = nil
	if a.running == t {
		a.running = nil
	}
}
