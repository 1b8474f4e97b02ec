package kimimap

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
)

// interact takes a live approval or question. Its call, if it has one, goes first.
func (a *agent) interact(i *interaction) {
	t := a.running
	if t == nil {
		a.ask("", i)
		return
	}
	if t.step != nil {
		for _, p := range t.step.parts {
			if p.Kind == kindTool && p.ToolCallID == i.ToolCallID && !p.answered {
				p.asked = append(p.asked, i)
				t.step.tool(p, false)
				return
			}
		}
	}
	a.ask(t.name, i)
}

// ask records a request to the user and, once it has one, its outcome. Their keys
// have no turn, since history does not say for sure which it was.
func (a *agent) ask(turnID string, i *interaction) {
	requested, resolved, decision := envelope.NoteApprovalRequested, envelope.NoteApprovalResolved, i.State
	text := "Kimi asks for approval: " + gjson.GetBytes(i.Request, "action").String()
	if i.InteractionKind != "approval" {
		var questions []string
		for _, q := range gjson.GetBytes(i.Request, "questions.#.question").Array() {
			questions = append(questions, q.String())
		}
		requested = envelope.NoteInputRequested
		resolved = envelope.NoteInputResolved
		decision = cmp.Or(textOf(i.Response), i.State)
		text = "Kimi asks: " + strings.Join(questions, "\n")
	}
	e := a.note("", requested, i.InteractionID, text)
	e.TurnID = turnID
	e.ToolCallID = i.ToolCallID
	if i.State != "pending" {
		e = a.note("", resolved, i.InteractionID, "The request was answered: "+decision)
		e.TurnID = turnID
		e.ToolCallID = i.ToolCallID
		e.SetDetail(envelope.Detail{Decision: decision})
	}
}
