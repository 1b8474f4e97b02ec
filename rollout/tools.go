package rollout

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/internal/codex"
)

// itemless are Codex's tools whose calls are no item live, or one with a row of its own.
var itemless = []string{
	"write_stdin", "update_plan", "apply_patch", "wait", "tool_search", "request_permissions",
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

// describe returns the item that a call starts, or nil if it has none.
func (th *thread) describe(c *call) object {
	args := c.arguments
	switch server, isMCP := strings.CutPrefix(c.namespace, "mcp__"); {
	case c.isCommand():
		command := cmp.Or(args.Get("cmd").Str, commandLine(args.Get("command")))
		return item("commandExecution", c.id).text("command", command).text("cwd", th.resolve(args.Get("workdir").Str))
	case isMCP:
		return item("mcpToolCall", c.id).text("server", strings.TrimSuffix(server, "__")).text("tool", c.name).raw("arguments", args.Raw)
	case c.namespace == "" && slices.Contains(itemless, c.name):
		return nil
	case c.name == "view_image":
		return item("imageView", c.id).text("path", th.resolve(args.Get("path").Str))
	case c.name == "sleep" && c.namespace == "clock":
		return item("sleep", c.id).copy(args, "duration_ms")
	case collabTools[c.name] != "":
		return item("collabAgentToolCall", c.id).text("tool", collabTools[c.name]).raw("prompt", args.Get("message").Raw).
			copy(args, "model").list("receiverThreadIds", targets(args))
	case c.name == "exec" && c.namespace == "":
		// Only a legacy file lacks the items of what the script ran.
		if th.paginated {
			return nil
		}
		return item("dynamicToolCall", codex.Script(c.id)).text("tool", c.name).raw("arguments", args.Raw)
	}
	return item("dynamicToolCall", c.id).text("namespace", c.namespace).text("tool", c.name).raw("arguments", args.Raw)
}

func targets(arguments gjson.Result) (ids []string) {
	for _, name := range [...]string{"targets", "target", "id"} {
		for _, id := range arguments.Get(name).Array() {
			ids = append(ids, id.Raw)
		}
	}
	return ids
}

// conclude adds the outcome to the item of a legacy call. It returns nil if the
// outcome shows that there was no item.
func conclude(it object, c *call, text string, result gjson.Result) object {
	switch {
	case strings.HasPrefix(c.namespace, "mcp__"):
		return it.text("status", "completed").text("result", text)
	case c.name == "view_image" && !result.IsArray():
		return nil
	case collabTools[c.name] != "":
		if !isJSON(text) {
			return it.text("status", "failed")
		}
		answer := gjson.Parse(text)
		states := answer.Get("status")
		if child := answer.Get("agent_id"); child.Exists() {
			it = it.list("receiverThreadIds", []string{child.Raw})
			states = gjson.Parse(object{}.text(child.Str, "pending_init").String())
		} else if previous := answer.Get("previous_status"); previous.Exists() {
			states = gjson.Parse(object{}.raw(c.arguments.Get("target").Str, previous.Raw).String())
		}
		return it.text("status", "completed").with("agentsStates", agentStates(states))
	}
	failed := c.name == "exec" && strings.HasPrefix(text, "Script failed")
	return it.text("status", outcome(!failed)).list("contentItems", []string{object{}.text("type", "inputText").text("text", text).String()})
}
