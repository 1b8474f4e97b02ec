package claude

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
)

// tools has the kind of each of Claude Code's tools, and the contract's name for those
// whose input has the contract's shape, or is given it.
var tools = map[string]struct {
	name string
	kind envelope.ToolKind
}{
	"Bash":          {"shell", envelope.ToolExecute},
	"PowerShell":    {"shell", envelope.ToolExecute},
	"Edit":          {patchTool, envelope.ToolEdit},
	"MultiEdit":     {patchTool, envelope.ToolEdit},
	"Write":         {patchTool, envelope.ToolEdit},
	"WebSearch":     {"web_search", envelope.ToolSearch},
	"NotebookEdit":  {kind: envelope.ToolEdit},
	"Read":          {kind: envelope.ToolRead},
	"Glob":          {kind: envelope.ToolSearch},
	"Grep":          {kind: envelope.ToolSearch},
	"ToolSearch":    {kind: envelope.ToolSearch},
	"WebFetch":      {kind: envelope.ToolFetch},
	"TodoWrite":     {kind: envelope.ToolThink},
	"TaskCreate":    {kind: envelope.ToolThink},
	"TaskUpdate":    {kind: envelope.ToolThink},
	"EnterPlanMode": {kind: envelope.ToolSwitchMode},
	"ExitPlanMode":  {kind: envelope.ToolSwitchMode},
}

const patchTool = "apply_patch"

func (t *thread) addCall(block gjson.Result) {
	id := block.Get("id").Str
	tool := block.Get("name").Str
	input := block.Get("input")
	if id == "" || slices.Contains(t.Turn.Calls, id) {
		return
	}
	t.Turn.Calls = append(t.Turn.Calls, id)
	e := t.item(t.Turn.ID, id, envelope.ToolCall)
	e.ToolCallID = id
	e.ToolName = cmp.Or(tools[tool].name, tool, "tool")
	e.ToolKind = cmp.Or(tools[tool].kind, envelope.ToolOther)
	switch {
	case e.ToolName == patchTool:
		e.ToolInputJSON = asPatch(tool, input)
	case input.IsObject():
		e.ToolInputJSON = input.Raw
	default:
		e.ToolInputJSON = `{"arguments":` + cmp.Or(input.Raw, "null") + "}"
	}
	switch tool {
	case "TodoWrite":
		t.planTodos(id, input)
	case "WebSearch", "WebFetch":
		t.Account.SideCalls = true
	}
}

func (t *thread) addResults(l line) {
	extras := l["toolUseResult"]
	if !extras.Exists() {
		extras = l["tool_use_result"]
	}
	for _, block := range l.content().Get(`#(type=="tool_result")#`).Array() {
		t.addResult(block, extras, l.str("uuid"))
	}
	t.planTasks(l.str("uuid"), extras)
}

// addResult answers an open call. A second result, which a process writes when it resumes
// a session during another's command, is kept as a note.
func (t *thread) addResult(block, extras gjson.Result, lineID string) {
	id := block.Get("tool_use_id").Str
	output := resultText(block.Get("content"))
	caller := t.Turn
	if t.CutOff != nil && slices.Contains(t.CutOff.Calls, id) {
		caller = t.CutOff
	}
	if caller == nil || !slices.Contains(caller.Calls, id) {
		t.note(t.turnID(), envelope.NoteFunctionOutput, lineID+"."+id, output).ToolCallID = id
		return
	}
	caller.Calls = slices.DeleteFunc(caller.Calls, func(call string) bool { return call == id })
	caller.Last = t.Now
	e := t.result(caller.ID, id)
	e.ToolResult = output
	e.ToolIsError = block.Get("is_error").Bool()
	if strings.HasPrefix(output, "<persisted-output>") {
		whole, ok := t.files.savedOutput(extras.Get("persistedOutputPath").Str)
		e.ToolResult = cmp.Or(whole, output)
		e.Truncated = !ok
	}
	if agentID := extras.Get("agentId").Str; agentID != "" {
		e.SetDetail(envelope.Detail{ChildThreadIDs: []string{t.threadID(agentID)}})
		t.Account.Spawned = append(t.Account.Spawned, agentID)
	}
}

func (t *thread) result(turnID, callID string) *envelope.Envelope {
	e := t.item(turnID, callID, envelope.ToolResult)
	e.ToolCallID = callID
	e.Keep(envelope.MemberToolResult)
	return e
}

// resultText returns a result that is all text as that, and any other in the form of MCP's.
func resultText(content gjson.Result) string {
	switch {
	case content.IsObject():
		return content.Raw
	case content.IsArray() && content.Get(`#(type!="text")`).Exists():
		return `{"content":` + content.Raw + "}"
	}
	return textOf(content)
}
