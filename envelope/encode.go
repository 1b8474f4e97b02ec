package envelope

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/steno/steno/internal/jsontext"
)

// MarshalJSON implements [json.Marshaler].
func (e Envelope) MarshalJSON() ([]byte, error) {
	return e.AppendJSON(nil)
}

// AppendJSON appends e as one line of JSON, without the newline. It allocates
// only to grow dst. It fails, and returns dst as it was, if Details or Unknown
// is not a JSON object.
func (e *Envelope) AppendJSON(dst []byte) ([]byte, error) {
	return encoding{Envelope: e}.append(dst)
}

// AppendSparseJSON is [Envelope.AppendJSON] without the members that are null or false. It
// is for stores: it decodes to the same envelope, but a receiving server expects them all.
func (e *Envelope) AppendSparseJSON(dst []byte) ([]byte, error) {
	return encoding{Envelope: e, sparse: true}.append(dst)
}

type encoding struct {
	*Envelope
	sparse bool
}

func (e encoding) append(dst []byte) ([]byte, error) {
	if err := e.checkObjects(); err != nil {
		return dst, err
	}
	b := strconv.AppendInt(append(dst, `{"contract_version":`...), ContractVersion, 10)
	b = strconv.AppendInt(append(b, `,"seq":`...), e.Seq, 10)
	b = jsontext.AppendQuote(append(b, `,"kind":`...), string(e.Kind))
	b = e.appendString(b, `,"text":`, e.Text, MemberText)
	b = e.appendBool(b, `,"thinking_encrypted":`, e.ThinkingEncrypted)
	b = e.appendString(b, `,"tool_call_id":`, e.ToolCallID, MemberToolCallID)
	b = e.appendString(b, `,"tool_name":`, e.ToolName, MemberToolName)
	b = e.appendString(b, `,"tool_input_json":`, e.ToolInputJSON, MemberToolInputJSON)
	b = e.appendString(b, `,"tool_result":`, e.ToolResult, MemberToolResult)
	b = e.appendBool(b, `,"tool_is_error":`, e.ToolIsError)
	b = e.appendString(b, `,"model":`, e.Model, MemberModel)
	b = e.appendString(b, `,"cwd":`, e.Cwd, MemberCwd)
	b = e.appendString(b, `,"raw_session_id":`, e.RawSessionID, MemberRawSessionID)
	b = e.appendString(b, `,"session_mode":`, e.SessionMode, MemberSessionMode)
	b = e.appendString(b, `,"end_reason":`, string(e.EndReason), MemberEndReason)
	b = e.appendInt(b, `,"context_used_tokens":`, e.ContextUsedTokens, MemberContextUsedTokens)
	b = e.appendInt(b, `,"context_window_tokens":`, e.ContextWindowTokens, MemberContextWindowTokens)
	b = appendTime(append(b, `,"timestamp_iso":`...), e.Time)
	b = e.appendBool(b, `,"ephemeral":`, e.Ephemeral)
	b = e.appendString(b, `,"item_id":`, e.ItemID, MemberItemID)
	b = e.appendInt(b, `,"usage_input_tokens":`, e.InputTokens, MemberInputTokens)
	b = e.appendInt(b, `,"usage_cached_input_tokens":`, e.CachedInputTokens, MemberCachedInputTokens)
	b = e.appendInt(b, `,"usage_cache_write_input_tokens":`, e.CacheWriteInputTokens, MemberCacheWriteInputTokens)
	b = e.appendInt(b, `,"usage_output_tokens":`, e.OutputTokens, MemberOutputTokens)
	b = e.appendInt(b, `,"usage_reasoning_tokens":`, e.ReasoningTokens, MemberReasoningTokens)

	b = appendIfSet(b, `,"thread_id":`, e.ThreadID)
	b = appendIfSet(b, `,"turn_id":`, e.TurnID)
	b = appendIfSet(b, `,"key":`, e.Key)
	b = appendIfSet(b, `,"tool_kind":`, string(e.ToolKind))
	b = appendIfSet(b, `,"client_id":`, e.ClientID)
	b = appendIfSet(b, `,"parent_thread_id":`, e.ParentThreadID)
	b = appendIfTrue(b, `,"partial":true`, e.Partial)
	b = appendIfTrue(b, `,"recovered":true`, e.Recovered)
	b = appendIfTrue(b, `,"truncated":true`, e.Truncated)
	b = appendIfTrue(b, `,"redacted":true`, e.Redacted)
	b = appendIfSet(b, `,"digest":`, e.Digest)
	b = appendIfSet(b, `,"note":`, string(e.Note))
	if len(e.Details) > 0 {
		b = jsontext.AppendCompact(append(b, `,"details":`...), jsontext.String(e.Details))
	}
	if len(e.Unknown) > 0 {
		for name, value := range jsontext.Members(jsontext.String(e.Unknown)) {
			b = appendMember(append(b, ','), name, value)
		}
	}
	return append(b, '}'), nil
}

func (e *Envelope) checkObjects() error {
	if len(e.Details) > 0 && !isObject(e.Details) {
		return errors.New("envelope: Details is not a JSON object")
	}
	if len(e.Unknown) == 0 {
		return nil
	}
	if !isObject(e.Unknown) {
		return errors.New("envelope: Unknown is not a JSON object")
	}
	for name := range jsontext.Members(jsontext.String(e.Unknown)) {
		if _, known := lookup(name); known {
			return fmt.Errorf("envelope: Unknown holds the known member %s", name)
		}
	}
	return nil
}

func isObject(data []byte) bool {
	const depth = 10_000 // as in encoding/json
	for _, c := range data {
		if c > ' ' {
			return c == '{' && jsontext.Check(jsontext.String(data), depth) == nil
		}
	}
	return false
}

func (e encoding) appendString(b []byte, name, value string, m Members) []byte {
	if value == "" && e.Empty&m == 0 {
		return e.appendZero(b, name, "null")
	}
	return jsontext.AppendQuote(append(b, name...), value)
}

func (e encoding) appendInt(b []byte, name string, value int64, m Members) []byte {
	if value == 0 && e.Empty&m == 0 {
		return e.appendZero(b, name, "null")
	}
	return strconv.AppendInt(append(b, name...), value, 10)
}

func (e encoding) appendBool(b []byte, name string, value bool) []byte {
	if !value {
		return e.appendZero(b, name, "false")
	}
	return append(append(b, name...), "true"...)
}

func (e encoding) appendZero(b []byte, name, zero string) []byte {
	if e.sparse {
		return b
	}
	return append(append(b, name...), zero...)
}

// appendTime appends t in the layout 2006-01-02T15:04:05.0000000+00:00.
func appendTime(b []byte, t time.Time) []byte {
	t = t.UTC()
	if !writable(t) {
		return append(b, "null"...)
	}
	// Package time is quick for RFC 3339 alone. A leading 1 keeps the fraction's zeros.
	b = t.AppendFormat(append(b, '"'), time.RFC3339)
	zone := len(b) - len("Z")
	b = strconv.AppendInt(b[:zone], int64(1e7+t.Nanosecond()/100), 10)
	b[zone] = '.'
	return append(b, `+00:00"`...)
}

// writable reports whether RFC 3339 can hold t.
func writable(t time.Time) bool {
	year := t.Year()
	return !t.IsZero() && year >= 1 && year <= 9999
}

func appendIfSet(b []byte, name, value string) []byte {
	if value == "" {
		return b
	}
	return jsontext.AppendQuote(append(b, name...), value)
}

func appendIfTrue(b []byte, member string, value bool) []byte {
	if !value {
		return b
	}
	return append(b, member...)
}

func appendMember(b []byte, name, value string) []byte {
	return jsontext.AppendCompact(append(jsontext.AppendValid(b, name), ':'), value)
}
