package stenotest

import (
	"fmt"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/usage"
)

// mainThread is the thread of the rules that need only one.
const mainThread = "0199a000-0000-7000-8000-000000000000"

// fact returns e as a thread's next canonical envelope, and expects it to arrive.
func (p *probe) fact(thread string, e envelope.Envelope) envelope.Envelope {
	e.ThreadID = thread
	e.Seq = int64(len(p.facts[thread]))
	e.Time = time.Date(2026, 1, 2, 15, 4, 5, 123_456_700, time.UTC).Add(time.Duration(e.Seq) * time.Second)
	if e.Key == "" {
		e.Key = fmt.Sprint("fact/", e.Seq)
	}
	if e.Kind != envelope.SessionStarted {
		e.TurnID = "turn"
	}
	p.facts[thread] = append(p.facts[thread], e)
	return e
}

func (p *probe) start(thread string) envelope.Envelope {
	return p.fact(thread, envelope.Envelope{Kind: envelope.SessionStarted, RawSessionID: thread, Model: "first-model", Cwd: "/workspace"})
}

func (p *probe) say(thread, text string) envelope.Envelope {
	return p.fact(thread, envelope.Envelope{Kind: envelope.AssistantText, ItemID: p.nextItem(thread), Text: text})
}

// snapshot returns an ephemeral of the item that say completes next.
func (p *probe) snapshot(thread, text string) envelope.Envelope {
	return envelope.Envelope{
		Kind: envelope.AssistantText, Ephemeral: true, ThreadID: thread, TurnID: "turn", ItemID: p.nextItem(thread), Text: text,
	}
}

func (p *probe) nextItem(thread string) string { return fmt.Sprint("item_", len(p.facts[thread])) }

func (p *probe) bill(thread, model string, cost, total usage.Tokens) envelope.Envelope {
	e := envelope.Envelope{Kind: envelope.TokenUsage, Model: model}
	e.SetTokens(cost)
	e.SetDetail(envelope.Detail{Total: &total})
	return p.fact(thread, e)
}
