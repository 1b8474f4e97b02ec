package claude

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
)

// A streamSession is a session as a stream tells it.
type streamSession struct {
	*session
	from origin
	// command is the uuid of the input that Claude Code last took up, and run the task that
	// last ended, which begins a turn if no input does.
	command, run string
	// began is when Claude Code last took up an input, and storedTurn the turn that a reader of
	// the files has stored for that.
	began      time.Time
	storedTurn string
	// retries wait for their turn, whose prompt is repeated only with the first response.
	retries []line
	// agents has the sub-agent that each call has spawned.
	agents map[string]string

	// streaming is the response whose events are coming, speeches counts its texts and
	// thoughts, and text is the latest of those so far.
	streaming string
	speeches  int
	text      strings.Builder

	streamAccount
}

func (h *streamSession) main() *thread {
	if t := h.Threads[""]; t != nil {
		return t
	}
	return h.start("", h.from)
}

func (h *streamSession) add(l line) {
	t := h.Threads[h.agents[l.str("parent_tool_use_id")]]
	ofSubagent := l.str("parent_tool_use_id") != ""
	switch kind := l.str("type"); {
	case kind == "command_lifecycle" && l.str("state") == "started":
		h.command = l.str("command_uuid")
	case kind == "system":
		h.addSystem(l)
	case kind == "prompt_suggestion":
		h.suggests = true
	case kind == "result":
		h.addResult(l)
	case ofSubagent && (t == nil || t.AgentID == ""):
		h.noteUncounted(h.main()) // older versions do not announce a sub-agent
	case kind == "stream_event" && !ofSubagent:
		h.addEvent(l["event"], l)
	case kind == "assistant":
		h.addAssistant(cmp.Or(t, h.main()), l)
	case kind == "user" && ofSubagent:
		if l.role() == roleResults { // its prompt came with its start
			t.add(l)
		}
	case kind == "user":
		h.addUser(l)
	}
}

func (h *streamSession) addUser(l line) {
	t := h.main()
	// An input is a prompt whatever it says, unless it comes back as a slash command.
	if l.str("uuid") == h.command && h.command != "" && !strings.HasPrefix(textOf(l.content()), "<command-") {
		l["promptSource"] = gjson.Result{Str: "sdk"}
	}
	if l.role() == rolePrompt && t.Turn != nil && l.str("uuid") != h.command {
		t.prompt(l.str("uuid"), l.content())
		return
	}
	if l.role() == rolePrompt && t.Turn != nil { // the process before has died, in a capture of several
		h.end()
	}
	t.add(l)
	h.addRetries()
}

func (h *streamSession) addRetries() {
	if t := h.main(); t.Turn != nil {
		for _, l := range h.retries {
			t.retry(l["error_status"], "A request to the model failed: "+l.str("error"), false)
		}
		h.retries = nil
	}
}

func (h *streamSession) addAssistant(t *thread, l line) {
	if run := l["local_command_run"]; run.Exists() {
		t.command(l.str("uuid"), l.str("local_command_source"), run)
		return
	}
	if t.AgentID == "" && !l.synthetic() {
		h.ensureTurn(l)
	}
	t.add(l)
	if r := t.Response; r != nil && !l.synthetic() {
		r.uncounted = r.ID != h.streaming && !l.is("aborted")
	}
}

func (h *streamSession) addSystem(l line) {
	switch l.str("subtype") {
	case "init":
		h.began = h.Now
		h.from = origin{cwd: l.str("cwd"), mode: l.str("permissionMode"), model: plainModel(l.str("model"))}
	case "api_retry":
		h.retries = append(h.retries, l)
		h.addRetries()
	case "task_started":
		h.startSubagent(l)
	case "task_notification":
		h.run = l.str("run_id")
		if t := h.Threads[l.str("task_id")]; t != nil && t.AgentID != "" && t.Turn != nil {
			t.Turn.Last = h.Now
			t.Turn.expect(cmp.Or(taskOutcomes[l.str("status")], envelope.Failed), true)
			t.endTurn()
		}
	case "compact_boundary":
		h.compaction = l.str("uuid")
		h.main().addSystem(l)
	case "informational":
		h.main().addSystem(l)
	}
}

var taskOutcomes = map[string]envelope.EndReason{"completed": envelope.Completed, "stopped": envelope.Interrupted}

func (h *streamSession) startSubagent(l line) {
	id := l.str("task_id")
	if l.str("task_type") != "local_agent" || id == "" {
		return
	}
	if h.agents == nil {
		h.agents = map[string]string{}
	}
	h.agents[l.str("tool_use_id")] = id
	t := h.Threads[id]
	if t == nil {
		t = h.start(id, origin{cwd: h.from.cwd, role: l.str("subagent_type")})
	}
	t.beginTurn(l.str("run_id"))
	t.prompt(t.Turn.ID, l["prompt"])
	h.spawned = append(h.spawned, t)
}

// addEvent takes an event of the model's own stream.
func (h *streamSession) addEvent(event gjson.Result, l line) {
	// Older versions, whose events lack this member, repeat the prompt only after the first block.
	if l.str("api_message_id") != "" {
		h.ensureTurn(l)
	}
	t := h.main()
	r := t.Response
	switch event.Get("type").Str {
	case "message_start":
		h.streaming = event.Get("message.id").Str
		h.speeches = 0
		if t.Turn != nil {
			t.continueWith(h.streaming)
		}
	case "content_block_start":
		h.text.Reset()
		if speechKinds[event.Get("content_block.type").Str] != "" {
			h.speeches++
		}
	case "content_block_delta":
		blockType := strings.TrimSuffix(event.Get("delta.type").Str, "_delta")
		if kind := speechKinds[blockType]; kind != "" && h.speeches > 0 && t.Turn != nil {
			h.text.WriteString(event.Get("delta." + blockType).Str)
			e := t.emit(t.Turn.ID, kind, "")
			e.Ephemeral = true
			e.ItemID = speechID(h.streaming, h.speeches-1)
			e.Text = h.text.String()
		}
	case "message_delta":
		if r != nil && r.ID == h.streaming {
			final := readTokens(event.Get("usage"), inResponse)
			if final.input() > 0 { // else only the output is told again
				r.Tokens = tokens{Fresh: final.Fresh, CacheRead: final.CacheRead, CacheWrite: final.CacheWrite, Write1h: r.Tokens.Write1h}
			}
			r.Tokens.Output = final.Output
			r.Tokens.Thinking = final.Thinking
			stop := event.Get("delta.stop_reason").Str
			r.Stopped = stop != ""
			if finalStops[stop] && t.Turn != nil && len(t.Turn.Calls) == 0 {
				t.Turn.expect(envelope.Completed, true)
			}
		}
	case "message_stop":
		t.billResponse()
	}
}

func (h *streamSession) addResult(l line) {
	t := h.main()
	if ended := t.Turn; ended != nil {
		ended.Last = h.Now
		switch {
		case strings.HasPrefix(l.str("terminal_reason"), "aborted"):
			ended.expect(envelope.Interrupted, true)
		case !l.is("is_error"):
			ended.expect(envelope.Completed, true)
		case ended.Outcome != envelope.Failed:
			ended.fail(cmp.Or(l["errors"].Get("0").Str, l.str("subtype")))
		}
	}
	t.endTurn()
	h.retries = nil
	h.account(l)
}

func (h *streamSession) end() {
	for _, t := range h.sortedThreads() {
		t.endTurns()
	}
	h.giveUpUncounted()
	h.closeAccount()
	h.Account = account{}
	h.streamAccount = streamAccount{}
}
