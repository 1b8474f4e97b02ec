package rollout

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/internal/jsontext/lenient"
	"github.com/steno/steno/internal/keys"
)

// speech is what the running turn's events and items have said so far.
type speech struct {
	// configured is whether the turn has got as far as its settings or its prompt.
	configured bool
	// prompt is the last one. justPrompted is whether nothing has been said or done since.
	prompt       *utterance
	justPrompted bool
	// heldAnswer waits for the row after it, which may have its id.
	heldAnswer, lastAnswer *utterance
	// answered is whether the model had the last word.
	answered bool
	// thoughts are parts of reasoning, which wait for the row that has all of it.
	thoughts  []string
	thoughtAt time.Time
	// unbilledCompaction is whether the server compacted, which reports no usage.
	unbilledCompaction bool

	// These count the response items that are still to come for what has been mapped.
	answerRowsDue, reasoningRowsDue, searchRowsDue, imageRowsDue int

	// hostedTools counts those that only a response item tells of.
	hostedTools int

	said map[string]int // by the first unnamed id of each text
}

// An utterance is a prompt or an answer. Its id is "" if its row has lost that.
type utterance struct {
	turn, id, text, phase string
	at                    time.Time
	bills                 int  // the thread's, when it was said
	shown                 bool // its response item has come
}

// repeats reports whether next is u once more. A review writes its prompt twice, and
// some versions write both an item and an event.
func (u *utterance) repeats(next *utterance) bool {
	return u != nil && u.text == next.text && (u.id == "" || next.id == "")
}

// unnamed returns an id for the turn's next item of a kind and a text.
func (th *thread) unnamed(kind envelope.Kind, text string) string {
	if th.said == nil {
		th.said = map[string]int{}
	}
	first := keys.Unnamed(kind, text, 0)
	n := th.said[first]
	th.said[first]++
	if n == 0 {
		return first
	}
	return keys.Unnamed(kind, text, n)
}

type promptPayload struct {
	Message     lenient.Raw   `json:"message"`
	ClientID    string        `json:"client_id"`
	Images      []lenient.Raw `json:"images"`
	LocalImages []lenient.Raw `json:"local_images"`
	Audio       []lenient.Raw `json:"audio"`
	LocalAudio  []lenient.Raw `json:"local_audio"`
}

func (th *thread) promptEvent(p *promptPayload) {
	th.Itemized = false
	content := slices.Concat(
		parts("text", "text", cmp.Or(p.Message, `""`)), parts("image", "url", p.Images...), parts("localImage", "path", p.LocalImages...),
		parts("audio", "url", p.Audio...), parts("localAudio", "path", p.LocalAudio...))
	th.prompted(&utterance{text: p.Message.Text()}, fact.Item{Content: &fact.UserMessage{ClientID: p.ClientID, Content: content}})
}

// parts makes a part of a prompt of each value.
func parts(partType, member string, values ...lenient.Raw) (all []lenient.Raw) {
	for _, value := range values {
		all = append(all, lenient.Raw(jsontext.Object{}.Text("type", partType).Value(member, string(value)).String()))
	}
	return all
}

func (th *thread) promptItem(turnID string, item fact.Item) {
	content := item.JSON.Get("content")
	message := &fact.UserMessage{ClientID: item.JSON.Get("client_id").Text()}
	for _, part := range content.Elements() {
		if part.Get("type").Name() != "text" {
			part = lenient.Raw(strings.Replace(string(retag(part)), `"image_url":`, `"url":`, 1))
		}
		message.Content = append(message.Content, part)
	}
	item.Content = message
	th.prompted(&utterance{turn: turnID, id: item.ID, text: strings.Join(texts(content), "\n")}, item)
	th.configured = th.configured || item.ID != ""
}

func (th *thread) prompted(said *utterance, item fact.Item) {
	// For some weeks of 2025, Codex wrote events for its own context too.
	if said.id == "" && isEarlyContext(said.text) {
		return
	}
	said.shown = said.shown || th.unclaimedPrompt != nil
	th.unclaimedPrompt = nil
	if th.justPrompted && !said.shown && th.prompt.repeats(said) {
		return
	}
	if th.madeUp && th.prompt != nil {
		th.begin("")
	}
	turn := th.turnOf(said.turn)
	if item.ID == "" {
		item.ID = th.unnamed(envelope.UserMessage, said.text)
	}
	th.complete(turn, item)
	th.prompt = said
	th.justPrompted = true
	th.answered = false
}

type answerPayload struct {
	Message string `json:"message"`
	Phase   string `json:"phase"`
}

func (th *thread) answerEvent(p *answerPayload) {
	th.Itemized = false
	th.answer(&utterance{text: p.Message, phase: p.Phase}, "")
}

func (th *thread) answerItem(turnID string, item fact.Item) {
	var p struct {
		Content []textPart `json:"content"`
		Phase   string     `json:"phase"`
	}
	lenient.Decode(item.JSON, &p)
	th.answer(&utterance{turn: turnID, id: item.ID, text: strings.Join(textsOf(p.Content), ""), phase: p.Phase}, item.JSON)
}

func (th *thread) answer(said *utterance, source lenient.Raw) {
	th.unclaimedAnswer = nil // a review's response item comes first
	if last := th.lastAnswer; last.repeats(said) && last.id != said.id && !last.shown {
		return
	}
	th.flushUnclaimedPrompt()
	said.turn = th.turnOf(said.turn)
	said.at = th.now
	said.bills = th.bills
	th.lastAnswer = said
	if said.id == "" {
		th.heldAnswer = said
		return
	}
	th.answerRowsDue++
	th.say(said, fact.Item{ID: said.id, JSON: source})
}

// flushAnswer maps the held answer, under the id of its response item if that has come with one.
func (th *thread) flushAnswer(id string) {
	said := th.heldAnswer
	if said == nil {
		return
	}
	th.heldAnswer = nil
	th.answerRowsDue++
	th.say(said, fact.Item{ID: cmp.Or(id, th.unnamed(envelope.AssistantText, said.text))})
}

func (th *thread) say(said *utterance, item fact.Item) {
	item.Content = &fact.AgentMessage{Text: &said.text, Phase: said.phase}
	item.Billed = said.bills < th.bills
	th.endItem(said.at, &fact.ItemEnded{InTurn: th.in(said.turn), Item: item})
	th.answered = true
}

func (th *thread) reasoningEvent(p *textPart) {
	th.Itemized = false
	th.hold(p.Text)
}

func (th *thread) hold(thought *string) {
	if thought == nil || slices.Contains(th.thoughts, *thought) {
		return
	}
	th.flushUnclaimedPrompt()
	th.turnOf("")
	if th.thoughts == nil {
		th.thoughtAt = th.now
	}
	th.thoughts = append(th.thoughts, *thought)
}

func (th *thread) reasoningItem(turnID string, item fact.Item) {
	var p struct {
		Content []string `json:"raw_content"`
		Summary []string `json:"summary_text"`
	}
	lenient.Decode(item.JSON, &p)
	if item.ID == "" { // the migration writes the item anew for each event of its parts
		for i := range p.Summary {
			th.hold(&p.Summary[i])
		}
		return
	}
	th.reasoningRowsDue++
	item.Content = new(fact.Reasoning(p))
	th.complete(th.turnOf(turnID), item)
}

// flushThoughts maps reasoning that has no response item, as a review's has not.
func (th *thread) flushThoughts() {
	if thoughts := th.thoughts; thoughts != nil {
		th.thoughts = nil
		th.think(th.thoughtAt, fact.Item{Billed: !th.reviewing}, &fact.Reasoning{Summary: thoughts})
	}
}

func (th *thread) think(at time.Time, item fact.Item, reasoning *fact.Reasoning) {
	turn := th.turnOf("")
	item.ID = cmp.Or(item.ID, th.unnamed(envelope.AssistantThinking, cmp.Or(joinLines(reasoning.Content), joinLines(reasoning.Summary))))
	item.Content = reasoning
	th.endItem(at, &fact.ItemEnded{InTurn: th.in(turn), Item: item})
}

func joinLines(parts []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), "\n")
}

type compaction struct {
	Message lenient.Raw `json:"message"`
}

// compacted has a summary only where the thread's own model wrote one.
func (th *thread) compacted(p *compaction) {
	th.unclaimedAnswer = nil // it is that summary
	th.unbilledCompaction = !th.HasRecords && len(p.Message) <= len(`""`)
}

func (th *thread) contextCompacted(turnID, id string) {
	turn := th.turnOf(turnID)
	if id == "" {
		id = th.unnamed(envelope.SystemNote, "The context was compacted.")
	}
	item := fact.Item{ID: id, Content: &fact.ContextCompaction{}}
	if th.unbilledCompaction {
		th.apply(th.now, &fact.ItemBegan{InTurn: th.in(turn), Item: item})
	}
	th.complete(turn, item)
	th.answered = true
}
