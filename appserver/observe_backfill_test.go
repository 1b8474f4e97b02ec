package appserver

import (
	"testing"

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
