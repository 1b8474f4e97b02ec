package wirecompat

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// A Record is an envelope as the server reads it: the 25 members of contract
// version 1. A member that is absent is nil, false or 0, but for ContractVersion,
// which is 1.
type Record struct {
	ContractVersion, Seq                                  int64
	Kind                                                  string
	Text                                                  *string
	ThinkingEncrypted                                     bool
	ToolCallID, ToolName, ToolInputJSON, ToolResult       *string
	ToolIsError                                           bool
	Model, Cwd, RawSessionID, SessionMode, EndReason      *string
	ContextUsedTokens, ContextWindowTokens                *int64
	TimestampISO                                          *string
	Ephemeral                                             bool
	ItemID                                                *string
	InputTokens, CachedInputTokens, CacheWriteInputTokens *int64
	OutputTokens, ReasoningTokens                         *int64

	// Raw is the envelope as it arrived, with the members that the server skips.
	Raw json.RawMessage
}

type member struct {
	name  string
	field any
}

// olderMembers is how many members an older server knows: all before "ephemeral".
const olderMembers = 18

// members pins the names and their order.
func (r *Record) members() []member {
	return []member{
		{"contract_version", &r.ContractVersion}, {"seq", &r.Seq}, {"kind", &r.Kind},
		{"text", &r.Text}, {"thinking_encrypted", &r.ThinkingEncrypted},
		{"tool_call_id", &r.ToolCallID}, {"tool_name", &r.ToolName}, {"tool_input_json", &r.ToolInputJSON},
		{"tool_result", &r.ToolResult}, {"tool_is_error", &r.ToolIsError},
		{"model", &r.Model}, {"cwd", &r.Cwd}, {"raw_session_id", &r.RawSessionID},
		{"session_mode", &r.SessionMode}, {"end_reason", &r.EndReason},
		{"context_used_tokens", &r.ContextUsedTokens}, {"context_window_tokens", &r.ContextWindowTokens},
		{"timestamp_iso", &r.TimestampISO}, {"ephemeral", &r.Ephemeral}, {"item_id", &r.ItemID},
		{"usage_input_tokens", &r.InputTokens}, {"usage_cached_input_tokens", &r.CachedInputTokens},
		{"usage_cache_write_input_tokens", &r.CacheWriteInputTokens},
		{"usage_output_tokens", &r.OutputTokens}, {"usage_reasoning_tokens", &r.ReasoningTokens},
	}
}

var (
	olderKinds = []string{
		"session_started", "session_title", "session_ended", "user_message", "assistant_text",
		"assistant_thinking", "tool_call", "tool_result", "system_note", "usage",
	}
	newerKinds = []string{"plan", "token_usage"}
	// addedKinds are steno's own, which every server skips.
	addedKinds = []string{"turn_started", "turn_ended", "turn_reverted"}
)

func knows(kind string, older bool) bool {
	return slices.Contains(olderKinds, kind) || !older && slices.Contains(newerKinds, kind)
}

// decode reads an envelope, matching names exactly and skipping unknown members.
func decode(data []byte, older bool) (Record, error) {
	r := Record{ContractVersion: 1, Raw: slices.Clone(data)}
	var object map[string]json.RawMessage
	if err := json.Unmarshal(data, &object); err != nil || object == nil {
		return r, errors.Join(errors.New("the envelope is not a JSON object"), err)
	}
	members := r.members()
	if older {
		members = members[:olderMembers]
	}
	for _, m := range members {
		value, present := object[m.name]
		if !present {
			continue
		}
		switch m.field.(type) {
		case *int64, *string, *bool:
			if string(value) == "null" {
				return r, fmt.Errorf("%s is null", m.name)
			}
		}
		if err := json.Unmarshal(value, m.field); err != nil {
			return r, fmt.Errorf("%s: %w", m.name, err)
		}
	}
	return r, nil
}
