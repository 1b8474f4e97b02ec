package claude

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// add takes a line of the conversation: the user's, the model's, Claude Code's or an attachment.
func (t *thread) add(l line) {
	kind := l.str("type")
	if kind != "user" || !l.opensTurn() {
		t.switchBranch(l)
	}
	switch kind {
	case "user":
		t.addUser(l)
	case "assistant":
		t.addAssistant(l)
	case "system":
		t.addSystem(l)
	case "attachment":
		t.addAttachment(l)
	}
	if t.Turn != nil {
		t.Turn.Leaf = l.str("uuid")
	}
}

func (t *thread) addUser(l line) {
	uuid := l.str("uuid")
	switch l.role() {
	case rolePrompt:
		t.beginTurn(uuid)
		t.prompt(t.Turn.ID, l.content())
	case roleDirective:
		t.beginTurn(uuid)
		text := textOf(l.content())
		_, directive, _ := strings.Cut(text, "Your directive: ")
		t.prompt(t.Turn.ID, gjson.Result{Str: cmp.Or(directive, text)})
	case roleNotification:
		t.beginTurn(cmp.Or(l["origin"].Get("runId").Str, uuid))
		t.note(t.Turn.ID, noteNotification, t.Turn.ID, textOf(l.content()))
	case roleResults:
		t.addResults(l)
	case roleInterrupt:
		t.interrupt(textOf(l.content()))
	case roleCommand:
		text := textOf(l.content())
		t.command(uuid, text, gjson.Result{})
		if strings.HasPrefix(text, "<command-message>") {
			t.Command = uuid
		}
	case roleContext:
		if feedback, ok := strings.CutPrefix(textOf(l.content()), "Stop hook feedback:"); ok && t.Turn != nil {
			t.note("", envelope.NoteHookBlocked, uuid, strings.TrimSpace(feedback)).SetDetail(envelope.Detail{Hook: "Stop"})
			t.Turn.expect(envelope.Completed, true)
		}
	}
}

// prompt adds a user's message to the open turn.
func (t *thread) prompt(id string, content gjson.Result) {
	e := t.item(t.Turn.ID, id, envelope.UserMessage)
	e.Text = textOf(content)
	e.Keep(envelope.MemberText)
	if t.AgentID == "" {
		e.ClientID = id
	}
	var detail envelope.Detail
	for _, block := range content.Get(`#(type!="text")#`).Array() {
		if content.IsArray() {
			detail.Attachments = append(detail.Attachments, json.RawMessage(block.Raw))
		}
	}
	e.SetDetail(detail)
}

func (t *thread) interrupt(text string) {
	if t.Turn == nil {
		return
	}
	if !strings.Contains(text, "for tool use") {
		t.noteCut(t.Turn.ID)
	}
	t.Turn.Last = t.Now
	t.Turn.expect(envelope.Interrupted, true)
	t.endTurn()
}

// finalStops are the stop reasons after which the model is not asked again.
var finalStops = map[string]bool{"end_turn": true, "stop_sequence": true, "refusal": true}

func (t *thread) addAssistant(l line) {
	if l.synthetic() {
		t.addFailure(l)
		return
	}
	uuid := l.str("uuid")
	message := l["message"]
	responseID := cmp.Or(message.Get("id").Str, uuid)
	t.continueWith(responseID)
	r := t.respond(responseID)
	stop := message.Get("stop_reason").Str
	r.count(message.Get("model").Str, message.Get("usage"))
	r.Stopped = stop != ""
	r.Effort = l.str("effort")
	r.Time = cmp.Or(r.Time, t.Now)

	last := ""
	for i, block := range message.Get("content").Array() {
		last = block.Get("type").Str
		t.addBlock(block, keys.Nth(uuid, i), l.is("isAbortedMidStream") || l.is("aborted"))
	}
	if l.is("isAbortedMidStream") { // the total has an estimate in place of its output
		t.Account.Billed.add(r.Model, tokens{Output: int64(r.Length+1)/3 - r.Tokens.Output})
	}
	t.Turn.Last = t.Now
	switch {
	case finalStops[stop] && len(t.Turn.Calls) == 0:
		t.Turn.expect(envelope.Completed, true)
	case stop == "" && last == "text" && len(t.Turn.Calls) == 0:
		t.Turn.expect(envelope.Completed, false)
	default:
		t.Turn.expect("", false)
	}
	r.Thinking = strings.HasSuffix(last, "thinking")
}

// speechKinds has the kind of each block that the model says or thinks.
var speechKinds = map[string]envelope.Kind{
	"text": envelope.AssistantText, "thinking": envelope.AssistantThinking, "redacted_thinking": envelope.AssistantThinking,
}

// addBlock takes a block of the open response, which lineID tells from all others.
func (t *thread) addBlock(block gjson.Result, lineID string, aborted bool) {
	blockType := block.Get("type").Str
	kind := speechKinds[blockType]
	switch {
	case strings.HasSuffix(blockType, "tool_use"):
		t.addCall(block)
	case block.Get("tool_use_id").Exists(): // of a tool that the provider runs
		t.addResult(block, gjson.Result{}, lineID)
	case kind == "":
		t.note(t.Turn.ID, noteUnknownBlock, lineID, block.Raw)
	default:
		e := t.emit(t.Turn.ID, kind, keys.Item("", lineID, kind))
		e.ItemID = speechID(t.Response.ID, t.Response.Speeches)
		e.Text = block.Get(blockType).Str
		e.ThinkingEncrypted = kind == envelope.AssistantThinking && e.Text == ""
		e.Partial = aborted
		e.Keep(envelope.MemberText)
		t.Response.Speeches++
		t.Response.Length += len(utf16.Encode([]rune(e.Text)))
	}
}

// speechID names a response's nth text or thought, which streams before its line has an id.
func speechID(responseID string, n int) string { return responseID + "." + strconv.Itoa(n) }

// addFailure takes a line that Claude Code has put in the model's mouth.
func (t *thread) addFailure(l line) {
	if !l.is("isApiErrorMessage") && !l.is("is_api_error_message") {
		return
	}
	text := textOf(l.content())
	t.note(t.turnID(), envelope.NoteError, l.str("uuid"), text).SetDetail(envelope.Detail{ErrorCode: l.str("error")})
	if t.Turn != nil {
		t.Turn.Last = t.Now
		t.Turn.fail(text)
	}
}
