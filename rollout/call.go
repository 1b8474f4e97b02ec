package rollout

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/internal/jsontext/lenient"
	"github.com/steno/steno/usage"
)

// calls follows the model's calls of tools. They are all that a legacy or migrated file
// has of most tools, and all that any file has of those that did not complete.
type calls struct {
	pending []*call // without an item so far
	// sessions has the commands that outlived their call, by session id.
	sessions map[string]*call
	// scripts are those that have ended, and wait for the total after their response.
	scripts     []heldScript
	scriptTotal *usage.Tokens
	// fates has what became of the calls of this turn, and fatesBefore of the one before.
	fates, fatesBefore map[string]fate
}

// A fate is what became of a call.
type fate struct {
	turn string
	// byOutput is whether it was completed from its output, in case its item comes after all.
	byOutput, byItem bool
}

type call struct {
	turn, id, namespace, name string
	arguments                 lenient.Raw
	at                        time.Time
	bills                     int // the thread's, before the response that made it

	isCommand          bool
	started, truncated bool
	abandoned          bool    // it will have no outcome
	ranItems           bool    // it is a script, and what it did has items
	output             *output // of a command whose item may still come
}

type heldScript struct {
	ended *fact.ItemEnded
	at    time.Time
}

type callPayload struct {
	Type      string      `json:"type"`
	ID        string      `json:"id"`
	CallID    string      `json:"call_id"`
	Namespace string      `json:"namespace"`
	Name      string      `json:"name"`
	Arguments lenient.Raw `json:"arguments"`
	Input     lenient.Raw `json:"input"`
	Action    lenient.Raw `json:"action"`
}

// arguments returns the call's as JSON, in new memory.
func (p *callPayload) arguments() lenient.Raw {
	if p.Input != "" {
		return lenient.Raw(jsontext.Object{}.Value("input", string(p.Input)).String())
	}
	text := cmp.Or(p.Arguments, p.Action).Text()
	if isJSON(text) {
		return lenient.Raw(strings.TrimSpace(text))
	}
	return lenient.Quote(text)
}

// isJSON reports whether a string of a row holds JSON that is shallow enough to go
// into an envelope. The row's own check does not look into strings.
func isJSON(text string) bool { return jsontext.Check(text, jsontext.MaxDepth/2) == nil }

func (th *thread) called(p *callPayload) {
	th.flushMessages()
	c := &call{
		turn: th.turnOf(""), id: cmp.Or(p.CallID, p.ID), at: th.now, bills: th.billsBefore(),
		namespace: p.Namespace, name: cmp.Or(p.Name, strings.TrimSuffix(p.Type, "_call")), arguments: p.arguments(),
	}
	// Codex refuses a command tool that is given no command.
	c.isCommand = c.namespace == "" && slices.Contains(commandTools, c.name) && c.command() != ""
	th.modelResponded()
	th.answered = false
	th.setFate(c.id, fate{turn: c.turn})
	th.pending = append(th.pending, c)
	switch {
	case c.isCommand && !th.Itemized:
		th.start(c)
	case c.is("request_user_input"):
		th.apply(th.now, th.questions(c))
	}
}

func (c *call) is(name string) bool { return c.namespace == "" && c.name == name }

func (th *thread) setFate(id string, f fate) {
	if th.fates == nil {
		th.fates = map[string]fate{}
	}
	th.fates[id] = f
}

func (th *thread) fateOf(id string) fate { return cmp.Or(th.fates[id], th.fatesBefore[id]) }

func (th *thread) endedByOutput(turn, id string) bool {
	f := th.fateOf(id)
	return f.byOutput && f.turn == turn
}

func (th *thread) hasItem(id string) bool { return th.fates[id].byItem }

// start passes on a call that has no outcome yet.
func (th *thread) start(c *call) {
	if content := th.describe(c); content != nil && !c.started {
		c.started = true
		th.apply(c.at, &fact.ItemBegan{InTurn: th.in(c.turn), Item: th.itemOf(c, content)})
	}
}

func (th *thread) itemOf(c *call, content any) fact.Item {
	item := fact.Item{ID: c.id, Content: content, Billed: c.bills < th.bills}
	if c.is(scriptTool) {
		item.ID = codex.Script(c.id)
	}
	return item
}

// turnOfCall returns the turn of the command with the given id if that has outlived its
// call, and else turn.
func (th *thread) turnOfCall(turn, id string) string {
	for _, c := range th.sessions {
		if c.id == id {
			return c.turn
		}
	}
	return turn
}

// claimCall notes that an item has come, so that its call needs no more following.
func (th *thread) claimCall(id string) {
	if id == "" {
		return
	}
	for _, c := range th.pending {
		c.ranItems = c.ranItems || codex.InScript(id)
	}
	th.pending = slices.DeleteFunc(th.pending, func(c *call) bool { return c.id == id })
	maps.DeleteFunc(th.sessions, func(_ string, c *call) bool { return c.id == id })
	if f := th.fateOf(id); !f.byOutput {
		th.setFate(id, fate{turn: th.turn, byItem: true})
	}
}

func (th *thread) returned(r *row) {
	id := r.peek("call_id")
	i := slices.IndexFunc(th.pending, func(c *call) bool { return c.id == id && c.output == nil })
	if i < 0 {
		if id != "" && th.fateOf(id) == (fate{}) && !th.resumed && !th.damaged {
			th.reader.drift(r.kind.String() + " without a call")
		}
		return
	}
	c := th.pending[i]
	if c.is(scriptTool) && th.Itemized && c.ranItems {
		th.pending = slices.Delete(th.pending, i, i+1)
		return
	}
	var p struct {
		Output lenient.Raw `json:"output"`
		Tools  lenient.Raw `json:"tools"`
	}
	if !r.decode(&p) {
		return
	}
	text := outputText(p.Output) + toolNames(p.Tools)
	o := parseOutput(text)
	if c.isCommand && th.Itemized && !o.aborted {
		c.output = &o // its item may still come in this turn, and tells more
		return
	}
	th.pending = slices.Delete(th.pending, i, i+1)
	switch {
	case o.aborted:
		th.abandon(c)
	case c.isCommand:
		th.progress(c, o)
	case c.is("write_stdin") && (o.session != "" || o.exitCode != nil):
		th.polled(c.arguments.Get("session_id").Text(), o)
	case c.is("update_plan") && text == "Plan updated":
		th.planUpdated(c)
	case c.is("request_user_input"):
		th.userAnswered(c, text)
	default:
		th.concludeCall(c, text, p.Output)
	}
}

func outputText(output lenient.Raw) string {
	if output.IsArray() {
		return strings.Join(texts(output), "\n")
	}
	return cmp.Or(output.Get("content"), output).Text()
}

// toolNames lists the tools that a search has found. Their definitions are the model's context.
func toolNames(tools lenient.Raw) string {
	var names []string
	for _, tool := range tools.Elements() {
		names = append(names, tool.Get("name").Text())
	}
	return strings.Join(names, ", ")
}

// concludeCall maps a call that has had no item. If live traffic has none for it either,
// it is a note.
func (th *thread) concludeCall(c *call, text string, output lenient.Raw) {
	content := th.describe(c)
	if content == nil || refused(text) || !conclude(content, c, text, output) {
		note := &fact.FunctionCallOutput{Name: strings.TrimPrefix(c.namespace+"."+c.name, ".") + "(" + c.arguments.JSON() + ")", Output: lenient.Quote(text)}
		th.complete(c.turn, fact.Item{ID: c.id, Content: note})
		return
	}
	th.setFate(c.id, fate{turn: c.turn, byOutput: true})
	ended := &fact.ItemEnded{InTurn: th.in(c.turn), Item: th.itemOf(c, content), Began: c.at, Cut: isCut(text)}
	if c.is(scriptTool) {
		th.scripts = append(th.scripts, heldScript{ended, th.now})
	} else {
		th.endItem(th.now, ended)
	}
}

// flushScripts maps the scripts that have ended. The total after their response, if it is
// known, lets a ledger tell whether a live recorder saw the commands that they ran.
func (th *thread) flushScripts(total *usage.Tokens) {
	th.scriptTotal = total
	for _, script := range th.scripts {
		th.endItem(script.at, script.ended)
	}
	th.scripts = nil
	th.scriptTotal = nil
}

func (th *thread) markScript(toolCall *envelope.Envelope) {
	if th.scriptTotal != nil && codex.IsScript(toolCall.ItemID) {
		toolCall.SetDetail(envelope.Detail{Total: th.scriptTotal})
	}
}

// polled takes what write_stdin read from a running command.
func (th *thread) polled(session string, o output) {
	for _, c := range th.pending {
		if c.output != nil && c.output.session == session {
			c.output.text += o.text
			c.truncated = c.truncated || o.truncated
			return
		}
	}
	if c := th.sessions[session]; c != nil {
		delete(th.sessions, session)
		th.continueSession(c, o)
	} else if th.openBefore && !th.Itemized {
		th.startOver()
	}
}

// progress takes the output of the call that started a command.
func (th *thread) progress(c *call, o output) {
	th.start(c)
	if o.session == "" {
		th.finishCommand(c, o)
	} else {
		th.continueSession(c, o)
	}
}

// continueSession takes a piece of the output of a command that outlived its call.
func (th *thread) continueSession(c *call, o output) {
	c.truncated = c.truncated || o.truncated
	th.apply(th.now, &fact.OutputStreamed{InTurn: th.in(c.turn), ItemID: c.id, Text: o.text})
	switch {
	case o.session != "":
		if th.sessions == nil {
			th.sessions = map[string]*call{}
		}
		th.sessions[strings.Clone(o.session)] = c
	case !th.Itemized:
		th.finishCommand(c, output{exitCode: o.exitCode, durationMs: new(th.now.Sub(c.at).Milliseconds())})
	}
}

func (th *thread) finishCommand(c *call, o output) {
	th.setFate(c.id, fate{turn: c.turn, byOutput: true})
	item := th.itemOf(c, o.fill(th.commandOf(c)))
	th.endItem(th.now, &fact.ItemEnded{InTurn: th.in(c.turn), Item: item, Cut: c.truncated || o.truncated})
}

// abandon passes on a call that will have no outcome.
func (th *thread) abandon(c *call) {
	if c.is("request_user_input") {
		th.userAnswered(c, "")
	}
	c.abandoned = true
	th.start(c)
}

// startCommands passes on the commands of a turn that may go on. Other calls may yet be refused.
func (th *thread) startCommands() {
	for _, c := range th.pending {
		if c.isCommand {
			th.start(c)
		}
	}
}

// closeCalls passes on the calls of a turn that is over, which no item has come for.
func (th *thread) closeCalls() {
	th.flushScripts(nil)
	for _, c := range th.pending {
		if c.output != nil {
			th.progress(c, *c.output)
		} else {
			th.abandon(c)
		}
	}
	th.pending = nil
	th.fatesBefore = th.fates
	th.fates = nil
}
