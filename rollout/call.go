package rollout

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// calls follows the model's calls of tools. They are all that a legacy file has of
// most tools, and all that a paginated one has of those that did not complete.
type calls struct {
	pending []*call // without an item so far
	// sessions has the commands that outlived their call, by session id.
	sessions map[string]*call
	// parsed has the keys of the commands that were completed from their output
	// since the turn before last, in case their item comes after all.
	parsed [2]map[string]bool

	// For the envelopes that the mapper is about to make.
	calledAt time.Time
	cut      bool
}

type call struct {
	turn, id, namespace, name string
	arguments                 gjson.Result
	at                        time.Time
	bills                     int // the thread's, when it was made

	started, truncated bool
	output             *output
}

func (c *call) isCommand() bool {
	return c.namespace == "" && slices.Contains([]string{"exec_command", "shell_command", "shell", "container.exec"}, c.name)
}

func (th *thread) called(r *row) {
	p := &r.Payload
	c := &call{turn: th.turnOf(r), id: p.CallID, namespace: p.Namespace, name: p.Name, at: th.now, bills: th.bills}
	arguments := p.Arguments.Text()
	if p.Input != "" {
		arguments = object{}.raw("input", string(p.Input)).String()
	} else if !isJSON(arguments) {
		arguments = quote(arguments)
	}
	c.arguments = gjson.Parse(arguments)
	if c.isCommand() && !c.arguments.Get("cmd").Exists() && !c.arguments.Get("command").Exists() {
		return // Codex refuses it
	}
	if th.pending = append(th.pending, c); c.isCommand() && !th.paginated {
		th.start(c)
	}
}

// start passes on a call that has no outcome yet.
func (th *thread) start(c *call) {
	if c.started {
		return
	}
	if it := th.describe(c); it != nil {
		c.started = true
		th.enter()
		start := func() { th.send("item/started", th.in(c.turn).with("item", it), c.at) }
		if c.bills < th.bills {
			th.mapper.Billed(th.id, start)
		} else {
			start()
		}
	}
}

// answered notes that an item has come for a call. It returns the turn of the
// call, and false if that is complete already.
func (th *thread) answered(turn, id string) (_ string, isNew bool) {
	th.pending = slices.DeleteFunc(th.pending, func(c *call) bool { return c.id == id })
	for session, c := range th.sessions {
		if c.id == id {
			turn = c.turn
			delete(th.sessions, session)
		}
	}
	key := keys.Item(turn, id, envelope.ToolResult)
	return turn, !th.parsed[0][key] && !th.parsed[1][key]
}

func (th *thread) returned(r *row) {
	i := slices.IndexFunc(th.pending, func(c *call) bool { return c.id == r.Payload.CallID && c.output == nil })
	if i < 0 {
		return
	}
	c, result := th.pending[i], gjson.Parse(string(r.Payload.Output))
	text := result.Str
	if result.IsArray() {
		text = strings.Join(texts(result), "\n")
	}
	o := parseOutput(strings.Clone(text))
	if c.isCommand() && th.paginated && !o.aborted {
		c.output = &o // its item may still come in this turn, and tells more
		return
	}
	th.pending = slices.Delete(th.pending, i, i+1)
	switch {
	case o.aborted:
		th.start(c)
	case c.isCommand():
		th.progress(c, o)
	case c.name == "write_stdin":
		th.polled(c.arguments.Get("session_id").String(), o)
	case c.name == "update_plan":
		th.planUpdated(c, text)
	case !th.paginated && !refused(text):
		if it := th.describe(c); it != nil {
			th.calledAt, th.cut = c.at, isCut(text)
			if it = conclude(it, c, text, result); it != nil {
				th.complete(c.turn, it)
			}
			th.calledAt, th.cut = time.Time{}, false
		}
	}
}

// polled takes what write_stdin read from a running command.
func (th *thread) polled(session string, o output) {
	if session == "" || o.session == "" && o.exitCode == nil {
		return
	}
	for _, c := range th.pending {
		if c.output != nil && c.output.session == session {
			c.output.text, c.truncated = c.output.text+o.text, c.truncated || o.truncated
			return
		}
	}
	if c := th.sessions[session]; c != nil {
		delete(th.sessions, session)
		th.continueSession(c, o)
	}
}

// progress takes the output of the call that started a command.
func (th *thread) progress(c *call, o output) {
	th.start(c)
	if o.session == "" {
		th.finish(c, o)
		return
	}
	th.continueSession(c, o)
}

// continueSession takes a piece of the output of a command that outlived its call.
func (th *thread) continueSession(c *call, o output) {
	c.truncated = c.truncated || o.truncated
	th.notify("item/commandExecution/outputDelta", th.in(c.turn).text("itemId", c.id).text("delta", o.text))
	switch {
	case o.session != "":
		if th.sessions == nil {
			th.sessions = map[string]*call{}
		}
		th.sessions[o.session] = c
	case !th.paginated:
		th.finish(c, output{exitCode: o.exitCode, durationMs: new(th.now.Sub(c.at).Milliseconds())})
	}
}

func (th *thread) finish(c *call, o output) {
	if th.parsed[0] == nil {
		th.parsed[0] = map[string]bool{}
	}
	th.parsed[0][keys.Item(c.turn, c.id, envelope.ToolResult)] = true
	th.cut = c.truncated || o.truncated
	th.complete(c.turn, o.fill(th.describe(c)))
	th.cut = false
}

// settleCalls passes on the calls that no item has come for. While the turn may go
// on, that is only the start of commands: the others may yet be refused.
func (th *thread) settleCalls(over bool) {
	for _, c := range th.pending {
		switch {
		case c.output != nil && over:
			th.progress(c, *c.output)
		case over || c.isCommand():
			th.start(c)
		}
	}
	th.pending, th.parsed = nil, [2]map[string]bool{nil, th.parsed[0]}
}

// amend gives a tool's envelope what no message could tell the mapper.
func (th *thread) amend(e *envelope.Envelope) {
	if e.Kind == envelope.ToolCall && !th.calledAt.IsZero() {
		e.Time = th.calledAt
	}
	e.Truncated = e.Truncated || e.Kind == envelope.ToolResult && th.cut
}

func (th *thread) planUpdated(c *call, result string) {
	if result != "Plan updated" {
		return
	}
	var steps []string
	for _, step := range c.arguments.Get("plan").Array() {
		steps = append(steps, object{}.copy(step, "step").text("status", camel(step.Get("status").Str)).String())
	}
	th.notify("turn/plan/updated", th.in(c.turn).copy(c.arguments, "explanation").list("plan", steps))
}

// resolve returns name as seen from the thread's folder, on whichever system.
func (th *thread) resolve(name string) string {
	if path.IsAbs(name) || len(name) > 1 && name[1] == ':' {
		return name
	}
	return cmp.Or(path.Join(th.cwd, name), name)
}
