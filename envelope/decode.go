package envelope

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/steno/steno/internal/jsontext"
)

// UnmarshalJSON implements [encoding/json.Unmarshaler]. It replaces all of e. A
// missing member counts as null, and unknown members and kinds are kept. A
// member of the wrong type, or another contract version, is an error.
func (e *Envelope) UnmarshalJSON(data []byte) error {
	if !isObject(data) {
		return errors.New("envelope: not a JSON object")
	}
	*e = Envelope{}
	var present Members
	for name, value := range jsontext.Members(jsontext.String(data)) {
		m, known := lookup(name)
		switch {
		case !known:
			e.Unknown = appendMember(append(e.Unknown, ','), name, value)
		case value != "null":
			if err := m.decode(e, value); err != nil {
				return fmt.Errorf("envelope: member %s: %w", name, err)
			}
			present |= m.nullable
		}
	}
	if e.Unknown != nil {
		e.Unknown[0] = '{'
		e.Unknown = append(e.Unknown, '}')
	}
	e.Keep(present)
	return nil
}

type member struct {
	decode   func(e *Envelope, value string) error
	nullable Members
}

var members = map[string]member{
	"contract_version":               {decode: checkVersion},
	"seq":                            number(0, func(e *Envelope) *int64 { return &e.Seq }),
	"kind":                           text(0, func(e *Envelope) *Kind { return &e.Kind }),
	"text":                           text(MemberText, func(e *Envelope) *string { return &e.Text }),
	"thinking_encrypted":             flag(func(e *Envelope) *bool { return &e.ThinkingEncrypted }),
	"tool_call_id":                   text(MemberToolCallID, func(e *Envelope) *string { return &e.ToolCallID }),
	"tool_name":                      text(MemberToolName, func(e *Envelope) *string { return &e.ToolName }),
	"tool_input_json":                text(MemberToolInputJSON, func(e *Envelope) *string { return &e.ToolInputJSON }),
	"tool_result":                    text(MemberToolResult, func(e *Envelope) *string { return &e.ToolResult }),
	"tool_is_error":                  flag(func(e *Envelope) *bool { return &e.ToolIsError }),
	"model":                          text(MemberModel, func(e *Envelope) *string { return &e.Model }),
	"cwd":                            text(MemberCwd, func(e *Envelope) *string { return &e.Cwd }),
	"raw_session_id":                 text(MemberRawSessionID, func(e *Envelope) *string { return &e.RawSessionID }),
	"session_mode":                   text(MemberSessionMode, func(e *Envelope) *string { return &e.SessionMode }),
	"end_reason":                     text(MemberEndReason, func(e *Envelope) *EndReason { return &e.EndReason }),
	"context_used_tokens":            number(MemberContextUsedTokens, func(e *Envelope) *int64 { return &e.ContextUsedTokens }),
	"context_window_tokens":          number(MemberContextWindowTokens, func(e *Envelope) *int64 { return &e.ContextWindowTokens }),
	"timestamp_iso":                  {decode: decodeTime},
	"ephemeral":                      flag(func(e *Envelope) *bool { return &e.Ephemeral }),
	"item_id":                        text(MemberItemID, func(e *Envelope) *string { return &e.ItemID }),
	"usage_input_tokens":             number(MemberInputTokens, func(e *Envelope) *int64 { return &e.InputTokens }),
	"usage_cached_input_tokens":      number(MemberCachedInputTokens, func(e *Envelope) *int64 { return &e.CachedInputTokens }),
	"usage_cache_write_input_tokens": number(MemberCacheWriteInputTokens, func(e *Envelope) *int64 { return &e.CacheWriteInputTokens }),
	"usage_output_tokens":            number(MemberOutputTokens, func(e *Envelope) *int64 { return &e.OutputTokens }),
	"usage_reasoning_tokens":         number(MemberReasoningTokens, func(e *Envelope) *int64 { return &e.ReasoningTokens }),

	"thread_id":        text(0, func(e *Envelope) *string { return &e.ThreadID }),
	"turn_id":          text(0, func(e *Envelope) *string { return &e.TurnID }),
	"key":              text(0, func(e *Envelope) *string { return &e.Key }),
	"tool_kind":        text(0, func(e *Envelope) *ToolKind { return &e.ToolKind }),
	"client_id":        text(0, func(e *Envelope) *string { return &e.ClientID }),
	"parent_thread_id": text(0, func(e *Envelope) *string { return &e.ParentThreadID }),
	"partial":          flag(func(e *Envelope) *bool { return &e.Partial }),
	"recovered":        flag(func(e *Envelope) *bool { return &e.Recovered }),
	"truncated":        flag(func(e *Envelope) *bool { return &e.Truncated }),
	"redacted":         flag(func(e *Envelope) *bool { return &e.Redacted }),
	"digest":           text(0, func(e *Envelope) *string { return &e.Digest }),
	"note":             text(0, func(e *Envelope) *Note { return &e.Note }),
	"details":          {decode: decodeDetails},
}

func lookup(quoted string) (member, bool) {
	m, ok := members[jsontext.Text(quoted)]
	return m, ok
}

func mistyped(value, want string) error {
	return fmt.Errorf("%.40s is not %s", value, want)
}

func text[T ~string](nullable Members, field func(*Envelope) *T) member {
	return member{nullable: nullable, decode: func(e *Envelope, value string) error {
		if value[0] != '"' {
			return mistyped(value, "a string")
		}
		*field(e) = T(jsontext.Unquote(value))
		return nil
	}}
}

func number(nullable Members, field func(*Envelope) *int64) member {
	return member{nullable: nullable, decode: func(e *Envelope, value string) (err error) {
		*field(e), err = strconv.ParseInt(value, 10, 64)
		if err != nil {
			return mistyped(value, "an integer")
		}
		return nil
	}}
}

func flag(field func(*Envelope) *bool) member {
	return member{decode: func(e *Envelope, value string) error {
		if value != "true" && value != "false" {
			return mistyped(value, "a boolean")
		}
		*field(e) = value == "true"
		return nil
	}}
}

func checkVersion(_ *Envelope, value string) error {
	if value != strconv.Itoa(ContractVersion) {
		return mistyped(value, "the contract version that this steno reads")
	}
	return nil
}

func decodeTime(e *Envelope, value string) error {
	if value[0] == '"' {
		if t, err := time.Parse(time.RFC3339Nano, jsontext.Unquote(value)); err == nil {
			t = t.UTC().Truncate(100 * time.Nanosecond)
			if writable(t) {
				e.Time = t
			}
			return nil
		}
	}
	return mistyped(value, "an RFC 3339 time")
}

func decodeDetails(e *Envelope, value string) error {
	if value[0] != '{' {
		return mistyped(value, "an object")
	}
	e.Details = jsontext.AppendCompact(make([]byte, 0, len(value)), value)
	return nil
}
