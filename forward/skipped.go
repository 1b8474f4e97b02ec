package forward

import (
	"slices"

	"github.com/steno/steno/envelope"
)

// A server accepts an envelope of a kind that it does not know and drops it, so its
// persisted_seq never reaches one at a thread's end. The sink must not wait for those. It
// keeps them all the same, since a server that restarts asks for them again.

// noServerKnows reports whether a kind is outside the contract, as those that steno adds are.
func noServerKnows(kind envelope.Kind) bool {
	switch kind {
	case envelope.SessionStarted, envelope.SessionTitle, envelope.SessionEnded, envelope.UserMessage,
		envelope.AssistantText, envelope.AssistantThinking, envelope.ToolCall, envelope.ToolResult,
		envelope.Plan, envelope.SystemNote, envelope.Usage, envelope.TokenUsage:
		return false
	}
	return true
}

func olderServerLacks(kind envelope.Kind) bool {
	return noServerKnows(kind) || kind == envelope.Plan || kind == envelope.TokenUsage
}

// setAside empties a window that the server has accepted whole, if all of it is skipped.
func (s *Sink) setAside(t *thread, skipped func(envelope.Kind) bool) {
	if len(t.window) == 0 || t.unsent < t.next || slices.ContainsFunc(t.window, func(e *entry) bool { return !skipped(e.Kind) }) {
		return
	}
	t.mark.skipped = append(t.skippedBeforeWindow(), t.window...)
	s.dropThrough(t, t.next-1)
}

// takeBack returns what was set aside to the window.
func (s *Sink) takeBack(t *thread) {
	skipped := t.skippedBeforeWindow()
	for _, e := range skipped {
		s.window = s.window.plus(e.load)
	}
	t.window = append(skipped, t.window...)
	t.mark.skipped = nil
}

func (t *thread) skippedBeforeWindow() []*entry {
	if skipped := t.mark.skipped; len(skipped) > 0 && skipped[len(skipped)-1].Seq == t.first()-1 {
		return skipped
	}
	return nil
}
