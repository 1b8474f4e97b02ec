package mapper

import (
	"reflect"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/internal/jsontext/lenient"
)

// A toolItem is a decoded item that maps to a tool_call and a tool_result.
type toolItem interface {
	call() toolCall
	result() toolResult
}

type toolCall struct {
	name  string
	kind  envelope.ToolKind
	input string
	// unbilled marks a call that no response of the model is known to stand behind.
	unbilled bool
}

func (c toolCall) fill(e *envelope.Envelope) {
	e.ToolCallID, e.ToolName, e.ToolKind, e.ToolInputJSON = e.ItemID, c.name, c.kind, c.input
}

type toolResult struct {
	text      string
	failed    bool
	truncated bool
	// streamed lets the streamed output stand in for an empty text.
	streamed bool
	detail   envelope.Detail
}

// A timing says when a tool's call goes out.
type timing bool

const (
	whenStarted   timing = true
	whenCompleted timing = false // its input is not final before
)

// tool is the rule for an item that decodes into a T.
func tool[T any, P interface {
	*T
	toolItem
}](when timing) *itemRule {
	decode := func(m *Mapper, it *item, raw lenient.Raw) P {
		p := P(new(T))
		m.decode(it.kind, raw, p)
		return p
	}
	return &itemRule{
		reads: reflect.TypeFor[T](),
		open: func(m *Mapper, it *item, raw lenient.Raw) {
			if when == whenStarted {
				m.call(it, decode(m, it, raw).call())
			} else {
				it.turn.toolCalled()
			}
		},
		complete: func(m *Mapper, it *item, raw lenient.Raw) { m.completeTool(it, decode(m, it, raw)) },
	}
}

func (m *Mapper) call(it *item, c toolCall) {
	if !c.unbilled && !it.finished {
		it.turn.toolCalled()
	}
	// A call made up at closing is provisional, and goes out again if Codex completes it.
	it.called = !it.partial
	c.fill(m.emitItem(it, envelope.ToolCall))
}

func (m *Mapper) completeTool(it *item, t toolItem) {
	if it.partial && !it.opened && it.streams == nil {
		return // a patch that streamed, and that Codex then never took up
	}
	if !it.called {
		m.call(it, t.call())
	}
	r := t.result()
	if it.partial {
		r = toolResult{failed: true, streamed: true}
	}
	if r.text == "" && r.streamed && it.streams != nil {
		output := it.streamed()
		r.text, r.truncated = output.Text, output.Truncated
	}
	e := m.emitItem(it, envelope.ToolResult)
	e.ToolCallID, e.ToolResult, e.ToolIsError, e.Truncated = it.id, r.text, r.failed, r.truncated
	e.Keep(envelope.MemberToolResult)
	e.SetDetail(r.detail)

	if spawner, ok := t.(interface{ spawned() ([]string, settings) }); ok {
		children, given := spawner.spawned()
		for _, child := range children {
			m.adopt(it.thread, child, given)
		}
	}
}

func failedStatus(status string) bool {
	return status == "failed" || status == "declined" || status == "interrupted"
}

// An input builds the JSON object of a tool's input, member by member.
type input []byte

func (o input) name(name string) input {
	separator := byte(',')
	if len(o) == 0 {
		separator = '{'
	}
	return append(jsontext.AppendQuote(append(o, separator), name), ':')
}

func (o input) text(name, value string) input { return jsontext.AppendQuote(o.name(name), value) }

func (o input) textIfSet(name, value string) input {
	if value == "" {
		return o
	}
	return o.text(name, value)
}

func (o input) texts(name string, values []string) input {
	o = append(o.name(name), '[')
	for i, value := range values {
		if i > 0 {
			o = append(o, ',')
		}
		o = jsontext.AppendQuote(o, value)
	}
	return append(o, ']')
}

func (o input) rawIfSet(name string, value lenient.Raw) input {
	if value == "" {
		return o
	}
	return jsontext.AppendCompact(o.name(name), string(value))
}

func (o input) String() string {
	if len(o) == 0 {
		return "{}"
	}
	return string(append(o, '}'))
}

// arguments returns a tool's arguments as an object, wrapping any other value.
func arguments(raw lenient.Raw) string {
	if raw == "" || raw.IsObject() {
		return raw.JSON()
	}
	return input{}.rawIfSet("arguments", raw).String()
}

// unknown is an item of a type that has no row: all of it is the input.
type unknown struct {
	Status lenient.Raw `json:"status"`
	kind   string
	whole  lenient.Raw
}

func (u *unknown) call() toolCall {
	return toolCall{name: u.kind, kind: envelope.ToolOther, input: u.whole.JSON(), unbilled: true}
}

func (u *unknown) result() toolResult {
	return toolResult{text: u.Status.Text(), failed: failedStatus(name(u.Status))}
}

func completeUnknown(m *Mapper, it *item, raw lenient.Raw) {
	m.count(&m.drift.Items, "item", it.kind)
	it.turn.responded = true
	u := unknown{kind: it.kind, whole: raw}
	lenient.Decode(raw, &u)
	m.completeTool(it, &u)
}
