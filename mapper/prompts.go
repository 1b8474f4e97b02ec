package mapper

import (
	"encoding/json"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/jsontext/lenient"
)

// A prompt is what a user sent.
type prompt struct {
	text, clientID string
	attachments    []json.RawMessage
}

// prompt reads the parts of a prompt. The result shares no memory with them.
func (m *Mapper) prompt(where string, parts []lenient.Raw, clientID string) prompt {
	p := prompt{clientID: clientID}
	var texts []string
	for _, raw := range parts {
		var part inputPart
		m.decode(where, raw, &part)
		if part.Type == "text" {
			texts = append(texts, part.Text)
		} else {
			p.attachments = append(p.attachments, json.RawMessage(raw))
		}
	}
	p.text = strings.Join(texts, "\n")
	return p
}

// delivery pairs the prompts that a turn accepted with their userMessage items. One
// that a hook vetoes gets no item, so the client's request is all there is of it.
type delivery struct {
	unechoed []prompt
	// early has the digest of each item that came before its request's response.
	early  []uint64
	vetoed bool
}

func (d *delivery) accepted(p prompt) {
	if i := slices.Index(d.early, maphash.String(digestSeed, p.text)); i >= 0 {
		d.early = slices.Delete(d.early, i, i+1)
	} else {
		d.unechoed = append(d.unechoed, p)
	}
}

func (d *delivery) echoed(text string) {
	if i := slices.IndexFunc(d.unechoed, func(p prompt) bool { return p.text == text }); i >= 0 {
		d.unechoed = slices.Delete(d.unechoed, i, i+1)
	} else {
		d.early = append(d.early, maphash.String(digestSeed, text))
	}
}

// noteWithheld emits the prompts that hooks kept from a turn that is over.
func (m *Mapper) noteWithheld(th *thread, t *turn) {
	if t.vetoed {
		for _, p := range t.unechoed {
			e := m.note(th, t, envelope.NotePromptWithheld, "This prompt was sent, and kept from the model:\n"+p.text)
			e.ClientID = p.clientID
			e.SetDetail(envelope.Detail{Attachments: p.attachments})
		}
	}
	t.unechoed = nil
}

// sentPrompt is embedded in the params of the requests that carry a prompt.
type sentPrompt struct {
	fact.InThread
	Input    []lenient.Raw `json:"input" as:"inputPart" variant:"text"`
	ClientID string        `json:"clientUserMessageId"`
}

type turnStart struct {
	sentPrompt
	overrides
	TurnTier string `json:"serviceTierForTurn"`
}

type turnStartResult struct {
	Turn struct {
		ID string `json:"id"`
	} `json:"turn"`
}

func (m *Mapper) turnAccepted(p *turnStart, r *turnStartResult) {
	if p.ThreadID == "" {
		return
	}
	th := m.thread(p.ThreadID)
	th.Settings = p.settings().Or(th.Settings)
	t := th.turns[r.Turn.ID]
	if t == nil {
		t = th.running // Codex 0.147 steers it, and answers with an id that no turn has
	}
	switch {
	case t == nil:
		th.nextTier = p.TurnTier
	case !t.prompted:
		t.tier = p.TurnTier
	}
	m.promptAccepted(th, t, &p.sentPrompt)
}

type steerResult struct {
	TurnID string `json:"turnId"`
}

func (m *Mapper) steerAccepted(p *sentPrompt, r *steerResult) {
	if th := m.threads[p.ThreadID]; th != nil && th.turns[r.TurnID] != nil {
		m.promptAccepted(th, th.turns[r.TurnID], p)
	}
}

// promptAccepted gives a prompt to the turn t or, if that is nil, to the next.
func (m *Mapper) promptAccepted(th *thread, t *turn, sent *sentPrompt) {
	if len(sent.Input) == 0 {
		return
	}
	p := m.prompt("input[]", sent.Input, sent.ClientID)
	if t == nil {
		th.nextPrompts = append(th.nextPrompts, p)
		return
	}
	t.accepted(p)
	if t.end != "" {
		m.noteWithheld(th, t)
	}
}
