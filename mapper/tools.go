package mapper

import (
	"cmp"
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/ephemeral"
	"github.com/steno/steno/internal/jsontext/lenient"
)

type commandExecution struct {
	Command    string `json:"command"`
	Cwd        string `json:"cwd"`
	Source     string `json:"source" values:"userShell"`
	Status     string `json:"status" values:"failed,declined"`
	Output     string `json:"aggregatedOutput"`
	ExitCode   *int64 `json:"exitCode"`
	DurationMs *int64 `json:"durationMs"`
}

func (c *commandExecution) call() toolCall {
	return toolCall{
		name: "shell", kind: envelope.ToolExecute, unbilled: c.Source == "userShell",
		input: input{}.text("command", c.Command).text("cwd", c.Cwd).String(),
	}
}

func (c *commandExecution) result() toolResult {
	return toolResult{
		text: c.Output, streamed: true, truncated: cutByCodex(c.Output),
		failed: failedStatus(c.Status) || c.ExitCode != nil && *c.ExitCode != 0,
		detail: envelope.Detail{Status: c.Status, ExitCode: c.ExitCode, DurationMs: c.DurationMs},
	}
}

// cutByCodex looks for the marks that Codex leaves in long output: live past
// 1 MiB, and in its history past 64 KiB.
func cutByCodex(output string) bool {
	return len(output) > 60<<10 &&
		(strings.Contains(output, " bytes omitted ...") || strings.Contains(output, "... command output truncated for persistence ..."))
}

type change struct {
	Path string `json:"path"`
	Kind struct {
		Type     string `json:"type" values:"delete"`
		MovePath string `json:"move_path"`
	} `json:"kind"`
	Diff string `json:"diff"`
}

type fileChange struct {
	Changes []change `json:"changes"`
	Status  string   `json:"status" values:"failed,declined"`
}

func (f *fileChange) call() toolCall {
	changes := make([]string, len(f.Changes))
	var kind envelope.ToolKind
	for i, c := range f.Changes {
		changes[i] = input{}.text("path", c.Path).text("kind", c.Kind.Type).text("diff", c.Diff).
			textIfSet("move_path", c.Kind.MovePath).String()
		if kind = cmp.Or(kind, c.toolKind()); kind != c.toolKind() {
			kind = envelope.ToolEdit
		}
	}
	return toolCall{
		name: "apply_patch", kind: cmp.Or(kind, envelope.ToolEdit),
		input: `{"changes":[` + strings.Join(changes, ",") + `]}`,
	}
}

func (c *change) toolKind() envelope.ToolKind {
	switch {
	case c.Kind.Type == "delete":
		return envelope.ToolDelete
	case c.Kind.MovePath != "":
		return envelope.ToolMove
	}
	return envelope.ToolEdit
}

func (f *fileChange) result() toolResult {
	return toolResult{text: f.Status, failed: failedStatus(f.Status), detail: envelope.Detail{Status: f.Status}}
}

// cut shortens the diffs to limit bytes in all, and reports whether it had to.
func (f *fileChange) cut(limit int) (truncated bool) {
	room := cmp.Or(max(limit, 0), ephemeral.DefaultLimit)
	for i := range f.Changes {
		diff := &f.Changes[i].Diff
		if len(*diff) > room {
			*diff, truncated = strings.ToValidUTF8((*diff)[:room], ""), true
		}
		room -= len(*diff)
	}
	return truncated
}

type mcpToolCall struct {
	Server     string      `json:"server"`
	Tool       string      `json:"tool"`
	Arguments  lenient.Raw `json:"arguments"`
	Status     string      `json:"status" values:"failed"`
	Result     lenient.Raw `json:"result"`
	Error      lenient.Raw `json:"error"`
	DurationMs *int64      `json:"durationMs"`
}

func (c *mcpToolCall) call() toolCall {
	return toolCall{name: c.Server + "." + c.Tool, kind: envelope.ToolOther, input: arguments(c.Arguments)}
}

func (c *mcpToolCall) result() toolResult {
	return toolResult{
		text: cmp.Or(c.Error, c.Result).Text(), failed: failedStatus(c.Status) || c.Error != "",
		detail: envelope.Detail{Status: c.Status, DurationMs: c.DurationMs},
	}
}

type dynamicToolCall struct {
	Namespace  string        `json:"namespace"`
	Tool       string        `json:"tool"`
	Arguments  lenient.Raw   `json:"arguments"`
	Status     string        `json:"status" values:"failed"`
	Content    []lenient.Raw `json:"contentItems" as:"inputPart" variant:"inputText"`
	Success    *bool         `json:"success"`
	DurationMs *int64        `json:"durationMs"`
}

func (c *dynamicToolCall) call() toolCall {
	name := cmp.Or(c.Tool, "dynamicToolCall")
	if c.Namespace != "" {
		name = c.Namespace + "." + name
	}
	return toolCall{name: name, kind: envelope.ToolOther, input: arguments(c.Arguments)}
}

// result has a line for each part: its text, or the JSON of a part that is not text.
func (c *dynamicToolCall) result() toolResult {
	parts := make([]string, len(c.Content))
	for i, raw := range c.Content {
		var part inputPart
		if lenient.Decode(raw, &part) == nil && part.Type == "inputText" {
			parts[i] = part.Text
		} else {
			parts[i] = raw.Text()
		}
	}
	return toolResult{
		text: strings.Join(parts, "\n"), failed: failedStatus(c.Status) || c.Success != nil && !*c.Success,
		detail: envelope.Detail{Status: c.Status, DurationMs: c.DurationMs},
	}
}

type collabAgentToolCall struct {
	Tool      string      `json:"tool" values:"spawnAgent"`
	Prompt    string      `json:"prompt"`
	Model     string      `json:"model"`
	Effort    string      `json:"reasoningEffort"`
	Receivers []string    `json:"receiverThreadIds"`
	Status    string      `json:"status" values:"failed"`
	States    lenient.Raw `json:"agentsStates"`
}

func (c *collabAgentToolCall) call() toolCall {
	in := input{}.textIfSet("prompt", c.Prompt).textIfSet("model", c.Model)
	if len(c.Receivers) > 0 && c.Tool != "spawnAgent" {
		in = in.texts("thread_ids", c.Receivers)
	}
	return toolCall{name: cmp.Or(c.Tool, "collabAgentToolCall"), kind: envelope.ToolOther, input: in.String()}
}

func (c *collabAgentToolCall) result() toolResult {
	return toolResult{
		text: c.States.JSON(), failed: failedStatus(c.Status),
		detail: envelope.Detail{Status: c.Status, ChildThreadIDs: c.Receivers},
	}
}

func (c *collabAgentToolCall) spawned() (children []string, given settings) {
	if c.Tool != "spawnAgent" {
		return nil, settings{}
	}
	return c.Receivers, settings{model: c.Model, effort: c.Effort}
}

type subAgentActivity struct {
	Kind     string `json:"kind" values:"started,completed"`
	ThreadID string `json:"agentThreadId"`
	Path     string `json:"agentPath"`
	Model    string `json:"model"`
}

func (a *subAgentActivity) call() toolCall {
	in := input{}.text("kind", a.Kind).text("path", a.Path).text("thread_id", a.ThreadID).textIfSet("model", a.Model)
	return toolCall{name: "subagent", kind: envelope.ToolOther, input: in.String()}
}

func (a *subAgentActivity) result() toolResult {
	return toolResult{text: a.Kind, detail: envelope.Detail{ChildThreadIDs: []string{a.ThreadID}}}
}

func (a *subAgentActivity) spawned() (children []string, given settings) {
	if a.Kind != "started" {
		return nil, settings{}
	}
	return []string{a.ThreadID}, settings{model: a.Model}
}

// subAgentActivity is a tool, except where it only reports that the agent is done.
func (m *Mapper) subAgentActivity(it *item, a *subAgentActivity) {
	if a.Kind != "completed" {
		it.turn.toolCalled()
		m.completeTool(it, a)
		return
	}
	m.itemNote(it, envelope.NoteSubagentCompleted, "Sub-agent "+cmp.Or(a.Path, a.ThreadID)+" completed.").
		SetDetail(envelope.Detail{ChildThreadIDs: []string{a.ThreadID}})
}

type webSearch struct {
	Query   string      `json:"query"`
	Action  lenient.Raw `json:"action" as:"webSearchAction"`
	Results lenient.Raw `json:"results"`
}

type webSearchAction struct {
	Type string `json:"type" values:"openPage"`
}

func (w *webSearch) call() toolCall {
	var action webSearchAction
	lenient.Decode(w.Action, &action)
	kind := envelope.ToolSearch
	if action.Type == "openPage" {
		kind = envelope.ToolFetch
	}
	return toolCall{name: "web_search", kind: kind, input: input{}.text("query", w.Query).rawIfSet("action", w.Action).String()}
}

func (w *webSearch) result() toolResult { return toolResult{text: w.Results.Text()} }

type imageView struct {
	Path string `json:"path"`
}

func (v *imageView) call() toolCall {
	return toolCall{name: "view_image", kind: envelope.ToolRead, input: input{}.text("path", v.Path).String()}
}

func (*imageView) result() toolResult { return toolResult{} }

type imageGeneration struct {
	Prompt    string      `json:"revisedPrompt"`
	SavedPath string      `json:"savedPath"`
	Status    string      `json:"status"`
	Failure   lenient.Raw `json:"failure"`
}

func (g *imageGeneration) call() toolCall {
	return toolCall{name: "image_generation", kind: envelope.ToolOther, input: input{}.textIfSet("prompt", g.Prompt).String()}
}

func (g *imageGeneration) result() toolResult {
	return toolResult{
		text: cmp.Or(g.Failure.Text(), g.SavedPath, g.Status), failed: failedStatus(g.Status) || g.Failure != "",
		detail: envelope.Detail{Status: g.Status},
	}
}

type sleep struct {
	DurationMs lenient.Raw `json:"durationMs" type:"integer"`
}

func (s *sleep) call() toolCall {
	return toolCall{name: "sleep", kind: envelope.ToolOther, input: input{}.rawIfSet("duration_ms", s.DurationMs).String()}
}

func (*sleep) result() toolResult { return toolResult{} }
