package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
)

// items adds to an item of the app-server the members of the same item as a file
// has it. The event that ends an item in a legacy file has nearly the same ones.
var items = map[string]func(o object, from gjson.Result) object{
	"UserMessage": func(o object, from gjson.Result) object {
		var parts []string
		for _, part := range from.Get("content").Array() {
			parts = append(parts, strings.Replace(tagged(part), `"image_url":`, `"url":`, 1))
		}
		return o.copy(from, "client_id").list("content", parts)
	},
	"AgentMessage": func(o object, from gjson.Result) object {
		return o.text("text", strings.Join(texts(from.Get("content")), "")).copy(from, "phase")
	},
	"Reasoning": func(o object, from gjson.Result) object {
		return o.raw("summary", from.Get("summary_text").Raw).raw("content", from.Get("raw_content").Raw)
	},
	"Plan":               members("text"),
	"HookPrompt":         members("fragments"),
	"FunctionCallOutput": members("name", "output"),
	"SubAgentActivity":   members("kind", "agent_thread_id", "agent_path", "model"),
	"ImageGeneration":    members("status", "revised_prompt", "saved_path", "failure"),
	"ImageView": func(o object, from gjson.Result) object {
		return o.text("path", localPath(from.Get("path").Str))
	},
	"WebSearch": func(o object, from gjson.Result) object {
		return o.copy(from, "query", "results").raw("action", tagged(from.Get("action")))
	},
	"DynamicToolCall": func(o object, from gjson.Result) object {
		return timed(o, from).copy(from, "namespace", "tool", "arguments", "status", "content_items", "success")
	},
	"EnteredReviewMode": func(o object, from gjson.Result) object {
		return o.text("review", reviewHint(from))
	},
	"ExitedReviewMode": func(o object, from gjson.Result) object {
		return o.text("review", reviewOutcome(from))
	},
	"CommandExecution":    commandExecution,
	"FileChange":          fileChange,
	"McpToolCall":         mcpToolCall,
	"CollabAgentToolCall": collabAgentToolCall,
}

// extensions names the items that a file has as an Extension, in the app-server's
// own spelling.
var extensions = map[string]string{
	"clock.sleep": "sleep", "web.search": "webSearch", "image_gen.generation": "imageGeneration",
}

func members(names ...string) func(object, gjson.Result) object {
	return func(o object, from gjson.Result) object { return o.copy(from, names...) }
}

// event is the rule for a legacy event that ends an item, whose id it has as member.
func event(kind, member string) func(*thread, *row) {
	return func(th *thread, r *row) {
		body := r.body()
		th.item(r, kind, body.Get(member).Str, body)
	}
}

func (th *thread) itemCompleted(r *row) {
	p := &r.Payload
	it := gjson.Parse(string(p.Item))
	if p.CompletedAtMs > 0 {
		th.now = time.UnixMilli(p.CompletedAtMs)
	}
	if p.StartedAtMs > 0 {
		th.calledAt = time.UnixMilli(p.StartedAtMs).UTC()
	}
	th.item(r, it.Get("type").Str, it.Get("id").Str, it)
	th.calledAt = time.Time{}
}

func (th *thread) item(r *row, kind, id string, from gjson.Result) {
	if kind == "EnteredReviewMode" && th.turn != "" && r.Payload.TurnID != th.turn && r.Payload.TurnID != "" {
		th.begin(r.Payload.TurnID, r)
	}
	turn := th.turnOf(r)
	switch kind {
	case "UserMessage":
		th.prompted = true
	case "ContextCompaction":
		th.compaction(turn, id)
		return
	case "EnteredReviewMode":
		th.review = true
		id = cmp.Or(id, th.unnamed(envelope.SystemNote, "A review began:\n"+reviewHint(from)))
	case "ExitedReviewMode":
		th.readReview()
		id = cmp.Or(id, th.unnamed(envelope.SystemNote, "The review ended:\n"+reviewOutcome(from)))
	}
	turn, isNew := th.answered(turn, id)
	if !isNew {
		return
	}
	if add, known := items[kind]; known {
		th.complete(turn, add(item(camel(kind), id), from))
		return
	}
	if kind == "Extension" {
		kind = cmp.Or(extensions[from.Get("kind").Str], kind)
	}
	whole := item(camel(kind), id)
	for name, value := range from.ForEach {
		if name.Str != "type" && name.Str != "id" {
			whole = whole.raw(camel(name.Str), value.Raw)
		}
	}
	th.complete(turn, whole)
}

func timed(o object, from gjson.Result) object {
	if d := from.Get("duration"); d.IsObject() {
		return o.number("durationMs", d.Get("secs").Int()*1000+d.Get("nanos").Int()/1e6)
	}
	return o
}

// localPath returns the path in a file: URL, and anything else as it is.
func localPath(s string) string {
	u, err := url.Parse(s)
	switch {
	case err != nil || u.Scheme != "file":
		return s
	case len(u.Path) > 2 && u.Path[2] == ':':
		return strings.ReplaceAll(u.Path[1:], "/", `\`)
	}
	return u.Path
}

func commandExecution(o object, from gjson.Result) object {
	return timed(o, from).text("command", commandLine(from.Get("command"))).text("cwd", localPath(from.Get("cwd").Str)).
		text("source", camel(from.Get("source").Str)).copy(from, "status", "exit_code", "aggregated_output")
}

func fileChange(o object, from gjson.Result) object {
	byPath := from.Get("changes").Map()
	var changes []string
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		c := byPath[path]
		diff, movedTo := c.Get("content").Str+c.Get("unified_diff").Str, c.Get("move_path").Str
		if movedTo != "" {
			diff += "\n\nMoved to: " + movedTo
		}
		kind := object{}.copy(c, "type").text("move_path", movedTo)
		changes = append(changes, object{}.text("path", path).with("kind", kind).text("diff", diff).String())
	}
	return o.list("changes", changes).text("status", cmp.Or(from.Get("status").Str, outcome(from.Get("success").Bool())))
}

func outcome(ok bool) string {
	if ok {
		return "completed"
	}
	return "failed"
}

func mcpToolCall(o object, from gjson.Result) object {
	invocation, result := from, from.Get("result")
	status, failure := from.Get("status").Str, from.Get("error").Raw
	if legacy := from.Get("invocation"); legacy.Exists() {
		if message := result.Get("Err"); message.Exists() {
			failure = object{}.raw("message", message.Raw).String()
		}
		invocation, result = legacy, result.Get("Ok")
		status = outcome(failure == "" && !result.Get("isError").Bool())
	}
	if result.IsObject() {
		var r object
		for _, name := range [...]string{"content", "structuredContent", "_meta"} {
			r = r.raw(name, cmp.Or(result.Get(name).Raw, "null"))
		}
		o = o.with("result", r)
	}
	return timed(o, from).copy(invocation, "server", "tool", "arguments").text("status", status).raw("error", failure)
}

func collabAgentToolCall(o object, from gjson.Result) object {
	return o.text("tool", camel(from.Get("tool").Str)).copy(from, "status", "prompt", "model", "receiver_thread_ids").
		with("agentsStates", agentStates(from.Get("agents_states")))
}

// agentStates respells states that are a word, or a word with a message.
func agentStates(from gjson.Result) (states object) {
	if !from.IsObject() {
		return nil
	}
	for id, state := range from.ForEach {
		status, message := state.Str, "null"
		if state.IsObject() {
			for word, text := range state.ForEach {
				status, message = word.Str, text.Raw
			}
		}
		states = states.with(id.Str, object{}.text("status", camel(status)).raw("message", message))
	}
	return states
}

func reviewHint(from gjson.Result) string {
	return cmp.Or(from.Get("user_facing_hint").Str, "Review requested.")
}

func reviewOutcome(from gjson.Result) string {
	output := from.Get("review_output")
	text := strings.TrimSpace(output.Get("overall_explanation").Str)
	for _, f := range output.Get("findings").Array() {
		at := f.Get("code_location")
		text += fmt.Sprintf("\n\n- %s — %s:%d-%d\n  %s", f.Get("title").Str, at.Get("absolute_file_path").Str,
			at.Get("line_range.start").Int(), at.Get("line_range.end").Int(), f.Get("body").Str)
	}
	return cmp.Or(strings.TrimSpace(text), "Reviewer failed to output a response.")
}
