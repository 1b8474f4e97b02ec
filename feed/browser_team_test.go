package feed_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// A task is what a made-up thread is about.
type task struct{ project, team, title string }

var tasks = []task{
	{"shop", "payments", "Retry card payments that time out"},
	{"shop", "payments", "Move checkout to the new tax service"},
	{"shop", "web", "Make the cart work without JavaScript"},
	{"shop", "web", "Find why search is slow on long queries"},
	{"api", "platform", "Add rate limits for each API key"},
	{"api", "platform", "Split the orders table by month"},
	{"api", "payments", "Make refunds idempotent"},
	{"api", "platform", "Fix the flaky webhook test"},
	{"mobile", "web", "Keep drafts when the app goes offline"},
	{"mobile", "web", "Upgrade the navigation library"},
	{"infra", "platform", "Cut the CI build from 14 minutes"},
	{"infra", "platform", "Rotate the staging certificates"},
	{"api", "platform", "Trace slow requests through the gateway"},
	{"shop", "payments", "Show prices in the buyer's currency"},
	{"mobile", "web", "Review the release branch for crashes"},
	{"infra", "platform", "Write alerts for the job queue"},
	{"shop", "web", "Port the product page to the design system"},
}

var crews = []struct{ agent, model string }{
	{"codex", "gpt-5.5"}, {"codex", "gpt-5.5"}, {"claude", "claude-opus-4-8"}, {"claude", "claude-sonnet-4-6"},
	{"codex", "gpt-5.4"}, {"claude", "claude-sonnet-4-6"}, {"kimi", "kimi-k2.6"},
}

func detailed(e envelope.Envelope, d envelope.Detail) envelope.Envelope {
	e.SetDetail(d)
	return e
}

// start begins a thread about a task.
func (s *site) start(t testing.TB, id, parent, agent string, about task, at time.Time) *scribe {
	w := &scribe{t: t, site: s, id: id, at: at}
	w.write("",
		detailed(envelope.Envelope{Kind: envelope.SessionStarted, Cwd: "/src/" + about.project, ParentThreadID: parent},
			envelope.Detail{Agent: agent, Labels: map[string]string{"team": about.team}}),
		detailed(envelope.Envelope{Kind: envelope.SystemNote, Note: envelope.NoteRepository, Text: "On main."},
			envelope.Detail{Repository: "https://git.example/acme/" + about.project}),
		envelope.Envelope{Kind: envelope.SessionTitle, Text: about.title})
	return w
}

// billed writes a whole turn, with a response of that many input tokens.
func (w *scribe) billed(turn, model string, responses int, input int64, items ...envelope.Envelope) {
	envs := append([]envelope.Envelope{{Kind: envelope.TurnStarted}}, items...)
	for range responses {
		envs = append(envs, envelope.Envelope{Kind: envelope.TokenUsage, Model: model, InputTokens: input, CachedInputTokens: input * 7 / 8, OutputTokens: input / 70})
	}
	w.write(turn, append(envs, envelope.Envelope{Kind: envelope.TurnEnded, EndReason: envelope.Completed})...)
}

func said(kind envelope.Kind, text string) envelope.Envelope {
	return envelope.Envelope{Kind: kind, ItemID: text[:min(len(text), 8)], Text: text}
}

// called returns a call and its result. input is encoded as JSON.
func called(t testing.TB, id, tool string, input object, output string) []envelope.Envelope {
	return []envelope.Envelope{
		{Kind: envelope.ToolCall, ToolCallID: id, ToolName: tool, ToolInputJSON: jsLiteral(t, input)},
		{Kind: envelope.ToolResult, ToolCallID: id, ToolResult: output},
	}
}

// addMonth makes up a team's last 30 days. The thread "retry" has a bit of everything, and
// a sub-agent.
func (s *site) addMonth(t testing.TB) {
	random := rand.New(rand.NewPCG(7, 7))
	n := 0
	for day := 29; day >= 0; day-- {
		at := time.Now().Add(-time.Duration(day)*24*time.Hour - 3*time.Hour)
		threads := 3 + random.IntN(3) + (30-day)/10
		if at.Weekday() == time.Saturday || at.Weekday() == time.Sunday {
			threads = 1
		}
		for i := range threads {
			n++
			crew := crews[random.IntN(len(crews))]
			w := s.start(t, fmt.Sprint("thread-", n), "", crew.agent, tasks[1+n%(len(tasks)-1)], at.Add(time.Duration(i)*17*time.Minute))
			w.billed("1", crew.model, 12+random.IntN(30), 60_000+random.Int64N(90_000), said(envelope.AssistantText, "Done. The tests pass, with no timeout."))
		}
	}

	w := s.start(t, "retry", "", "codex", tasks[0], time.Now().Add(-20*time.Minute))
	w.billed("1", "gpt-5.4", 30, 90_000, said(envelope.UserMessage, "Why do some card payments fail at checkout?"),
		said(envelope.AssistantText, "The gateway's timeout is 2 s, and **nothing tries again**."))
	plan := detailed(envelope.Envelope{Kind: envelope.Plan, ItemID: "plan"}, envelope.Detail{Steps: []envelope.Step{
		{Step: "Reproduce the timeout", Status: "completed"}, {Step: "Retry with backoff", Status: "completed"}, {Step: "Alert on the last try", Status: "inProgress"},
	}})
	items := []envelope.Envelope{said(envelope.UserMessage, "Retry them, without ever charging twice."), said(envelope.AssistantThinking, "**Idempotency keys**\n\nA retry needs the same key."), plan}
	items = append(items, called(t, "patch", "apply_patch", object{"changes": []object{
		{"path": "/src/shop/pay/charge.go", "kind": "update", "diff": "@@ -41,3 +41,5 @@\n \treq.Key = order.ID\n-\treturn gateway.Charge(ctx, req)\n+\treturn retry(ctx, 3, func() error {\n+\t\treturn gateway.Charge(ctx, req)\n+\t})\n"},
		{"path": "/src/shop/pay/README.md", "kind": "add", "diff": "A charge is tried three times.\n"},
	}}, "completed")...)
	items = append(items, called(t, "test", "shell", object{"command": "go test ./pay"}, "\x1b[32mok\x1b[0m  \tshop/pay\t0.412s (3 retries after a timeout)\n")...)
	w.billed("2", "gpt-5.5", 60, 140_000, append(items, said(envelope.AssistantText, "A charge is now tried **three times** under one key, so `gateway.Charge` cannot bill twice."))...)
	w.write("2", envelope.Envelope{Kind: envelope.Usage, ContextUsedTokens: 142_000, ContextWindowTokens: 258_400})
	s.start(t, "audit", "retry", "codex", task{"shop", "payments", "Audit the callers of Charge"}, time.Now().Add(-19*time.Minute)).
		billed("1", "gpt-5.4", 9, 40_000, said(envelope.AssistantText, "All four callers set a key."))
}

// addRunning begins turns that do not end.
func (s *site) addRunning(t testing.TB) {
	for i, about := range []task{{"api", "platform", "Stream large exports"}, {"mobile", "web", "Add passkeys to sign-in"}} {
		id := fmt.Sprint("running-", i)
		crew := crews[1+i]
		check(t, s.store.(store.Leaser).Lease(t.Context(), []string{id}, time.Now().Add(time.Hour)))
		s.start(t, id, "", crew.agent, about, time.Now().Add(-time.Minute)).write("1",
			envelope.Envelope{Kind: envelope.TurnStarted}, said(envelope.UserMessage, about.title),
			envelope.Envelope{Kind: envelope.TokenUsage, Model: crew.model, InputTokens: 30_000, OutputTokens: 400})
	}
}
