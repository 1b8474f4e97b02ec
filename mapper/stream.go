package mapper

import (
	"slices"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/ephemeral"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/internal/jsontext/lenient"
)

// streams is what has streamed of an item. Only reasoning has a summary.
type streams struct {
	main, summary stream
}

func (s *streams) of(l lane) *stream {
	if l.summary {
		return &s.summary
	}
	return &s.main
}

// A stream is text that comes in numbered parts, which are joined by newlines.
type stream struct {
	ephemeral.Content
	part int64
	head string // of its latest shape
}

func (s *stream) add(part int64, text string) {
	if part != s.part && s.Snapshot().Text != "" {
		s.Append("\n")
	}
	s.part = part
	s.Append(text)
}

// streamed returns the item's content so far: its own text, else its summary.
func (it *item) streamed() ephemeral.Snapshot {
	if it.streams == nil {
		return ephemeral.Snapshot{}
	}
	content := it.streams.main.Snapshot()
	if content.Text == "" {
		content = it.streams.summary.Snapshot()
	}
	content.Truncated = content.Truncated || it.holed
	return content
}

// streaming reports whether the model is in the middle of some text.
func (th *thread) streaming() bool {
	return slices.ContainsFunc(th.items, func(it *item) bool { return it.rule.role == speech && it.streams != nil && !it.paused })
}

// delta has its strings raw, so that decoding one copies nothing.
type delta struct {
	ThreadID lenient.Raw `json:"threadId" type:"string"`
	TurnID   lenient.Raw `json:"turnId" type:"string"`
	ItemID   lenient.Raw `json:"itemId" type:"string"`
	Delta    lenient.Raw `json:"delta" type:"string"`
	// Only the deltas of reasoning have one of these.
	SummaryIndex int64 `json:"summaryIndex" only:"item/reasoning/summaryTextDelta"`
	ContentIndex int64 `json:"contentIndex" only:"item/reasoning/textDelta"`
}

// A lane says what one sort of delta streams.
type lane struct {
	itemType string
	kind     envelope.Kind
	summary  bool
}

func (l lane) handle(m *Mapper, method string, params lenient.Raw) {
	p := &m.delta
	*p = delta{}
	whole := m.decode(method, params, p)
	if !p.Delta.IsString() || !p.ItemID.IsString() {
		m.count(&m.drift.Fields, "field", method)
		return
	}
	turnID, part := name(p.TurnID), p.SummaryIndex+p.ContentIndex
	it := m.streamingItem(name(p.ThreadID), turnID, name(p.ItemID), l.itemType)
	if it == nil {
		return
	}
	m.extend(it, l, part, string(p.Delta))
	if whole && it.streams != nil && turnID != "" && turnID == it.turn.id {
		m.shapes.learn(m.line, string(p.Delta), it, l, part)
	}
}

// streamingItem returns the open item that a delta belongs to, opening it if its
// start was missed. It returns nil if the item is over or of another type.
func (m *Mapper) streamingItem(threadID, turnID, id, kind string) *item {
	th := m.thread(threadID)
	if th == nil || id == "" {
		return nil
	}
	t := th.turn(turnID)
	if it := t.items[id]; it != nil {
		if it.finished || it.kind != kind {
			return nil
		}
		return it
	}
	// A command may be left over from a turn that ended before the input began.
	if ruleOf(kind).role != command {
		m.startTurn(th, t)
	}
	if t.end != "" {
		return nil
	}
	it := m.newItem(th, t, id, kind)
	// A patch streams before its item starts, and a snapshot of it is whole.
	it.holed = kind != "fileChange"
	return it
}

// extend adds a delta, still quoted, to an open item.
func (m *Mapper) extend(it *item, l lane, part int64, quoted string) {
	if quoted == `""` {
		return
	}
	if it.streams == nil {
		it.streams = &streams{}
		it.streams.main.Limit, it.streams.summary.Limit = m.opts.ItemBytes, m.opts.ItemBytes
	}
	m.text = jsontext.AppendUnquote(m.text[:0], quoted)
	it.streams.of(l).add(part, jsontext.String(m.text))
	m.weigh(it)
	if cap(m.text) > 1<<16 {
		m.text = nil
	}
	if it.paused = false; it.rule.role == speech {
		it.turn.spoke()
	}

	e := m.emitEphemeral(it, l.kind)
	if e == nil {
		return
	}
	content := it.streamed()
	e.Truncated = content.Truncated
	if l.kind == envelope.ToolResult {
		e.ToolCallID, e.ToolResult = it.id, content.Text
	} else {
		e.Text = content.Text
	}
}

// emitEphemeral starts a snapshot of an item, or returns nil if none may go out.
// An id that is used again has none, since readers have seen its final envelope.
func (m *Mapper) emitEphemeral(it *item, kind envelope.Kind) *envelope.Envelope {
	if m.opts.NoEphemeral || it.ordinal > 0 {
		return nil
	}
	e := m.emit(it.thread, it.turn.id, kind, "")
	e.Ephemeral, e.ItemID = true, it.id
	return e
}

type patchUpdated struct {
	inTurn
	ItemID  string   `json:"itemId"`
	Changes []change `json:"changes"`
}

func (m *Mapper) patchUpdated(p *patchUpdated) {
	it := m.streamingItem(p.ThreadID, p.TurnID, p.ItemID, "fileChange")
	if it == nil {
		return
	}
	it.turn.spoke()
	if e := m.emitEphemeral(it, envelope.ToolCall); e != nil {
		patch := fileChange{Changes: p.Changes}
		e.Truncated = patch.cut(m.opts.ItemBytes)
		patch.call().fill(e)
	}
}
