package rollout

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/internal/jsontext/lenient"
)

// scriptTool runs JavaScript, from which the model calls other tools.
const scriptTool = "exec"

var commandTools = []string{"exec_command", "shell_command", "shell", "local_shell", "container.exec"}

// itemless are Codex's tools whose calls are no tool_call live.
var itemless = []string{
	"write_stdin", "update_plan", "wait", "tool_search", "request_permissions",
	"request_user_input", "request_user_input_async", "send_message_to_user_async",
	"create_goal", "get_goal", "update_goal",
}

// collabTools names the tools for sub-agents as the app-server does.
var collabTools = map[string]string{
	"spawn_agent": "spawnAgent", "send_input": "sendInput", "resume_agent": "resumeAgent",
	"wait_agent": "wait", "close_agent": "closeAgent",
}

// refused reports whether a call's output says that Codex never made it.
func refused(output string) bool {
	return strings.HasPrefix(output, "unsupported call") || strings.HasPrefix(output, "unsupported custom tool call") ||
		strings.HasPrefix(output, "failed to parse function arguments")
}

// describe returns the content of the item that a call starts, or nil if it has none.
func (th *thread) describe(c *call) any {
	args := c.arguments
	switch server, isMCP := strings.CutPrefix(c.namespace, "mcp__"); {
	case c.isCommand:
		return th.commandOf(c)
	case isMCP:
		return &fact.MCPToolCall{Server: strings.TrimSuffix(server, "__"), Tool: c.name, Arguments: args}
	case c.namespace == "goals", c.namespace == "" && (slices.Contains(itemless, c.name) || slices.Contains(commandTools, c.name)):
		return nil
	case c.is(scriptTool) && th.Itemized && (c.ranItems || !c.abandoned): // what it runs has items
		return nil
	case c.is("apply_patch"):
		return &fact.FileChange{Changes: th.parsePatch(args.Get("input").Text())}
	case c.name == "view_image":
		return &fact.ImageView{Path: th.resolve(args.Get("path").Text())}
	case c.name == "sleep" && c.namespace == "clock":
		return &fact.Sleep{DurationMs: args.Get("duration_ms")}
	case collabTools[c.name] != "":
		return &fact.CollabAgentToolCall{
			Tool: collabTools[c.name], Prompt: args.Get("message").Name(), Model: args.Get("model").Name(), Receivers: targets(args),
		}
	}
	return &fact.DynamicToolCall{Namespace: c.namespace, Tool: c.name, Arguments: args}
}

func (c *call) command() lenient.Raw {
	return cmp.Or(c.arguments.Get("cmd"), c.arguments.Get("command"))
}

func (th *thread) commandOf(c *call) *fact.CommandExecution {
	folder := cmp.Or(c.arguments.Get("workdir"), c.arguments.Get("working_directory"))
	return &fact.CommandExecution{Command: commandLine(c.command()), Cwd: th.resolve(folder.Text())}
}

// resolve returns name as seen from the thread's folder, on whichever system.
func (th *thread) resolve(name string) string {
	if path.IsAbs(name) || len(name) > 1 && name[1] == ':' {
		return name
	}
	return cmp.Or(path.Join(th.cwd, name), name)
}

func targets(arguments lenient.Raw) (ids []string) {
	lenient.Decode(arguments.Get("targets"), &ids)
	if id := cmp.Or(arguments.Get("target"), arguments.Get("id")); id.IsString() {
		ids = append(ids, id.Text())
	}
	return ids
}

// conclude adds a call's outcome to its content. It reports false if the outcome shows
// that there was no item.
func conclude(content any, c *call, text string, output lenient.Raw) bool {
	switch content := content.(type) {
	case *fact.MCPToolCall:
		content.Status = "completed"
		content.Result = lenient.Quote(text)
	case *fact.DynamicToolCall:
		content.Status = outcome(!c.is(scriptTool) || !strings.HasPrefix(text, "Script failed"))
		content.Content = []lenient.Raw{lenient.Quote(text)}
	case *fact.FileChange:
		content.Status = parseOutput(text).status()
		if strings.HasPrefix(text, "Success.") {
			content.Status = "completed"
		}
	case *fact.ImageView:
		return output.IsArray() || strings.HasPrefix(text, "attached local image")
	case *fact.CollabAgentToolCall:
		concludeCollab(content, text)
	}
	return true
}

func concludeCollab(call *fact.CollabAgentToolCall, text string) {
	call.Status = outcome(isJSON(text))
	if !isJSON(text) {
		return
	}
	answer := lenient.Raw(strings.TrimSpace(text))
	states := string(answer.Get("status"))
	if child := answer.Get("agent_id").Text(); child != "" {
		call.Receivers = []string{child}
		states = jsontext.Object{}.Text(child, "pending_init").String()
	} else if previous := answer.Get("previous_status"); previous != "" && len(call.Receivers) > 0 {
		states = jsontext.Object{}.Value(call.Receivers[0], string(previous)).String()
	}
	call.States = agentStates(lenient.Raw(states))
}

// parsePatch reads the model's own format, which is all that old files have of a patch.
func (th *thread) parsePatch(patch string) (changes []fact.Change) {
	const marker = "\n*** "
	patch = strings.ReplaceAll(patch, marker+"End of File", "")
	for section := range strings.SplitSeq("\n"+patch, marker) {
		heading, body, _ := strings.Cut(section, "\n")
		verb, name, _ := strings.Cut(heading, ": ")
		if body != "" {
			body += "\n"
		}
		change := fact.Change{Path: th.resolve(strings.TrimSpace(name)), Diff: body}
		switch verb {
		case "Add File":
			change.Kind.Type = "add"
			change.Diff = strings.ReplaceAll(strings.TrimPrefix(body, "+"), "\n+", "\n")
		case "Update File":
			change.Kind.Type = "update"
		case "Delete File":
			change.Kind.Type = "delete"
		case "Move to":
			if n := len(changes); n > 0 {
				changes[n-1].Kind.MovePath = change.Path
				changes[n-1].Diff = body
			}
			continue
		default:
			continue
		}
		changes = append(changes, change)
	}
	return changes
}

func (th *thread) planUpdated(c *call) {
	plan := &fact.PlanUpdated{}
	lenient.Decode(c.arguments, plan)
	plan.InTurn = th.in(c.turn)
	for i, step := range plan.Steps {
		plan.Steps[i] = envelope.Step{Step: step.Step, Status: camel(step.Status)}
	}
	th.apply(th.now, plan)
}

func (th *thread) questions(c *call) *fact.UserAsked {
	asked := &fact.UserAsked{}
	lenient.Decode(c.arguments, asked)
	asked.InTurn = th.in(c.turn)
	return asked
}

func (th *thread) userAnswered(c *call, text string) {
	answered := &fact.UserAnswered{UserAsked: *th.questions(c), Answer: lenient.Quote(text)}
	if isJSON(text) {
		answered.Answer = lenient.Raw(strings.TrimSpace(text))
	}
	th.apply(th.now, answered)
}

// searchRow maps a web search that had no event, as in old versions.
func (th *thread) searchRow(r *row) {
	th.hostedTool(r, &th.searchRowsDue, func() any {
		action := r.payload.Get("action")
		query := cmp.Or(action.Get("query"), action.Get("url"))
		return &fact.WebSearch{Query: query.Text(), Action: retag(action)}
	})
}

func (th *thread) imageRow(r *row) {
	th.hostedTool(r, &th.imageRowsDue, func() any { return imageGeneration(r.payload) })
}

// hostedTool maps a tool that the provider ran, unless its row is due for an item.
func (th *thread) hostedTool(r *row, due *int, content func() any) {
	if *due > 0 {
		*due--
		return
	}
	if !r.validate() {
		return
	}
	th.flushMessages()
	turn := th.turnOf("")
	th.hostedTools++
	id := cmp.Or(r.payload.Get("id").Text(), "hosted-"+strconv.Itoa(th.hostedTools))
	th.setFate(id, fate{turn: turn, byOutput: true})
	th.complete(turn, fact.Item{ID: id, Content: content(), Billed: th.billsBefore() < th.bills})
}
