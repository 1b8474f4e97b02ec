package claude

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture/lines"
)

// StreamArgs returns the arguments with which Claude Code writes all that a [Stream] can use.
// Without the last three a transcript has no live text, no prompts, or no text of sub-agents.
func StreamArgs() []string {
	return []string{
		"-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose",
		"--include-partial-messages", "--replay-user-messages", "--forward-subagent-text",
	}
}

// A Stream records what a "claude -p" writes to its stdout as stream-json, in both lanes. It
// is not safe for concurrent use.
type Stream struct {
	rec      *steno.Recorder
	sessions map[string]*hosted
	lines    int
}

// NewStream returns a Stream that records to rec.
func NewStream(rec *steno.Recorder) *Stream {
	return &Stream{rec: rec, sessions: map[string]*hosted{}}
}

// Received records one line, and waits while the recorder's buffer is full. A line that is no
// JSON object is not an error: it is reported to [steno.Options.OnBadLine], and leaves a gap
// note if it may have been one.
func (s *Stream) Received(ctx context.Context, data []byte) error {
	if !s.rec.Emitting() {
		return nil
	}
	s.lines++
	l, err := parseLine(data)
	if err != nil {
		return s.skip(ctx, err, bytes.Contains(data, []byte(`{"`)))
	}
	id := l.str("session_id")
	if id == "" {
		return nil
	}
	h := s.sessions[id]
	if h == nil {
		h = &hosted{session: newSession(id)}
		s.sessions[id] = h
	}
	if l.str("type") == "result" {
		if err := h.takeStoredCounts(ctx, s.rec); err != nil {
			return err
		}
	}
	h.advance(l)
	h.add(l)
	return s.rec.Append(ctx, h.take()...)
}

func (s *Stream) skip(ctx context.Context, cause error, lost bool) error {
	err := s.rec.Missed(ctx, fmt.Errorf("line %d: %w", s.lines, cause))
	if err != nil || !lost {
		return err
	}
	return s.each(ctx, func(h *hosted) { h.noteBadLine(fmt.Sprint("stream.", h.Now, s.lines)) })
}

// End records that the output has ended: open turns are lost, and side calls are billed. The
// Stream can then take another process.
func (s *Stream) End(ctx context.Context) error {
	defer clear(s.sessions)
	return s.each(ctx, (*hosted).end)
}

// each changes every session, and records what that makes.
func (s *Stream) each(ctx context.Context, change func(*hosted)) error {
	var made []envelope.Envelope
	for _, id := range slices.Sorted(maps.Keys(s.sessions)) {
		change(s.sessions[id])
		made = append(made, s.sessions[id].take()...)
	}
	return s.rec.Append(ctx, made...)
}

// Record shows the Stream each line of r, and then its end.
func (s *Stream) Record(ctx context.Context, r io.Reader) error {
	in := lines.NewReader(r, 0)
	for ctx.Err() == nil {
		data, err := in.Next()
		switch {
		case errors.Is(err, io.EOF):
			return s.End(ctx)
		case tooLong(err):
			s.lines++
			err = s.skip(ctx, err, true)
		case err == nil:
			err = s.Received(ctx, data)
		}
		if err != nil {
			return errors.Join(err, s.End(ctx))
		}
	}
	return ctx.Err()
}

// captures is Claude Code's [agent.Captures].
type captures struct{}

func (captures) Recognizes(line []byte) bool {
	l, _ := parseLine(line)
	return l.str("type") != "" && l.str("session_id") != "" && l.str("sessionId") == "" || l.str("type") == "control_response"
}

func (captures) Replay(ctx context.Context, rec *steno.Recorder, r io.Reader) error {
	return NewStream(rec).Record(ctx, r)
}

// A hosted is a session as a stream tells it.
type hosted struct {
	*session
	from origin
	// command is the uuid of the input that Claude Code last took up, and run the task that
	// last ended, which begins a turn if no input does.
	command, run string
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

func (h *hosted) main() *thread {
	if t := h.Threads[""]; t != nil {
		return t
	}
	return h.start("", h.from)
}

func (h *hosted) add(l line) {
	t := h.Threads[h.agents[l.str("parent_tool_use_id")]]
	ofSubagent := l.str("parent_tool_use_id") != ""
	switch kind := l.str("type"); {
	case kind == "command_lifecycle" && l.str("state") == "started":
		h.command = l.str("command_uuid")
	case kind == "system":
		h.addSystem(l)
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

func (h *hosted) addUser(l line) {
	t := h.main()
	if l.role() == rolePrompt && t.Turn != nil && l.str("uuid") != h.command {
		t.prompt(l.str("uuid"), l.content())
		return
	}
	t.add(l)
	h.addRetries()
}

// ensureTurn begins a turn whose prompt the stream has not repeated.
func (h *hosted) ensureTurn(l line) {
	if t := h.main(); t.Turn == nil {
		t.beginTurn(cmp.Or(l.str("user_message_uuid"), h.run, l.str("uuid")))
		h.run = ""
		h.addRetries()
	}
}

func (h *hosted) addRetries() {
	if t := h.main(); t.Turn != nil {
		for _, l := range h.retries {
			t.retry(l["error_status"], "A request to the model failed: "+l.str("error"), false)
		}
		h.retries = nil
	}
}

func (h *hosted) addAssistant(t *thread, l line) {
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

func (h *hosted) addSystem(l line) {
	switch l.str("subtype") {
	case "init":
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

func (h *hosted) startSubagent(l line) {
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
func (h *hosted) addEvent(event gjson.Result, l line) {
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
	case "content_block_start":
		h.text.Reset()
		if speechKinds[event.Get("content_block.type").Str] != "" {
			h.speeches++
		}
	case "content_block_delta":
		sort := strings.TrimSuffix(event.Get("delta.type").Str, "_delta")
		if kind := speechKinds[sort]; kind != "" && h.speeches > 0 && t.Turn != nil {
			h.text.WriteString(event.Get("delta." + sort).Str)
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
			r.Stopped = event.Get("delta.stop_reason").Str != ""
		}
	case "message_stop":
		t.billResponse()
	}
}

func (h *hosted) addResult(l line) {
	t := h.main()
	if ended := t.Turn; ended != nil {
		ended.Last = h.Now
		switch {
		case strings.HasPrefix(l.str("terminal_reason"), "aborted"):
			ended.expect(envelope.Interrupted, true)
		case !l.is("is_error"):
			ended.expect(envelope.Completed, true)
		case ended.Outcome != envelope.Failed:
			ended.expect(envelope.Failed, true)
			ended.failure = cmp.Or(l["errors"].Get("0").Str, l.str("subtype"))
		}
	}
	t.endTurn()
	h.retries = nil
	h.account(l)
}

func (h *hosted) end() {
	for _, t := range h.sortedThreads() {
		t.endTurns()
	}
	h.giveUpUncounted()
	h.closeAccount()
}
