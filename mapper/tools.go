package mapper

import (
	"cmp"
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/internal/jsontext/lenient"
)

// An input is the JSON object of a tool's input.
type input = jsontext.Object

func failedStatus(status string) bool {
	return status == "failed" || status == "declined" || status == "interrupted"
}

// arguments returns a tool's arguments as an object, wrapping any other value.
func arguments(raw lenient.Raw) string {
	if raw == "" || raw.IsObject() {
		return raw.JSON()
	}
	return input{}.Value("arguments", string(raw)).String()
}

func commandExecution(c *fact.CommandExecution) toolUse {
	return toolUse{
		name: "shell", kind: envelope.ToolExecute, unbilled: c.Source == fact.UserShell,
		input:  input{}.Text("command", c.Command).Text("cwd", c.Cwd).String(),
		result: c.Output, streams: true, truncated: cutByCodex(c.Output),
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

func fileChange(f *fact.FileChange) toolUse {
	changes := make([]string, len(f.Changes))
	var kind envelope.ToolKind
	for i, c := range f.Changes {
		changes[i] = input{}.Text("path", c.Path).Text("kind", c.Kind.Type).Text("diff", c.Diff).
			TextIfSet("move_path", c.Kind.MovePath).String()
		kind = cmp.Or(kind, toolKindOf(c.Kind))
		if kind != toolKindOf(c.Kind) {
			kind = envelope.ToolEdit
		}
	}
	return toolUse{
		name: "apply_patch", kind: cmp.Or(kind, envelope.ToolEdit),
		input:  `{"changes":[` + strings.Join(changes, ",") + `]}`,
		result: f.Status, failed: failedStatus(f.Status), detail: envelope.Detail{Status: f.Status},
	}
}

func toolKindOf(change fact.ChangeKind) envelope.ToolKind {
	switch {
	case change.Type == "delete":
		return envelope.ToolDelete
	case change.MovePath != "":
		return envelope.ToolMove
	}
	return envelope.ToolEdit
}

func mcpToolCall(c *fact.MCPToolCall) toolUse {
	return toolUse{
		name: c.Server + "." + c.Tool, kind: envelope.ToolOther, input: arguments(c.Arguments),
		result: cmp.Or(c.Error, c.Result).Text(), failed: failedStatus(c.Status) || c.Error != "",
		detail: envelope.Detail{Status: c.Status, DurationMs: c.DurationMs},
	}
}

// dynamicToolCall gives a line for each part of the result: its text, or the JSON of a
// part that is not text.
func dynamicToolCall(c *fact.DynamicToolCall) toolUse {
	name := cmp.Or(c.Tool, "dynamicToolCall")
	if c.Namespace != "" {
		name = c.Namespace + "." + name
	}
	parts := make([]string, len(c.Content))
	for i, raw := range c.Content {
		var part inputPart
		if lenient.Decode(raw, &part) == nil && part.Type == "inputText" {
			parts[i] = part.Text
		} else {
			parts[i] = raw.Text()
		}
	}
	return toolUse{
		name: name, kind: envelope.ToolOther, input: arguments(c.Arguments),
		result: strings.Join(parts, "\n"), failed: failedStatus(c.Status) || c.Success != nil && !*c.Success,
		detail: envelope.Detail{Status: c.Status, DurationMs: c.DurationMs},
	}
}

func collabAgentToolCall(c *fact.CollabAgentToolCall) toolUse {
	in := input{}.TextIfSet("prompt", c.Prompt).TextIfSet("model", c.Model)
	if len(c.Receivers) > 0 && c.Tool != "spawnAgent" {
		in = in.Texts("thread_ids", c.Receivers)
	}
	return toolUse{
		name: cmp.Or(c.Tool, "collabAgentToolCall"), kind: envelope.ToolOther, input: in.String(),
		result: c.States.JSON(), failed: failedStatus(c.Status),
		detail: envelope.Detail{Status: c.Status, ChildThreadIDs: c.Receivers},
	}
}

// subAgentActivity is a tool, except where it only reports that the agent is done.
func (m *Mapper) subAgentActivity(it *item, a *fact.SubAgentActivity) {
	detail := envelope.Detail{ChildThreadIDs: []string{a.ThreadID}}
	if a.Kind == "completed" {
		m.itemNote(it, envelope.NoteSubagentCompleted, "Sub-agent "+cmp.Or(a.Path, a.ThreadID)+" completed.").SetDetail(detail)
		return
	}
	it.turn.toolCalled()
	in := input{}.Text("kind", a.Kind).Text("path", a.Path).Text("thread_id", a.ThreadID).TextIfSet("model", a.Model)
	m.completeTool(it, toolUse{name: "subagent", kind: envelope.ToolOther, input: in.String(), result: a.Kind, detail: detail})
	if a.Kind == "started" {
		m.adopt(it.thread, a.ThreadID, fact.Settings{Model: a.Model})
	}
}

// adoptSpawned adopts the sub-agents that a completed tool has spawned, if it has.
func (m *Mapper) adoptSpawned(parent *thread, content any) {
	if c, ok := content.(*fact.CollabAgentToolCall); ok && c.Tool == "spawnAgent" {
		for _, child := range c.Receivers {
			m.adopt(parent, child, fact.Settings{Model: c.Model, Effort: c.Effort})
		}
	}
}

type webSearchAction struct {
	Type string `json:"type" values:"openPage"`
}

func webSearch(w *fact.WebSearch) toolUse {
	kind := envelope.ToolSearch
	if w.Action.Get("type").Name() == "openPage" {
		kind = envelope.ToolFetch
	}
	in := input{}.Text("query", w.Query).Value("action", string(w.Action))
	return toolUse{name: "web_search", kind: kind, input: in.String(), result: w.Results.Text()}
}

func imageView(v *fact.ImageView) toolUse {
	return toolUse{name: "view_image", kind: envelope.ToolRead, input: input{}.Text("path", v.Path).String()}
}

func imageGeneration(g *fact.ImageGeneration) toolUse {
	return toolUse{
		name: "image_generation", kind: envelope.ToolOther, input: input{}.TextIfSet("prompt", g.Prompt).String(),
		result: cmp.Or(g.Failure.Text(), g.SavedPath, g.Status), failed: failedStatus(g.Status) || g.Failure != "",
		detail: envelope.Detail{Status: g.Status},
	}
}

func sleep(s *fact.Sleep) toolUse {
	return toolUse{name: "sleep", kind: envelope.ToolOther, input: input{}.Value("duration_ms", string(s.DurationMs)).String()}
}

// unknown keeps an item of a type that has no row: all of it is the input.
func (m *Mapper) unknown(it *item, u *fact.Unknown) {
	m.count(&m.drift.Items, "item", it.kind)
	it.turn.responded = true
	status := u.Whole.Get("status")
	m.completeTool(it, toolUse{
		name: u.Type, kind: envelope.ToolOther, input: u.Whole.JSON(), unbilled: true,
		result: status.Text(), failed: failedStatus(status.Name()),
	})
}
