package observer

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

func TestHistoryThatIsAheadOfTheTrafficKeepsItsOrder(t *testing.T) {
	completed := func(item string) []byte {
		return []byte(`{"method":"item/completed","params":{"threadId":"t","turnId":"u","item":` + item + `}}`)
	}
	prompt := completed(`{"type":"userMessage","id":"p","content":[{"type":"text","text":"Count."}]}`)
	answer := completed(`{"type":"agentMessage","id":"a","text":"Done."}`)
	history := []envelope.Envelope{
		{Kind: envelope.UserMessage, ItemID: "p", Key: keys.Item("u", "p", envelope.UserMessage)},
		{Kind: envelope.AssistantText, ItemID: "a", Key: keys.Item("u", "a", envelope.AssistantText)},
	}
	for want, held := range map[string][][]byte{"": {prompt, answer}, "p": {answer}, "pa": {prompt}} {
		var got string
		for _, e := range withoutLive(history, held) {
			got += e.ItemID
		}
		if got != want {
			t.Errorf("history keeps %q, want %q", got, want)
		}
	}
}

func TestHistoryNeverPutsAResultBeforeItsCall(t *testing.T) {
	item := func(event, item string) []byte {
		return []byte(`{"method":"item/` + event + `","params":{"threadId":"t","turnId":"u","item":` + item + `}}`)
	}
	answer := item("completed", `{"type":"agentMessage","id":"a","text":"Counting."}`)
	started := item("started", `{"type":"commandExecution","id":"c","command":"wc","status":"inProgress"}`)
	ended := item("completed", `{"type":"commandExecution","id":"c","command":"wc","status":"completed","exitCode":0}`)
	var history []envelope.Envelope
	for _, e := range []envelope.Envelope{
		{Kind: envelope.AssistantText, ItemID: "a"},
		{Kind: envelope.ToolCall, ItemID: "c", ToolCallID: "c"},
		{Kind: envelope.ToolResult, ItemID: "c", ToolCallID: "c"},
		{Kind: envelope.ToolCall, ItemID: "old", ToolCallID: "old"},
	} {
		e.Key = keys.Item("u", e.ItemID, e.Kind)
		history = append(history, e)
	}
	for name, c := range map[string]struct {
		history, kept []envelope.Envelope
		held          [][]byte
	}{
		"only history has the result": {history[:3], history[:3], [][]byte{answer, started}},
		"both have the result":        {history[:3], nil, [][]byte{answer, started, ended}},
		"joined after the answer":     {history[:3], history[:1], [][]byte{started, ended}},
		"an old command still runs":   {history, history[3:], [][]byte{answer, started, ended}},
	} {
		if diff := cmp.Diff(c.kept, withoutLive(c.history, c.held)); diff != "" {
			t.Errorf("%s (-want +kept):\n%s", name, diff)
		}
	}
}
