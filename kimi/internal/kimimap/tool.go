package kimimap

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/steno/steno/envelope"
)

// tools has the kind of each of Kimi's tools, and the contract's name for those
// whose input has the contract's shape.
var tools = map[string]struct {
	name string
	kind envelope.ToolKind
}{
	"Bash":          {"shell", envelope.ToolExecute},
	"WebSearch":     {"web_search", envelope.ToolSearch},
	"Read":          {kind: envelope.ToolRead},
	"ReadMediaFile": {kind: envelope.ToolRead},
	"Write":         {kind: envelope.ToolEdit},
	"Edit":          {kind: envelope.ToolEdit},
	"Glob":          {kind: envelope.ToolSearch},
	"Grep":          {kind: envelope.ToolSearch},
	"FetchURL":      {kind: envelope.ToolFetch},
	"TodoList":      {kind: envelope.ToolThink},
	"EnterPlanMode": {kind: envelope.ToolSwitchMode},
	"ExitPlanMode":  {kind: envelope.ToolSwitchMode},
}

var todoStatuses = map[string]string{"in_progress": "inProgress", "done": "completed"}

// tool records what is new of a call. It has begun once its input is whole, which
// Kimi does not show while it waits for an approval.
func (s *step) tool(p *part, progressed bool) {
	over := p.State == "done" || p.State == "error"
	if p.answered || !p.called && !over && p.Input == nil && p.asked == nil {
		return
	}
	if !p.called {
		p.called = true
		s.speak(true)
		e := s.ofCall(p, envelope.ToolCall)
		rule := tools[p.Name]
		e.ToolName = cmp.Or(rule.name, p.Name, kindTool)
		e.ToolKind = cmp.Or(rule.kind, envelope.ToolOther)
		e.ToolInputJSON = p.input()
	}
	for _, i := range p.asked {
		s.agent.ask(s.turn.name, i)
	}
	p.asked = nil
	if over {
		s.answer(p, false)
	} else if progressed && (p.Progress.Kind == "stdout" || p.Progress.Kind == "stderr") && !s.agent.recovered {
		s.write(p, p.Progress.Text)
		e := s.ofCall(p, envelope.ToolResult)
		e.Key = ""
		e.Ephemeral = true
		e.ToolResult = p.text.String()
	}
}

func (s *step) ofCall(p *part, kind envelope.Kind) *envelope.Envelope {
	e := s.agent.item(s.turn.name, s.name+".call."+p.ToolCallID, kind)
	e.ToolCallID = p.ToolCallID
	return e
}

// input returns the call's arguments as a JSON object.
func (p *part) input() string {
	arguments := []byte(p.Input)
	if arguments == nil {
		arguments = []byte(cmp.Or(p.InputText, "{}"))
	}
	var b bytes.Buffer
	if json.Compact(&b, arguments) != nil {
		quoted, _ := json.Marshal(p.InputText) // a string always can be
		b.Write(quoted)
	}
	if b.Bytes()[0] != '{' {
		return `{"arguments":` + b.String() + `}`
	}
	return b.String()
}

func (s *step) answer(p *part, partial bool) {
	p.answered = true
	var d envelope.Detail
	for _, ref := range p.AgentRefs {
		d.ChildThreadIDs = append(d.ChildThreadIDs, s.agent.threadOf(ref.AgentID))
	}
	e := s.ofCall(p, envelope.ToolResult)
	e.ToolResult = cmp.Or(textOf(p.Output), textOf(p.Error))
	e.ToolIsError = p.State != "done"
	e.Partial = partial
	if partial {
		e.ToolResult = p.text.String()
	}
	e.Keep(envelope.MemberToolResult)
	e.SetDetail(d)
	if p.Name == "TodoList" && !e.ToolIsError {
		s.plan(p)
	}
}

// giveUp closes the calls that are open, except those that heir has taken over.
func (s *step) giveUp(heir *step) {
	for _, p := range s.parts {
		same := func(q *part) bool { return q.called && q.ToolCallID == p.ToolCallID }
		if p.called && !p.answered && (heir == nil || heir.name != s.name || !slices.ContainsFunc(heir.parts, same)) {
			s.answer(p, true)
		}
	}
}

// plan records the list that a call has set. History has only the last list, and
// every call.
func (s *step) plan(p *part) {
	var input struct {
		Todos []struct{ Title, Status string }
	}
	if json.Unmarshal([]byte(p.input()), &input) != nil || input.Todos == nil {
		return
	}
	var steps []envelope.Step
	for _, todo := range input.Todos {
		steps = append(steps, envelope.Step{Step: todo.Title, Status: cmp.Or(todoStatuses[todo.Status], todo.Status)})
	}
	e := s.agent.item(s.turn.name, s.name+".plan."+p.ToolCallID, envelope.Plan)
	e.Text = envelope.Checklist("", steps)
	e.Keep(envelope.MemberText)
	e.SetDetail(envelope.Detail{Steps: steps})
}
