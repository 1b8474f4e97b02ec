package rollout

import (
	"cmp"
	"html"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// speech is what a turn of a legacy file has said so far.
type speech struct {
	// answer waits for the row after it, which may have its id.
	answer *answer
	// thoughts are the parts of a review's reasoning, which has no row as a whole.
	thoughts []string
	prompt   string
	// prompted is whether the turn has got as far as its settings or its prompt.
	prompted bool
	said     map[string]int // by the first unnamed id of each text
	// unbilledCompaction is whether the server compacted, which reports no usage.
	unbilledCompaction bool
}

type answer struct {
	turn, text, phase string
	at                time.Time
}

// unnamed returns an id for the turn's next item of a kind and a text.
func (th *thread) unnamed(kind envelope.Kind, text string) string {
	if th.said == nil {
		th.said = map[string]int{}
	}
	first := keys.Unnamed(kind, text, 0)
	th.said[first]++
	return keys.Unnamed(kind, text, th.said[first]-1)
}

// attachments names the lists of a user_message, and the part that each entry is.
var attachments = [...]struct{ list, kind, member string }{
	{"images", "image", "url"}, {"local_images", "localImage", "path"},
	{"audio", "audio", "url"}, {"local_audio", "localAudio", "path"},
}

func (th *thread) userMessage(r *row) {
	text, body := r.Payload.Message.Text(), r.body()
	if th.review && th.prompt == text {
		return // a review writes its rows twice
	}
	if th.madeUp && th.prompt != "" {
		th.begin("", r)
	}
	turn := th.turnOf(r)
	th.prompt = text
	parts := []string{object{}.text("type", "text").text("text", text).String()}
	for _, a := range attachments {
		for _, entry := range body.Get(a.list).Array() {
			parts = append(parts, object{}.text("type", a.kind).raw(a.member, entry.Raw).String())
		}
	}
	th.complete(turn, item("userMessage", th.unnamed(envelope.UserMessage, text)).copy(body, "client_id").list("content", parts))
}

func (th *thread) agentMessage(r *row) {
	th.answer = &answer{th.turnOf(r), r.Payload.Message.Text(), strings.Clone(r.body().Get("phase").Str), th.now}
}

func (th *thread) flushAnswer(id string) {
	a := th.answer
	if a == nil {
		return
	}
	th.answer = nil
	th.enter()
	it := item("agentMessage", cmp.Or(id, th.unnamed(envelope.AssistantText, a.text))).text("text", a.text).text("phase", a.phase)
	th.send("item/completed", th.in(a.turn).with("item", it), a.at)
}

var (
	hookPrompt = regexp.MustCompile(`(?s)^<hook_prompt[^>]*>(.*)</hook_prompt>$`)
	userShell  = regexp.MustCompile(`(?s)^<user_shell_command>\n<command>\n(.*?)\n</command>\n<result>\n(.*)\n</result>\n</user_shell_command>$`)
)

// message takes what the model was shown. Most of that has an event as well, or is
// context that Codex made up.
func (th *thread) message(r *row) {
	p := &r.Payload
	if p.Role == "assistant" {
		th.flushAnswer(p.ID)
		return
	}
	th.flushAnswer("")
	head := string(p.Content[:min(len(p.Content), 100)])
	if p.Role != "user" || !strings.Contains(head, "hook_prompt") && !strings.Contains(head, "user_shell_command") {
		return
	}
	var fragments []string
	lines := []string{"A hook prompted the model:"}
	for _, text := range texts(gjson.Parse(string(p.Content))) {
		if m := hookPrompt.FindStringSubmatch(text); m != nil {
			lines = append(lines, html.UnescapeString(m[1]))
			fragments = append(fragments, object{}.text("text", lines[len(lines)-1]).String())
		} else if m := userShell.FindStringSubmatch(text); m != nil && th.turn != "" {
			it := item("commandExecution", th.unnamed(envelope.ToolCall, m[1])).text("command", m[1]).text("cwd", th.cwd)
			th.complete(th.turn, parseOutput(m[2]).fill(it.text("source", "userShell")))
		}
	}
	if fragments != nil {
		turn := th.turnOf(r)
		id := cmp.Or(p.ID, th.unnamed(envelope.SystemNote, strings.Join(lines, "\n")))
		th.complete(turn, item("hookPrompt", id).list("fragments", fragments))
	}
}

func (th *thread) reasoning(r *row) {
	th.think(th.turnOf(r), r.Payload.ID, texts(r.body().Get("summary")), texts(gjson.Parse(string(r.Payload.Content))))
}

func (th *thread) agentReasoning(r *row) {
	if text := r.body().Get("text").Str; th.review && !slices.Contains(th.thoughts, text) {
		th.thoughts = append(th.thoughts, strings.Clone(text))
	}
}

func (th *thread) flushThoughts() {
	if th.thoughts != nil {
		th.think(th.turn, "", th.thoughts, nil)
		th.thoughts = nil
	}
}

func (th *thread) think(turn, id string, summary, content []string) {
	join := func(parts []string) string {
		return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
	}
	short, long := join(summary), join(content)
	id = cmp.Or(id, th.unnamed(envelope.AssistantThinking, cmp.Or(long, short)))
	th.complete(turn, item("reasoning", id).list("summary", []string{quote(short)}).list("content", []string{quote(long)}))
}

// compacted has a summary only where the thread's own model wrote one.
func (th *thread) compacted(r *row) {
	th.unbilledCompaction = !th.exact && len(r.Payload.Message) <= len(`""`)
}

func (th *thread) contextCompacted(r *row) {
	turn := th.turnOf(r)
	th.compaction(turn, th.unnamed(envelope.SystemNote, "The context was compacted."))
}

func (th *thread) compaction(turn, id string) {
	if th.unbilledCompaction {
		th.notify("item/started", th.in(turn).with("item", item("contextCompaction", id)))
	}
	th.complete(turn, item("contextCompaction", id))
}
