package rollout

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/internal/jsontext/lenient"
)

// contents decodes an item as a file has it. The event that ends an item in a legacy
// file has nearly the same members.
var contents = map[string]func(from lenient.Raw) any{
	"Plan":                decodeAs[fact.Plan],
	"HookPrompt":          decodeAs[fact.HookPrompt],
	"FunctionCallOutput":  decodeAs[fact.FunctionCallOutput],
	"CommandExecution":    commandExecution,
	"FileChange":          fileChange,
	"McpToolCall":         mcpToolCall,
	"DynamicToolCall":     dynamicToolCall,
	"CollabAgentToolCall": collabAgentToolCall,
	"SubAgentActivity":    subAgentActivity,
	"WebSearch":           webSearch,
	"ImageGeneration":     imageGeneration,
	"ImageView":           func(from lenient.Raw) any { return &fact.ImageView{Path: localPath(from.Get("path").Text())} },

	// These are the kinds of Extension, whose members have the app-server's spelling.
	"clock.sleep":          decodeAs[fact.Sleep],
	"web.search":           decodeAs[fact.WebSearch],
	"image_gen.generation": decodeAs[fact.ImageGeneration],
}

func decodeAs[T any](from lenient.Raw) any {
	content := new(T)
	lenient.Decode(from, content)
	return content
}

// endOf is the rule for a legacy event that ends an item, whose id it has as a member.
func endOf(itemType, idMember string) rule {
	return func(th *thread, r *row) {
		var p inTurn
		if r.decode(&p) {
			th.item(p.id(), itemType, fact.Item{ID: r.payload.Get(idMember).Text(), JSON: r.payload}, time.Time{})
		}
	}
}

type completion struct {
	inTurn
	Item          lenient.Raw `json:"item"`
	StartedAtMs   int64       `json:"started_at_ms"`
	CompletedAtMs int64       `json:"completed_at_ms"`
}

func (th *thread) itemCompleted(p *completion) {
	if p.CompletedAtMs > 0 {
		th.now = time.UnixMilli(p.CompletedAtMs).UTC()
	}
	var began time.Time
	if p.StartedAtMs > 0 {
		began = time.UnixMilli(p.StartedAtMs).UTC()
	}
	itemType := p.Item.Get("type").Name()
	item := fact.Item{ID: p.Item.Get("id").Text(), JSON: p.Item}
	switch {
	case codex.IsNumberedItem(item.ID):
		th.noticeMigration()
		item.ID = "" // so that it is read as the event that it was made from
	case itemType == "UserMessage" || itemType == "AgentMessage" || itemType == "Reasoning":
		th.Itemized = th.paginated
	}
	th.item(p.id(), itemType, item, began)
}

func (th *thread) noticeMigration() {
	th.Migrated = true
	th.Itemized = false
}

func (th *thread) item(turnID, itemType string, item fact.Item, began time.Time) {
	switch itemType {
	case "UserMessage":
		th.promptItem(turnID, item)
	case "AgentMessage":
		th.answerItem(turnID, item)
	case "Reasoning":
		th.reasoningItem(turnID, item)
	case "ContextCompaction":
		th.contextCompacted(turnID, item.ID)
	case "EnteredReviewMode":
		th.enteredReview(turnID, item.ID, item.JSON)
	case "ExitedReviewMode":
		th.exitedReview(turnID, item.ID, item.JSON)
	default:
		th.otherItem(turnID, itemType, item, began)
	}
	if itemType != "UserMessage" {
		th.claimCall(item.ID) // a message to the user may be sent by a tool
	}
}

func (th *thread) otherItem(turnID, itemType string, item fact.Item, began time.Time) {
	item.Content = th.contentOf(itemType, item.JSON)
	switch content := item.Content.(type) {
	case *fact.HookPrompt:
		if th.Migrated && !th.Itemized {
			return // the migration made it from the message before
		}
	case *fact.Plan:
		th.answerRowsDue++
	case *fact.WebSearch:
		th.searchRowsDue++
	case *fact.ImageGeneration:
		th.imageRowsDue++
	case *fact.CommandExecution:
		if content.Source == fact.UserShell {
			th.shellRowsDue++
		}
	}
	turn := th.turnOfCall(th.turnOf(turnID), item.ID)
	if !th.endedByOutput(turn, item.ID) {
		th.endItem(th.now, &fact.ItemEnded{InTurn: th.in(turn), Item: item, Began: began})
	}
}

func (th *thread) contentOf(itemType string, from lenient.Raw) any {
	name := itemType
	if itemType == "Extension" {
		name = from.Get("kind").Name()
	}
	if decode := contents[name]; decode != nil {
		return decode(from)
	}
	th.reader.drift("item " + name)
	whole := jsontext.Object{}.Text("type", camel(itemType))
	for member, value := range from.Members() {
		if member != "type" {
			whole = whole.Value(camel(member), string(value))
		}
	}
	return &fact.Unknown{Type: strings.Clone(camel(itemType)), Whole: lenient.Raw(whole.String())}
}

func (th *thread) complete(turnID string, item fact.Item) {
	th.endItem(th.now, &fact.ItemEnded{InTurn: th.in(turnID), Item: item})
}

// endItem maps an item, after what was said before it and has been held back.
func (th *thread) endItem(at time.Time, f *fact.ItemEnded) {
	th.flushUnclaimedAnswer()
	if th.reviewing {
		th.flushThoughts()
	}
	th.justPrompted = false
	th.apply(at, f)
}

func outcome(ok bool) string {
	if ok {
		return "completed"
	}
	return "failed"
}

// camel respells a name in snake case or Pascal case as the app-server has it.
func camel(name string) string {
	words := strings.Split(name, "_")
	for i, word := range words {
		switch {
		case word == "":
		case i == 0:
			words[i] = strings.ToLower(word[:1]) + word[1:]
		default:
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

// retag respells an object's type as the app-server has it.
func retag(from lenient.Raw) lenient.Raw {
	if !from.IsObject() {
		return from
	}
	var o jsontext.Object
	for name, value := range from.Members() {
		if name == "type" {
			value = lenient.Quote(camel(value.Name()))
		}
		o = o.Value(name, string(value))
	}
	return lenient.Raw(o.String())
}

func milliseconds(duration lenient.Raw) *int64 {
	if !duration.IsObject() {
		return nil
	}
	return new(int64(duration.Get("secs").Float())*1000 + int64(duration.Get("nanos").Float())/1e6)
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

func commandExecution(from lenient.Raw) any {
	var p struct {
		Command  lenient.Raw `json:"command"`
		Cwd      string      `json:"cwd"`
		Source   string      `json:"source"`
		Status   string      `json:"status"`
		Output   string      `json:"aggregated_output"`
		ExitCode *int64      `json:"exit_code"`
		Duration lenient.Raw `json:"duration"`
	}
	lenient.Decode(from, &p)
	return &fact.CommandExecution{
		Command: commandLine(p.Command), Cwd: localPath(p.Cwd), Source: camel(p.Source),
		Status: p.Status, Output: p.Output, ExitCode: p.ExitCode, DurationMs: milliseconds(p.Duration),
	}
}

func fileChange(from lenient.Raw) any {
	patch := &fact.FileChange{Status: cmp.Or(from.Get("status").Text(), outcome(from.Get("success") == "true"))}
	for path, c := range from.Get("changes").Members() {
		kind := fact.ChangeKind{Type: c.Get("type").Text(), MovePath: c.Get("move_path").Text()}
		diff := c.Get("content").Text() + c.Get("unified_diff").Text()
		if kind.MovePath != "" {
			diff += "\n\nMoved to: " + kind.MovePath
		}
		patch.Changes = append(patch.Changes, fact.Change{Path: path, Kind: kind, Diff: diff})
	}
	slices.SortFunc(patch.Changes, func(a, b fact.Change) int { return strings.Compare(a.Path, b.Path) })
	return patch
}

func mcpToolCall(from lenient.Raw) any {
	call := &fact.MCPToolCall{}
	lenient.Decode(from, call)
	call.DurationMs = milliseconds(from.Get("duration"))
	result := call.Result
	if invocation := from.Get("invocation"); invocation != "" { // a legacy event
		lenient.Decode(invocation, call)
		if message := result.Get("Err"); message != "" {
			call.Error = lenient.Raw(jsontext.Object{}.Value("message", string(message)).String())
		}
		result = result.Get("Ok")
		call.Status = outcome(call.Error == "" && result.Get("isError") != "true")
	}
	call.Result = ""
	if result.IsObject() {
		var kept jsontext.Object
		for _, name := range [...]string{"content", "structuredContent", "_meta"} {
			kept = kept.Value(name, string(cmp.Or(result.Get(name), "null")))
		}
		call.Result = lenient.Raw(kept.String())
	}
	return call
}

func dynamicToolCall(from lenient.Raw) any {
	call := &fact.DynamicToolCall{Content: from.Get("content_items").Elements(), DurationMs: milliseconds(from.Get("duration"))}
	lenient.Decode(from, call)
	return call
}

func collabAgentToolCall(from lenient.Raw) any {
	call := &fact.CollabAgentToolCall{States: agentStates(from.Get("agents_states"))}
	lenient.Decode(from, call)
	lenient.Decode(from.Get("receiver_thread_ids"), &call.Receivers)
	call.Tool = camel(call.Tool)
	return call
}

// agentStates respells states that are a word, or a word with a message.
func agentStates(from lenient.Raw) lenient.Raw {
	var states jsontext.Object
	for id, state := range from.Members() {
		described := jsontext.Object{}.Text("status", camel(state.Name())).Value("message", "null")
		for word, message := range state.Members() {
			described = jsontext.Object{}.Text("status", camel(word)).Value("message", string(message))
		}
		states = states.Value(id, described.String())
	}
	return lenient.Raw(states.String())
}

func subAgentActivity(from lenient.Raw) any {
	return &fact.SubAgentActivity{
		Kind: from.Get("kind").Text(), ThreadID: from.Get("agent_thread_id").Text(),
		Path: from.Get("agent_path").Text(), Model: from.Get("model").Text(),
	}
}

func webSearch(from lenient.Raw) any {
	return &fact.WebSearch{Query: from.Get("query").Text(), Action: retag(from.Get("action")), Results: from.Get("results")}
}

func imageGeneration(from lenient.Raw) any {
	return &fact.ImageGeneration{
		Status: from.Get("status").Text(), Prompt: from.Get("revised_prompt").Text(),
		SavedPath: from.Get("saved_path").Text(), Failure: from.Get("failure"),
	}
}
