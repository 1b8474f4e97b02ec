package mapper

import (
	"reflect"

	"github.com/steno/steno/envelope"
)

// A toolUse is what an item means as a tool_call and a tool_result.
type toolUse struct {
	name  string
	kind  envelope.ToolKind
	input string
	// unbilled marks a call that no response of the model is known to stand behind.
	unbilled bool

	result            string
	failed, truncated bool
	// streams lets the streamed output stand in for an empty result.
	streams bool
	detail  envelope.Detail
}

func (use *toolUse) fillCall(e *envelope.Envelope) {
	e.ToolCallID = e.ItemID
	e.ToolName = use.name
	e.ToolKind = use.kind
	e.ToolInputJSON = use.input
}

// A timing says when a tool's call goes out.
type timing bool

const (
	whenStarted   timing = true
	whenCompleted timing = false // its input is not final before
)

// tool is the rule for an item whose content is a T.
func tool[T any](when timing, describe func(*T) toolUse) *itemRule {
	return &itemRule{
		reads: reflect.TypeFor[T](),
		open: func(m *Mapper, it *item, content any) {
			if when == whenStarted {
				m.call(it, describe(content.(*T)))
			} else {
				it.turn.toolCalled()
			}
		},
		complete: func(m *Mapper, it *item, content any) {
			m.completeTool(it, describe(content.(*T)))
			m.adoptSpawned(it.thread, content)
		},
	}
}

func (m *Mapper) call(it *item, use toolUse) {
	if !use.unbilled && !it.finished {
		it.turn.toolCalled()
	}
	// A call made up at closing is provisional, and goes out again if Codex completes it.
	it.called = !it.partial
	use.fillCall(m.emitItem(it, envelope.ToolCall))
}

func (m *Mapper) completeTool(it *item, use toolUse) {
	if it.partial && !it.opened && it.streams == nil {
		return // a patch that streamed, and that Codex then never took up
	}
	if !it.called {
		m.call(it, use)
	}
	if it.partial {
		use = toolUse{failed: true, streams: true}
	}
	e := m.emitItem(it, envelope.ToolResult)
	e.ToolCallID = it.id
	e.ToolResult = use.result
	e.ToolIsError = use.failed
	e.Truncated = use.truncated
	if use.result == "" && use.streams && it.streams != nil {
		output := it.streamed()
		e.ToolResult = output.Text
		e.Truncated = output.Truncated
	}
	e.Keep(envelope.MemberToolResult)
	e.SetDetail(use.detail)
}
