package rollout

import (
	"cmp"
	"html"
	"regexp"
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/jsontext/lenient"
)

// messages follows what the model was shown and said. Most of that has an event or an item as
// well, or is context that Codex made up. What is left is mapped from here.
type messages struct {
	// These wait for their event or item, which comes after them for a prompt and a review's answer.
	unclaimedPrompt, unclaimedAnswer *utterance
	// shellRowsDue counts the user's commands that have had an item, and not yet their message.
	shellRowsDue int
}

type message struct {
	ID      string      `json:"id"`
	Phase   string      `json:"phase"`
	Content lenient.Raw `json:"content"`
}

type textPart struct {
	Text *string `json:"text"`
}

func textsOf(parts []textPart) (all []string) {
	for _, part := range parts {
		if part.Text != nil {
			all = append(all, *part.Text)
		}
	}
	return all
}

// texts returns the text members of a list of parts.
func texts(list lenient.Raw) []string {
	var parts []textPart
	lenient.Decode(list, &parts)
	return textsOf(parts)
}

var (
	// contextOpening matches the quoted start of what Codex says in the user's name.
	contextOpening = regexp.MustCompile(`^"(<[a-z]+(_[a-z]+)+[ >]|<skill>|# AGENTS\.md instructions|Warning: |Another language model started)`)
	hookPrompt     = regexp.MustCompile(`(?s)^<hook_prompt[^>]*>(.*)</hook_prompt>$`)
	userShell      = regexp.MustCompile(`(?s)^<user_shell_command>\n<command>\n(.*?)\n</command>\n<result>\n(.*)\n</result>\n</user_shell_command>$`)
	contextFolder  = regexp.MustCompile(`(?:<cwd>|Current working directory: )([^<\n]+)`)
)

func (th *thread) promptRow(r *row) {
	var p message
	if !r.decode(&p) {
		return
	}
	th.NamesMessages = p.ID != ""
	var first lenient.Raw
	for _, part := range p.Content.Elements() {
		first = cmp.Or(first, part.Get("text"))
	}
	switch opening := string(first[:min(len(first), maxHead)]); {
	case strings.HasPrefix(opening, `"<hook_prompt`):
		th.hookPromptRow(&p)
	case strings.HasPrefix(opening, `"<user_shell_command>`):
		th.userShellRow(first.Text())
	case strings.HasPrefix(opening, `"<environment_context>`) && th.cwd == "":
		if folder := contextFolder.FindStringSubmatch(first.Text()); folder != nil {
			th.cwd = folder[1]
		}
	case first == "" || isContext(opening, r.bare) || th.HasGoal || th.reviewing && (!th.reviewed || !th.madeUp):
	default:
		th.userSaid(strings.Join(texts(p.Content), "\n"), r.bare)
	}
}

// isContext reports whether Codex made up a message that has this quoted start. A bare row has
// no event to show that the user said it, so only what Codex made up in its day counts.
func isContext(opening string, bare bool) bool {
	if bare {
		return isEarlyContext(strings.TrimPrefix(opening, `"`))
	}
	return contextOpening.MatchString(opening)
}

func isEarlyContext(text string) bool {
	return strings.HasPrefix(text, "<environment_context>") || strings.HasPrefix(text, "<user_instructions>")
}

// goalUpdated notes that Codex may from now on prompt the model by itself.
func (th *thread) goalUpdated(*row) { th.HasGoal = true }

func (th *thread) userSaid(text string, bare bool) {
	if th.justPrompted && !th.prompt.shown && th.prompt.text == text {
		th.prompt.shown = true
		return
	}
	th.flushUnclaimedPrompt()
	th.unclaimedPrompt = &utterance{text: text, at: th.now, shown: true}
	if bare { // there are no events
		th.flushUnclaimedPrompt()
	}
}

func (th *thread) flushMessages() {
	th.flushUnclaimedAnswer()
	th.flushUnclaimedPrompt()
}

func (th *thread) flushUnclaimedPrompt() {
	said := th.unclaimedPrompt
	if said == nil {
		return
	}
	now := th.now
	th.now = said.at
	th.prompted(said, fact.Item{Content: &fact.UserMessage{Content: parts("text", "text", lenient.Quote(said.text))}})
	th.unclaimedPrompt = nil
	th.now = now
}

func (th *thread) answerRow(r *row) {
	th.flushUnclaimedPrompt()
	if th.heldAnswer != nil {
		th.flushAnswer(strings.Clone(r.peek("id")))
	}
	th.modelResponded()
	if th.answerRowsDue > 0 {
		th.answerRowsDue--
		if th.lastAnswer != nil {
			th.lastAnswer.shown = true
		}
		return
	}
	var p message
	if !r.decode(&p) {
		return
	}
	th.flushUnclaimedAnswer()
	text := strings.Join(texts(p.Content), "")
	lostItsEvent := text == "" && th.Migrated && p.ID != "" // the migration drops an empty one
	if lostItsEvent || strings.TrimSpace(text) != "" {
		th.unclaimedAnswer = &utterance{turn: th.turnOf(""), id: p.ID, text: text, phase: p.Phase, at: th.now, bills: th.billsBefore()}
	}
	if r.bare || lostItsEvent {
		th.flushUnclaimedAnswer()
	}
}

func (th *thread) flushUnclaimedAnswer() {
	if said := th.unclaimedAnswer; said != nil {
		th.unclaimedAnswer = nil
		th.say(said, fact.Item{ID: cmp.Or(said.id, th.unnamed(envelope.AssistantText, said.text))})
	}
}

// billsBefore returns how many bills there were before the response that the row in hand is
// part of. In 2025 each response had a turn_context, and its rows came after its bill.
func (th *thread) billsBefore() int {
	if th.madeUp {
		return th.billsAtContext
	}
	return th.bills
}

func (th *thread) modelResponded() {
	th.justPrompted = false
	if th.turn != "" {
		th.apply(th.now, &fact.ModelResponded{InTurn: th.in(th.turn)})
	}
}

func (th *thread) reasoningRow(r *row) {
	th.flushUnclaimedPrompt()
	at := th.now
	if th.thoughts != nil && th.billsBefore() < th.bills {
		at = th.thoughtAt // ahead of the answer, whose event has come since
	}
	th.thoughts = nil
	if th.reasoningRowsDue > 0 {
		th.reasoningRowsDue--
		return
	}
	var p struct {
		ID      string     `json:"id"`
		Summary []textPart `json:"summary"`
		Content []textPart `json:"content"`
	}
	if r.decode(&p) {
		item := fact.Item{ID: p.ID, JSON: r.payload, Billed: th.billsBefore() < th.bills}
		th.think(at, item, &fact.Reasoning{Summary: textsOf(p.Summary), Content: textsOf(p.Content)})
	}
}

func (th *thread) hookPromptRow(p *message) {
	if th.Itemized {
		return
	}
	hook := &fact.HookPrompt{}
	note := "A hook prompted the model:"
	for _, text := range texts(p.Content) {
		if m := hookPrompt.FindStringSubmatch(text); m != nil {
			fragment := fact.Fragment{Text: html.UnescapeString(m[1])}
			hook.Fragments = append(hook.Fragments, fragment)
			note += "\n" + fragment.Text
		}
	}
	turn := th.turnOf("")
	th.complete(turn, fact.Item{ID: cmp.Or(p.ID, th.unnamed(envelope.SystemNote, note)), Content: hook})
}

func (th *thread) userShellRow(text string) {
	m := userShell.FindStringSubmatch(text)
	switch {
	case th.shellRowsDue > 0:
		th.shellRowsDue--
	case m == nil:
		th.reader.drift("a user's shell command in another layout")
	default:
		turn := th.lastTurn()
		result := parseOutput(m[2])
		command := result.fill(&fact.CommandExecution{Command: m[1], Cwd: th.cwd, Source: fact.UserShell})
		item := fact.Item{ID: th.unnamed(envelope.ToolCall, m[1]), Content: command}
		th.endItem(th.now, &fact.ItemEnded{InTurn: th.in(turn), Item: item, Cut: result.truncated})
		th.answered = th.answered || th.prompt == nil
	}
}

type mail struct {
	message
	Author string `json:"author"`
}

// agentMail maps what one agent tells another, of which live traffic has no item.
func (th *thread) agentMail(p *mail) {
	text := p.Content
	if text.IsArray() {
		text = lenient.Quote(strings.Join(texts(text), "\n"))
	}
	turn := th.lastTurn()
	id := cmp.Or(p.ID, th.unnamed(envelope.SystemNote, string(text)))
	th.complete(turn, fact.Item{ID: id, Content: &fact.FunctionCallOutput{Name: "the agent " + p.Author, Output: text}})
}
