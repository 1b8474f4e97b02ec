package kimimap

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
)

// restart takes transcript.reset, with which a stream begins that has no cursor.
func (a *agent) restart(b *batch) {
	a.seq = b.Seq
	a.placed = true
	a.stale = a.stale || b.HasMoreOlder || len(b.Snapshot.Items) > 0 || len(a.turns) > 0
	for _, other := range a.agents {
		// Only history says which of several running agents spawned this one.
		a.stale = a.stale || a.id != Main && other.id != Main && other.running != nil
	}
	a.merge(&b.Snapshot.Meta)
}

// advance takes transcript.ops.
func (a *agent) advance(b *batch) {
	if a.placed && b.Seq <= a.seq {
		return
	}
	a.stale = a.stale || !a.placed || b.Seq != a.seq+1
	for i := 0; i < len(b.Ops) && !a.stale; i++ {
		a.apply(&b.Ops[i])
	}
	if !a.stale {
		a.seq = b.Seq
	}
}

func (a *agent) apply(o *op) {
	switch o.Op {
	case "turn.upsert":
		a.upsertTurn(&o.Turn)
	case "step.upsert":
		if s := a.stepAt(o.TurnID, o.Step.StepID); s != nil {
			s.update(&o.Step)
			if s.ended() {
				s.close(false)
			}
		}
	case "frame.upsert":
		if s := a.stepAt(o.TurnID, o.StepID); s != nil {
			s.upsert(&o.Frame)
		}
	case "append":
		if o.Target.FrameID == "" { // a background task's output
			return
		}
		if s := a.stepAt(o.Target.TurnID, o.Target.StepID); s != nil {
			s.extend(o.Target.FrameID, o.Offset, o.Text)
		}
	case "interaction.upsert":
		a.interact(&o.Interaction)
	case "attachment.upsert":
		if len(a.attachments) >= maxAttachments {
			clear(a.attachments)
		}
		a.attach(o.Attachment)
	case "marker.upsert":
		a.mark(&o.Item)
	case "meta.merge":
		a.merge(&o.Meta)
	case "reset": // an undo
		a.stale = o.Snapshot.HasMoreOlder
		if !a.stale {
			a.replace(&o.Snapshot)
		}
	case "items.remove":
		a.stale = true
	}
}

func (a *agent) upsertTurn(it *item) {
	t := a.positions[it.TurnID]
	if t != nil && it.State == stateRunning && (t.ended || it.TriggerPromptID != "" && t.promptID != "" && it.TriggerPromptID != t.promptID) {
		t = nil // its position is in use again
	}
	switch {
	case it.State == stateQueued:
	case t == nil && it.State != stateRunning:
		a.stale = true
	case t == nil:
		a.begin(it)
	case t.ended:
		// Kimi has gone over the turn, and put in what its stream began too late for.
		a.stale = t.joined
	case it.State == stateRunning:
		t.prompt(it)
	default:
		t.prompt(it)
		t.end(it, endings[it.State])
	}
}

// stepAt returns the step that an op is about, or nil if it is over. What Kimi
// sends about an ended turn repeats it, in part under the wrong steps.
func (a *agent) stepAt(turnID, stepID string) *step {
	t := a.positions[turnID]
	if t == nil {
		a.stale = true
		return nil
	}
	if t.ended || t.past[stepID] {
		return nil
	}
	switch s := t.step; {
	case s != nil && s.id == stepID:
	case s != nil && (s.id == "" || s.late && s.state == stateRunning):
		// The step in which the stream began has had no id, or a made-up one.
		t.past[s.id] = true
		s.id = stepID
	default:
		t.next(stepID)
	}
	return t.step
}

// merge follows the model: the one that is named, or whose account has grown.
func (a *agent) merge(m *meta) {
	if m.Agent.Model != "" {
		a.model = m.Agent.Model
	}
	byModel := m.Agent.Usage.ByModel
	if byModel == nil {
		return
	}
	grown := slices.DeleteFunc(slices.Collect(maps.Keys(byModel)), func(name string) bool { return byModel[name] == a.spent[name] })
	a.spent = byModel
	if len(grown) == 1 {
		a.model = grown[0]
	}
}

func (a *agent) attach(attachment json.RawMessage) {
	if id := gjson.GetBytes(attachment, "attachmentId").Str; id != "" {
		if a.attachments == nil {
			a.attachments = map[string]json.RawMessage{}
		}
		a.attachments[id] = attachment
	}
}
