package otel

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	trace "go.opentelemetry.io/proto/slim/otlp/trace/v1"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
	"github.com/steno/steno/usage"
)

// errBeganEarlier says that a span's beginning lies before where the thread was read from,
// as when history gives a lost turn its real end.
var errBeganEarlier = errors.New("a span began before the place that was read from")

// providers has gen_ai.provider.name for each agent's own provider.
var providers = map[string]string{"codex": "openai", "claude": "anthropic", "kimi": "moonshot_ai"}

// A tracer folds a thread's envelopes into spans.
type tracer struct {
	thread *store.Thread
	opts   *Options
	from   int64
	turns  map[string]*turn
	calls  map[[2]string]envelope.Envelope // by turn and call
}

type turn struct {
	seq   int64
	began time.Time
	// asked is when the running response was asked for, and produced when it last gave an item.
	asked, produced time.Time
	tokens          usage.Tokens
	cost            float64
	unpriced        bool
	unreported      bool
	prompts         []string
	answer          string
	// lost is whether it has had a provisional end.
	lost bool
}

func newTracer(t *store.Thread, opts *Options, from int64) *tracer {
	return &tracer{thread: t, opts: opts, from: from, turns: map[string]*turn{}, calls: map[[2]string]envelope.Envelope{}}
}

func (tr *tracer) oldestOpen(next int64) int64 {
	for _, t := range tr.turns {
		if !t.lost {
			next = min(next, t.seq)
		}
	}
	for _, call := range tr.calls {
		if !call.Partial {
			next = min(next, call.Seq)
		}
	}
	return next
}

// add takes the thread's next envelope. If it is new and ends a span, add returns that.
func (tr *tracer) add(e *envelope.Envelope, isNew bool) (*trace.Span, error) {
	t, known := tr.turns[e.TurnID]
	if !known {
		t = &turn{seq: e.Seq, began: e.Time, asked: e.Time}
	}
	callID := [2]string{e.TurnID, e.ToolCallID}
	var span *trace.Span
	switch e.Kind {
	case envelope.TurnStarted:
		tr.turns[e.TurnID] = t
	case envelope.UserMessage:
		t.prompts = append(t.prompts, e.Text)
	case envelope.AssistantText:
		t.answer = e.Text
		t.produced = e.Time
	case envelope.AssistantThinking:
		t.produced = e.Time
	case envelope.ToolCall:
		call := *e
		call.Partial = false // in tr.calls, that marks a call with a provisional result
		tr.calls[callID] = call
		t.produced = e.Time
	case envelope.SystemNote:
		t.unreported = t.unreported || e.Note == envelope.NoteUsageUnreported
	case envelope.TokenUsage:
		span = tr.response(e, t, known)
	case envelope.ToolResult:
		call, called := tr.calls[callID]
		if !called && isNew && tr.from > 0 {
			return nil, errBeganEarlier
		}
		span = tr.tool(&call, e)
		call.Partial = true
		tr.calls[callID] = call
		if !e.Provisional() && !e.Truncated {
			delete(tr.calls, callID)
		}
	case envelope.TurnEnded:
		if !known && isNew && tr.from > 0 {
			return nil, errBeganEarlier
		}
		span = tr.turn(e, t)
		t.lost = true
		if !e.Provisional() {
			delete(tr.turns, e.TurnID)
		}
	}
	if !isNew {
		return nil, nil
	}
	return span, nil
}

func id(length int, parts ...string) []byte {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return sum[:length]
}

// span returns a span of e's turn, named by its operation and subject, and known by key.
func (tr *tracer) span(e *envelope.Envelope, operation, subject, key string, start, end time.Time) *trace.Span {
	th := tr.thread
	end = cmp.Or(end, start, th.Created, time.Unix(0, 0))
	if start.IsZero() || start.After(end) {
		start = end
	}
	span := &trace.Span{
		TraceId: id(16, th.ID, cmp.Or(e.TurnID, key)), SpanId: id(8, th.ID, e.TurnID, key),
		Name: strings.TrimSpace(operation + " " + valid(subject)), Kind: trace.Span_SPAN_KIND_INTERNAL,
		StartTimeUnixNano: uint64(max(start.UnixNano(), 0)), EndTimeUnixNano: uint64(max(end.UnixNano(), 0)),
		Attributes: attributes{}.text("gen_ai.operation.name", operation).text("gen_ai.provider.name", providers[th.Agent]).
			text("gen_ai.conversation.id", th.ID).text("steno.turn.id", e.TurnID).text("steno.project", th.Project),
	}
	if e.TurnID != "" && key != "" {
		span.ParentSpanId = id(8, th.ID, e.TurnID, "")
	}
	for _, name := range slices.Sorted(maps.Keys(th.Labels)) {
		span.Attributes = attributes(span.Attributes).text("steno.label."+name, th.Labels[name])
	}
	return span
}

// response returns the span of a bill. It lasts from the turn's last bill to the last item
// that the model produced, since agents report neither the request nor its end.
func (tr *tracer) response(e *envelope.Envelope, t *turn, inTurn bool) *trace.Span {
	end := e.Time
	if inTurn && t.produced.After(t.asked) {
		end = t.produced
	}
	span := tr.span(e, "chat", e.Model, cmp.Or(e.Key, fmt.Sprint(e.Seq)), t.asked, end)
	span.Kind = trace.Span_SPAN_KIND_CLIENT
	d := e.Detail()
	price, _ := tr.opts.Prices.Find(e.Model, d.ServiceTier) // a bad entry leaves it unpriced
	cost, priced := price.Cost(e.Time, e.Tokens(), d.CacheWrite1h)
	span.Attributes = attributes(span.Attributes).
		text("gen_ai.request.model", e.Model).text("gen_ai.response.model", e.Model).text("gen_ai.response.id", d.ResponseID).
		number("gen_ai.usage.input_tokens", e.InputTokens).number("gen_ai.usage.output_tokens", e.OutputTokens).
		number("gen_ai.usage.cache_read.input_tokens", e.CachedInputTokens).
		number("gen_ai.usage.cache_creation.input_tokens", e.CacheWriteInputTokens).
		number("gen_ai.usage.reasoning.output_tokens", e.ReasoningTokens).
		text("steno.service_tier", d.ServiceTier).dollars("steno.cost.usd", cost, priced)
	t.asked = e.Time
	t.tokens = t.tokens.Add(e.Tokens())
	t.cost += cost
	t.unpriced = t.unpriced || !priced
	return span
}

func (tr *tracer) tool(call, result *envelope.Envelope) *trace.Span {
	name := cmp.Or(call.ToolName, result.ToolName)
	span := tr.span(result, "execute_tool", name, "tool/"+result.ToolCallID, call.Time, result.Time)
	all := attributes(span.Attributes).text("gen_ai.tool.name", name).text("gen_ai.tool.call.id", result.ToolCallID)
	if tr.opts.Content {
		all = all.text("gen_ai.tool.call.arguments", call.ToolInputJSON).text("gen_ai.tool.call.result", result.ToolResult)
	}
	if result.ToolIsError {
		all = all.text("error.type", "tool_error")
		span.Status = &trace.Status{Code: trace.Status_STATUS_CODE_ERROR}
	}
	span.Attributes = all
	return span
}

// turn returns a trace's root. Its sums have names of their own, so that adding up
// gen_ai.usage over all spans counts each token once.
func (tr *tracer) turn(end *envelope.Envelope, t *turn) *trace.Span {
	span := tr.span(end, "invoke_agent", tr.thread.Agent, "", t.began, end.Time)
	all := attributes(span.Attributes).text("gen_ai.agent.name", tr.thread.Agent).text("steno.parent_thread.id", tr.thread.ParentID).
		text("steno.turn.end_reason", string(end.EndReason)).
		number("steno.turn.input_tokens", t.tokens.Input).number("steno.turn.output_tokens", t.tokens.Output).
		dollars("steno.turn.cost.usd", t.cost, !t.unpriced).flag("steno.turn.usage_unreported", t.unreported)
	if end.EndReason == envelope.Failed || end.EndReason == envelope.Lost {
		all = all.text("error.type", cmp.Or(end.Detail().ErrorCode, string(end.EndReason)))
		span.Status = &trace.Status{Code: trace.Status_STATUS_CODE_ERROR}
	}
	if tr.opts.Content {
		all = all.whole("gen_ai.input.messages", messages("user", t.prompts...)).whole("gen_ai.output.messages", messages("assistant", t.answer))
		if span.Status != nil {
			span.Status.Message = valid(end.Text)
		}
	}
	span.Attributes = all
	return span
}

// messages returns texts in the conventions' JSON, or "" if there are none.
func messages(role string, texts ...string) string {
	var all []map[string]any
	for _, text := range texts {
		if text != "" {
			all = append(all, map[string]any{"role": role, "parts": []map[string]string{{"type": "text", "content": valid(text)}}})
		}
	}
	if all == nil {
		return ""
	}
	data, _ := json.Marshal(all) // strings always encode
	return string(data)
}
