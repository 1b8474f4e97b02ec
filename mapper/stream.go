package mapper

import (
	"cmp"
	"slices"
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/ephemeral"
	"github.com/steno/steno/internal/codex/fact"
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
	ephemeral.Snapshot // the latest from Mapper.accumulator
	part               int64
	head               string // of its latest shape
}

func (m *Mapper) endStreams(it *item) {
	if it.streams == nil {
		return
	}
	for _, s := range [...]*stream{&it.streams.main, &it.streams.summary} {
		m.shapes.forget(s)
		m.accumulator.Complete(s)
	}
	it.streams = nil
}

// streamed returns the item's content so far: its own text, else its summary.
func (it *item) streamed() ephemeral.Snapshot {
	if it.streams == nil {
		return ephemeral.Snapshot{}
	}
	content := it.streams.main.Snapshot
	if content.Text == "" {
		content = it.streams.summary.Snapshot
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
	turnID := p.TurnID.Name()
	part := p.SummaryIndex + p.ContentIndex
	it := m.streamingItem(p.ThreadID.Name(), turnID, p.ItemID.Name(), l.itemType)
	if it == nil {
		return
	}
	m.extend(it, l, part, m.unquote(string(p.Delta)))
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

var commandOutput = lane{itemType: "commandExecution", kind: envelope.ToolResult}

func (m *Mapper) outputStreamed(f *fact.OutputStreamed) {
	if it := m.streamingItem(f.ThreadID, f.TurnID, f.ItemID, commandOutput.itemType); it != nil {
		m.extend(it, commandOutput, 0, f.Text)
	}
}

// unquote returns the text of a delta, which is valid until the next call.
func (m *Mapper) unquote(delta string) string {
	const maxKept = 64 << 10
	text := jsontext.AppendUnquote(m.text[:0], delta)
	if cap(text) <= maxKept {
		m.text = text
	}
	return jsontext.String(text)
}

// extend adds a delta to an open item, and emits the item's content so far.
func (m *Mapper) extend(it *item, l lane, part int64, text string) {
	if text == "" {
		return
	}
	if it.streams == nil {
		it.streams = &streams{}
	}
	s := it.streams.of(l)
	if part != s.part && s.Text != "" {
		m.accumulator.Append(s, "\n")
	}
	s.part = part
	s.Snapshot = m.accumulator.Append(s, text)
	m.weigh(it)
	it.paused = false
	if it.rule.role == speech {
		it.turn.spoke()
	}

	e := m.emitEphemeral(it, l.kind)
	if e == nil {
		return
	}
	content := it.streamed()
	e.Truncated = content.Truncated
	if l.kind == envelope.ToolResult {
		e.ToolCallID = it.id
		e.ToolResult = content.Text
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
	e.Ephemeral = true
	e.ItemID = it.id
	return e
}

type patchUpdated struct {
	fact.InTurn
	ItemID  string        `json:"itemId"`
	Changes []fact.Change `json:"changes"`
}

func (m *Mapper) patchUpdated(p *patchUpdated) {
	it := m.streamingItem(p.ThreadID, p.TurnID, p.ItemID, "fileChange")
	if it == nil {
		return
	}
	it.turn.spoke()
	if e := m.emitEphemeral(it, envelope.ToolCall); e != nil {
		e.Truncated = cutDiffs(p.Changes, m.opts.ItemBytes)
		patch := fileChange(&fact.FileChange{Changes: p.Changes})
		patch.fillCall(e)
	}
}

// cutDiffs shortens the diffs to limit bytes in all, and reports whether it had to.
func cutDiffs(changes []fact.Change, limit int) (truncated bool) {
	room := cmp.Or(max(limit, 0), ephemeral.DefaultLimit)
	for i := range changes {
		diff := &changes[i].Diff
		if len(*diff) > room {
			*diff = strings.ToValidUTF8((*diff)[:room], "")
			truncated = true
		}
		room -= len(*diff)
	}
	return truncated
}
