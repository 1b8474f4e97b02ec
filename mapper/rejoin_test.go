package mapper

import (
	"fmt"
	"testing"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/usage"
)

const rejoinCost = `{"inputTokens":100,"totalTokens":100}`

// rejoined returns a mapper in a turn whose first response history has billed.
func rejoined(t *testing.T) (m *Mapper, notify func(method, members string)) {
	m = New(&Options{Deduplicated: true})
	notify = func(method, members string) {
		if err := m.notified(method, fmt.Appendf(nil, `{"threadId":"t","turnId":"u",%s}`, members), time.Time{}); err != nil {
			t.Fatal(err)
		}
	}
	notify("turn/started", `"turn":{"id":"u"}`)
	bill := envelope.Envelope{Kind: envelope.TokenUsage, ThreadID: "t"}
	bill.SetDetail(envelope.Detail{Total: &usage.Tokens{Input: 100, Total: 100}})
	m.recovered(&bill)
	return m, notify
}

func TestAResponseThatHistoryHasBilledIsNotUnreported(t *testing.T) {
	m, notify := rejoined(t)
	notify("item/completed", `"item":{"type":"agentMessage","id":"m","text":"Done."}`)
	notify("thread/tokenUsage/updated", `"tokenUsage":{"total":`+rejoinCost+`,"last":`+rejoinCost+`}`)
	notify("turn/completed", `"turn":{"id":"u","status":"completed"}`)
	for _, e := range m.take() {
		if e.Kind == envelope.SystemNote || e.Kind == envelope.TokenUsage {
			t.Errorf("got %+v", e)
		}
	}
}

func TestAResponseThatHistoryHasCountedIsNotCountedAgain(t *testing.T) {
	m, notify := rejoined(t)
	notify("rawResponse/completed", `"responseId":"first","usage":`+rejoinCost)
	notify("thread/tokenUsage/updated", `"tokenUsage":{"total":`+rejoinCost+`,"last":`+rejoinCost+`}`)
	notify("rawResponse/completed", `"responseId":"second","usage":`+rejoinCost)
	all := m.take()
	if e := all[len(all)-1]; e.Kind != envelope.TokenUsage || e.Detail().Total == nil || e.Detail().Total.Input != 200 {
		t.Errorf("the second bill has %s, want a total of 200", e.Details)
	}
}
