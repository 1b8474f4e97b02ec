package mapper

import (
	"cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex/fact"
)

type inputPart struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// promptStarted ends the response that a new prompt cuts off.
func promptStarted(m *Mapper, it *item, _ any) {
	m.abandon(it.thread, it.turn)
	it.turn.prompted = true
	it.turn.tier = cmp.Or(it.turn.tier, it.thread.Tier)
}

func (m *Mapper) userMessage(it *item, p *fact.UserMessage) {
	said := m.prompt("userMessage.content[]", p.Content, p.ClientID)
	it.turn.echoed(said.text)
	e := m.emitItem(it, envelope.UserMessage)
	e.Text = said.text
	e.ClientID = said.clientID
	e.Keep(envelope.MemberText)
	if said.attachments != nil {
		e.SetDetail(envelope.Detail{Attachments: said.attachments})
	}
}

func speechStarted(_ *Mapper, it *item, _ any) { it.turn.spoke() }

// say emits an item's text. Without one, what streamed stands in; an item that
// never completed and never streamed gives nothing, and nil.
func (m *Mapper) say(it *item, kind envelope.Kind, text *string) *envelope.Envelope {
	if it.partial && it.streams == nil {
		return nil
	}
	e := m.emitItem(it, kind)
	if text != nil {
		e.Text = *text
	} else {
		content := it.streamed()
		e.Text = content.Text
		e.Truncated = content.Truncated || it.streams == nil
	}
	e.Keep(envelope.MemberText)
	return e
}

func (m *Mapper) agentMessage(it *item, p *fact.AgentMessage) {
	if e := m.say(it, envelope.AssistantText, p.Text); e != nil && p.Phase != "" {
		e.SetDetail(envelope.Detail{Phase: p.Phase})
	}
}

func (m *Mapper) plan(it *item, p *fact.Plan) { m.say(it, envelope.Plan, p.Text) }

func (m *Mapper) reasoning(it *item, p *fact.Reasoning) {
	content := joinLines(p.Content)
	summary := joinLines(p.Summary)
	text := &content
	switch {
	case content == "" && summary == "" && it.streams != nil:
		text = nil
		content = it.streams.main.Text
		summary = it.streams.summary.Text
	case content == "":
		text = &summary
	}
	if e := m.say(it, envelope.AssistantThinking, text); e != nil && content != "" && summary != "" {
		e.SetDetail(envelope.Detail{Summary: summary})
	}
}
