package stenotest

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/usage"
)

var sinkRules = []struct {
	name  string
	check func(*probe)
}{
	{"Order", checkOrder},
	{"ManyThreads", checkManyThreads},
	{"EveryMember", checkEveryMember},
	{"EmptyIsNotNull", checkEmptyIsNotNull},
	{"UnknownMembers", checkUnknownMembers},
	{"LargeEnvelope", checkLargeEnvelope},
	{"Ephemerals", checkEphemerals},
	{"EndedContext", checkEndedContext},
	{"Stalled", checkStalled},
	{"Position", checkPosition},
	{"History", checkHistory},
	{"Flush", checkFlush},
}

// The same words said twice are two facts. A recorder's largest batch is 256.
func checkOrder(p *probe) {
	p.write(p.start(mainThread))
	for _, size := range []int{1, 12, 256, 2} {
		var batch []envelope.Envelope
		for range size {
			batch = append(batch, p.say(mainThread, "Again."))
		}
		p.write(batch...)
	}
	p.verify()
}

// Keys and seqs repeat across threads, and one thread's id begins another's.
func checkManyThreads(p *probe) {
	for round := range 3 {
		var batch []envelope.Envelope
		for i := range 40 {
			thread := fmt.Sprint("thread-", i%20)
			if len(p.facts[thread]) == 0 {
				batch = append(batch, p.start(thread))
			}
			batch = append(batch, p.say(thread, fmt.Sprint(thread, " in round ", round)))
		}
		p.write(batch...)
	}
	p.verify()
}

// The recovered result has the key of the partial one, and both are facts.
func checkEveryMember(p *probe) {
	p.write(p.fact(mainThread, envelope.Envelope{
		Kind: envelope.SessionStarted, Model: "model", Cwd: `C:\work`, RawSessionID: mainThread, SessionMode: "plan", ParentThreadID: "parent",
	}))
	for _, e := range []envelope.Envelope{
		{Kind: envelope.TurnStarted},
		{Kind: envelope.UserMessage, ItemID: "user", ClientID: "client", Text: " 'a' \"b\" <c> \\ \x00\x1b\r\n\u2028 世界 🎉\n"},
		{Kind: envelope.AssistantThinking, ItemID: "thought", ThinkingEncrypted: true},
		{Kind: envelope.ToolCall, ItemID: "call", ToolCallID: "call", ToolName: "shell", ToolKind: envelope.ToolExecute, ToolInputJSON: `{"command":"ls"}`},
		{Kind: envelope.ToolResult, Key: "result", ItemID: "call", ToolCallID: "call", ToolResult: "a", ToolIsError: true, Partial: true, Truncated: true},
		{Kind: envelope.ToolResult, Key: "result", ItemID: "call", ToolCallID: "call", ToolResult: "a b", Recovered: true, Details: []byte(`{"exit_code":0}`)},
		{Kind: envelope.SystemNote, Note: envelope.NoteWarning, Text: "Careful."},
		{Kind: envelope.TokenUsage, InputTokens: 1<<53 + 1, CachedInputTokens: 4, CacheWriteInputTokens: 3, OutputTokens: 2, ReasoningTokens: 1},
		{Kind: envelope.Usage, ContextUsedTokens: 10, ContextWindowTokens: 100},
		{Kind: envelope.TurnEnded, EndReason: envelope.Completed},
	} {
		p.write(p.fact(mainThread, e))
	}
	p.verify()
}

func checkEmptyIsNotNull(p *probe) {
	p.write(p.start(mainThread),
		p.fact(mainThread, envelope.Envelope{Kind: envelope.AssistantText, ItemID: "empty", Empty: envelope.MemberText}),
		p.fact(mainThread, envelope.Envelope{Kind: envelope.AssistantText, ItemID: "null"}),
		p.fact(mainThread, envelope.Envelope{Kind: envelope.ToolResult, ToolCallID: "call", Empty: envelope.MemberToolResult}),
		p.fact(mainThread, envelope.Envelope{Kind: envelope.TokenUsage, InputTokens: 1, Empty: envelope.MemberOutputTokens}),
	)
	p.verify()
}

func checkUnknownMembers(p *probe) {
	p.write(p.start(mainThread),
		p.fact(mainThread, envelope.Envelope{Kind: envelope.Plan, Unknown: []byte(`{"later":{"n":[9007199254740993,null]},"off":false}`)}),
		p.fact(mainThread, envelope.Envelope{Kind: "later_kind", Details: []byte(`{"later":true}`)}),
		p.say(mainThread, "After."),
	)
	p.verify()
}

func checkLargeEnvelope(p *probe) {
	p.write(p.start(mainThread), p.say(mainThread, strings.Repeat("sixteen bytes é", 2<<20/16)), p.say(mainThread, "After."))
	p.verify()
}

func checkEphemerals(p *probe) {
	p.write(p.start(mainThread), p.snapshot(mainThread, "O"))
	p.write(p.snapshot(mainThread, "On"))
	p.write(p.snapshot(mainThread, "One"), p.say(mainThread, "One."), p.snapshot(mainThread, "Never finished"))
	p.verify()
}

// A sink need not look at a context that it does not wait on, but what it
// accepts must arrive.
func checkEndedContext(p *probe) {
	p.write(p.start(mainThread))
	ended, cancel := context.WithCancel(p.Context())
	cancel()
	if p.flush(ended) != nil {
		p.verify() // giving up on one Flush does not lose the batch
	}
	if p.send(ended, p.say(mainThread, "Late.")) == nil {
		p.verify()
	}
}

func checkStalled(p *probe) {
	if p.Stall == nil {
		p.Log("nothing to check: the Destination has no Stall")
		return
	}
	p.write(p.start(mainThread))
	p.verify()
	defer p.Stall()()
	ctx, cancel := context.WithTimeout(p.Context(), 100*time.Millisecond)
	defer cancel()
	if p.send(ctx, p.say(mainThread, "Stuck.")) == nil && p.flush(ctx) == nil {
		p.Fatal("the sink reports a batch as safe while its destination is stalled")
	}
}

// A position accounts for all that Write has accepted, so nothing is flushed.
func checkPosition(p *probe) {
	positioner, ok := p.Sink.(steno.Positioner)
	if !ok {
		p.Log("nothing to check: the sink is no Positioner")
		return
	}
	expect := func(when, thread string, want steno.Position) {
		p.Helper()
		got, err := positioner.Position(p.Context(), thread)
		check(p, "Position", err)
		if diff := cmp.Diff(want, got); diff != "" {
			p.Fatalf("the position %s (-want +got):\n%s", when, diff)
		}
	}
	expect("of an unknown thread", mainThread, steno.Position{})
	p.write(p.start(mainThread))
	expect("after the start", mainThread, steno.Position{NextSeq: 1, Model: "first-model"})

	cost := usage.Tokens{Input: 50, Cached: 20, CacheWrite: 10, Output: 5, Reasoning: 1, Total: 55}
	total := cost.Add(cost)
	p.write(p.bill(mainThread, "second-model", cost, total), p.say(mainThread, "Billed."), p.snapshot(mainThread, "More"))
	expect("after a bill and an ephemeral", mainThread, steno.Position{NextSeq: 3, Total: &total, Model: "second-model"})

	rewound := envelope.Envelope{Kind: envelope.Usage, ContextUsedTokens: 55}
	rewound.SetDetail(envelope.Detail{Total: &cost})
	p.write(p.fact(mainThread, rewound))
	expect("after a usage with a lower total", mainThread, steno.Position{NextSeq: 4, Total: &cost, Model: "second-model"})
	expect("of another thread", "other", steno.Position{})
	p.verify()
}

func checkHistory(p *probe) {
	historian, ok := p.Sink.(steno.Historian)
	if !ok {
		p.Log("nothing to check: the sink is no Historian")
		return
	}
	p.equal("the history of an unknown thread", nil, p.history(historian, mainThread, 0))
	p.write(p.start(mainThread), p.say(mainThread, "One."), p.say(mainThread, "Two."))
	facts := p.facts[mainThread]
	for from := range len(facts) + 2 {
		p.equal(fmt.Sprint("the history from seq ", from), facts[min(from, len(facts)):], p.history(historian, mainThread, int64(from)))
	}
	for _, err := range historian.History(p.Context(), mainThread, 0) {
		check(p, "History", err)
		break // must leave the sink free to write
	}
	p.write(p.say(mainThread, "Three."))
	p.verify()
}

func checkFlush(p *probe) {
	flusher, ok := p.Sink.(steno.Flusher)
	if !ok {
		p.Log("nothing to check: the sink is no Flusher")
		return
	}
	check(p, "Flush with nothing written", p.flush(p.Context()))
	p.write(p.start(mainThread))
	for range 10 {
		flushed := make(chan error, 1)
		go func() { flushed <- flusher.Flush(p.Context()) }()
		p.write(p.say(mainThread, "Beside a flush."))
		check(p, "Flush beside Write", p.within("Flush beside Write", func() error { return <-flushed }))
		p.verify()
	}
}
