// Package envelope defines the record that a transcript is made of, and its JSON.
//
// An [Envelope] is plain Go: strings, numbers and a time. On the wire a member
// with its zero value is null, unless [Envelope.Keep] says that the empty value
// is meant; [Envelope.Has] tells the two apart after decoding.
//
// Envelopes travel in two lanes. Canonical ones are facts, numbered per thread
// and never dropped. Ephemeral ones hold an item's content so far, for a live
// view, and may be.
package envelope

import (
	"encoding/json"
	"time"

	"github.com/steno/steno/usage"
)

// ContractVersion is the version of the wire format that this package speaks.
const ContractVersion = 1

// AcpEventEnvelope is the name that the receiving server has for [Envelope].
type AcpEventEnvelope = Envelope

// An Envelope is one event of a thread. Which fields are set depends on Kind.
type Envelope struct {
	// Seq counts a thread's canonical envelopes from 0. It is 0 on ephemeral ones.
	Seq  int64
	Kind Kind
	// Time is when the event happened, kept to 100 ns; zero if unknown.
	Time time.Time
	// Ephemeral marks a snapshot of an item, which the next one replaces.
	Ephemeral bool

	// ThreadID, TurnID and ItemID together name an item: ids repeat across turns.
	ThreadID, TurnID, ItemID string
	// Key is a canonical envelope's identity in its thread. It is opaque, and the
	// same whenever the same fact is recorded again.
	Key string

	// Text is what was said, thought, planned or noted, a title, or a turn's error.
	Text              string
	ThinkingEncrypted bool
	// ClientID, on a [UserMessage], is the id that its sender gave it.
	ClientID string
	// Note, on a [SystemNote], is the code of what Text says.
	Note Note

	// ToolCallID pairs a [ToolCall] with its [ToolResult] within a turn.
	ToolCallID string
	ToolName   string
	ToolKind   ToolKind
	// ToolInputJSON is the text of a JSON object.
	ToolInputJSON string
	ToolResult    string
	ToolIsError   bool

	// Model is the thread's model, or the one that served a bill; "" if unknown.
	Model        string
	Cwd          string
	RawSessionID string
	SessionMode  string
	// ParentThreadID is the thread that spawned this one, or that it was forked from.
	ParentThreadID string
	EndReason      EndReason

	// ContextUsedTokens and ContextWindowTokens say how full the context is.
	ContextUsedTokens, ContextWindowTokens int64
	// The buckets of a bill. Input includes the cached and cache-write tokens, and
	// output includes reasoning.
	InputTokens, CachedInputTokens, CacheWriteInputTokens int64
	OutputTokens, ReasoningTokens                         int64

	// Partial marks an item that was never completed, closed with what had streamed.
	Partial bool
	// Recovered marks what was not seen in its place: it was read back from
	// history, or it supersedes a provisional envelope with the same Key.
	Recovered bool
	// Truncated marks content that is known to be cut.
	Truncated bool
	// Redacted marks content from which a secret was taken out.
	Redacted bool
	// Digest is a short checksum of the Text that the source gave. It is set only where a
	// user's own redaction has changed an item's Text, so that the item is known again.
	Digest string

	// Details is a JSON object of extras, or nil. [Envelope.Detail] decodes it.
	Details json.RawMessage
	// Unknown is a JSON object of the members that this version does not know, or
	// nil. They are written back as they came.
	Unknown json.RawMessage
	// Empty lists the members that are "" or 0 on the wire, and not null.
	Empty Members
}

// Provisional reports whether e stands in for an outcome that never came. If the
// outcome turns up, a recovered envelope with the same Key supersedes e.
func (e *Envelope) Provisional() bool {
	return e.Partial || e.Kind == TurnEnded && e.EndReason == Lost
}

// Tokens returns the bill of a [TokenUsage] envelope.
func (e *Envelope) Tokens() usage.Tokens {
	t := usage.Tokens{
		Input: e.InputTokens, Cached: e.CachedInputTokens, CacheWrite: e.CacheWriteInputTokens,
		Output: e.OutputTokens, Reasoning: e.ReasoningTokens,
	}
	t.Total = t.Sum()
	return t
}

// SetTokens sets the five buckets of a bill, so that none of them is null.
func (e *Envelope) SetTokens(t usage.Tokens) {
	e.InputTokens = t.Input
	e.CachedInputTokens = t.Cached
	e.CacheWriteInputTokens = t.CacheWrite
	e.OutputTokens = t.Output
	e.ReasoningTokens = t.Reasoning
	e.Keep(MemberInputTokens | MemberCachedInputTokens | MemberCacheWriteInputTokens |
		MemberOutputTokens | MemberReasoningTokens)
}

// Size estimates the bytes of memory that e holds.
func (e *Envelope) Size() int {
	const record = 512
	return record + len(e.ThreadID) + len(e.TurnID) + len(e.ItemID) + len(e.Key) + len(e.Text) +
		len(e.ClientID) + len(e.ToolCallID) + len(e.ToolName) + len(e.ToolInputJSON) + len(e.ToolResult) +
		len(e.Model) + len(e.Cwd) + len(e.RawSessionID) + len(e.SessionMode) + len(e.ParentThreadID) +
		len(e.Details) + len(e.Unknown)
}
