package claude

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/usage"
)

// tokens are counted as Anthropic does, where fresh input leaves the cache out.
type tokens struct {
	Fresh, CacheRead, CacheWrite, Output int64
	// These are parts of CacheWrite and of Output.
	Write1h, Thinking int64
}

func (t *tokens) fields() [6]*int64 {
	return [6]*int64{&t.Fresh, &t.CacheRead, &t.CacheWrite, &t.Output, &t.Write1h, &t.Thinking}
}

// readTokens takes the counts at the paths, in the order of the fields. It bounds them, so
// that no sum of them overflows.
func readTokens(from gjson.Result, paths [6]string) (t tokens) {
	for i, field := range t.fields() {
		*field = min(max(from.Get(paths[i]).Int(), 0), 1<<40)
	}
	return t
}

var (
	inResponse = [6]string{
		"input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens",
		"cache_creation.ephemeral_1h_input_tokens", "output_tokens_details.thinking_tokens",
	}
	inTotal = [6]string{
		"inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens",
		"cacheCreationEphemeral1hInputTokens", "thinkingTokens",
	}
)

// MarshalJSON writes only the counts, since a watch keeps the places of all files in memory.
func (t tokens) MarshalJSON() ([]byte, error) { return json.Marshal(t.fields()) }

func (t *tokens) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, new(t.fields())) }

// plus returns t with u added the given number of times.
func (t tokens) plus(times int64, u tokens) tokens {
	return tokens{
		t.Fresh + times*u.Fresh, t.CacheRead + times*u.CacheRead, t.CacheWrite + times*u.CacheWrite,
		t.Output + times*u.Output, t.Write1h + times*u.Write1h, t.Thinking + times*u.Thinking,
	}
}

func (t tokens) input() int64   { return t.Fresh + t.CacheRead + t.CacheWrite }
func (t tokens) negative() bool { return min(t.Fresh, t.CacheRead, t.CacheWrite, t.Output) < 0 }

// byModel is tokens for each model.
type byModel map[string]tokens

// plainModel returns a model's name without the context size, such as "[1m]", that it may end in.
func plainModel(name string) string {
	plain, _, _ := strings.Cut(name, "[")
	return plain
}

func readModelUsage(from gjson.Result) (all byModel) {
	for model, total := range from.ForEach {
		all.add(plainModel(model.Str), readTokens(total, inTotal))
	}
	return all
}

func (b *byModel) negative() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(*b)), tokens.negative)
}

func (b *byModel) add(model string, t tokens) {
	if *b == nil {
		*b = byModel{}
	}
	(*b)[model] = (*b)[model].plus(1, t)
}

func (b *byModel) addAll(times int64, other byModel) {
	for model, t := range other {
		b.add(model, tokens{}.plus(times, t))
	}
}

// A response is one answer of the model. Each of its blocks is a line that repeats its
// usage, and in older versions only the last has the final count.
type response struct {
	ID, TurnID          string
	Model, Tier, Effort string
	Time                time.Time
	Tokens              tokens
	// Stopped says that the model gave a stop reason, and Grew that a line had more output than the one before.
	Stopped, Grew bool
	// Speeches counts its texts and thoughts, and Thinking says that the last block is a thought.
	Speeches int
	// Length is that of their text, in UTF-16 units.
	Length   int
	Thinking bool

	// uncounted says that a stream has shown no events of it, and so will not tell its final count.
	uncounted bool
	thread    *thread
}

// respond returns the response with an id, after it has billed the one before.
func (t *thread) respond(id string) *response {
	if t.Response == nil || t.Response.ID != id {
		t.billResponse()
		t.Response = &response{ID: id, TurnID: t.turnID()}
		if t.AgentID == "" {
			t.Account.Response = id
		}
	}
	return t.Response
}

// count takes one whole line's usage, since a fallback can change the model within a response.
func (r *response) count(model string, counts gjson.Result) {
	before := r.Tokens.Output
	r.Model = model
	r.Tokens = readTokens(counts, inResponse)
	r.Grew = r.Grew || before > 0 && r.Tokens.Output > before
	unusual := func(name string) string { return strings.TrimPrefix(counts.Get(name).Str, "standard") }
	r.Tier = cmp.Or(unusual("speed"), unusual("service_tier"))
}

func (r *response) key() string { return keys.Response("", r.ID) }

// maxOpeningCount is the most output that a response is taken to report as it begins.
const maxOpeningCount = 64

// counted reports whether the output is the final count. Older versions may write that with no
// stop reason, or never write it.
func (r *response) counted() bool { return r.Stopped || r.Grew || r.Tokens.Output > maxOpeningCount }

// complete reports whether no line of the response can follow. One that was cut has a stop
// reason too, and still an opening count.
func (r *response) complete() bool { return r.Stopped && r.Tokens.Output > 1 && !r.Thinking }

// billResponse bills the latest response, if that is still to do.
func (t *thread) billResponse() {
	r := t.Response
	t.Response = nil
	switch {
	case r == nil:
	case r.uncounted:
		r.thread = t
		t.uncounted = append(t.uncounted, r)
	default:
		t.bill(r, r.key())
		if !r.counted() {
			t.noteCut(r.TurnID)
		}
	}
}

func (t *thread) noteCut(turnID string) {
	t.Account.Cut = true
	t.noteUnreported(turnID, "output", turnID, "Claude Code did not write down how much the model put out for a request of this turn.")
}

// bill adds a token_usage, unless r has cost nothing.
func (t *thread) bill(r *response, key string) {
	spent := r.Tokens
	if spent.input()+spent.Output == 0 {
		return
	}
	t.Account.Billed.add(r.Model, spent)
	e := t.emit(r.TurnID, envelope.TokenUsage, key)
	e.Time = cmp.Or(r.Time, t.Now)
	e.Model = r.Model
	e.SetTokens(usage.Tokens{
		Input: spent.input(), Cached: spent.CacheRead, CacheWrite: spent.CacheWrite,
		Output: spent.Output, Reasoning: min(max(spent.Thinking, 0), spent.Output),
	})
	e.SetDetail(envelope.Detail{
		ResponseID: r.ID, ServiceTier: r.Tier, ReasoningEffort: r.Effort, CacheWrite1h: min(max(spent.Write1h, 0), spent.CacheWrite),
	})
}

// tokensOf undoes [thread.bill].
func tokensOf(e *envelope.Envelope) tokens {
	fresh := e.InputTokens - e.CachedInputTokens - e.CacheWriteInputTokens
	return tokens{fresh, e.CachedInputTokens, e.CacheWriteInputTokens, e.OutputTokens, e.Detail().CacheWrite1h, e.ReasoningTokens}
}
