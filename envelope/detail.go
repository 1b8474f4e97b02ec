package envelope

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/internal/jsontext/lenient"
	"github.com/steno/steno/usage"
)

// Detail is the decoded form of [Envelope.Details]. Each field belongs to the
// kinds named above it, and is left out when empty.
type Detail struct {
	// session_started: the program that ran the thread, such as "codex".
	Agent string `json:"agent,omitempty"`
	// session_started: whether the recording begins with a resume, whether a turn
	// was running then, and whether the parent was forked and did not spawn it.
	// On usage, Resumed marks the first total after an outage within a turn.
	Resumed bool `json:"resumed,omitempty"`
	Running bool `json:"running,omitempty"`
	Fork    bool `json:"fork,omitempty"`
	// session_started: who serves the model, by its id in the agent's configuration.
	Provider string `json:"provider,omitempty"`
	// session_started and token_usage: the reasoning effort, if one was asked for.
	ReasoningEffort string `json:"reasoning_effort,omitempty"`

	// user_message, and the note of a withheld prompt: the parts that are not text,
	// each as its source gave it.
	Attachments []json.RawMessage `json:"attachments,omitempty"`
	// assistant_text: "commentary" or "final_answer".
	Phase string `json:"phase,omitempty"`
	// assistant_thinking: the summary, where Text is the raw reasoning.
	Summary string `json:"summary,omitempty"`
	// plan: the checklist.
	Steps []Step `json:"steps,omitempty"`

	// tool_result, and DurationMs also turn_ended.
	Status     string `json:"status,omitempty"`
	ExitCode   *int64 `json:"exit_code,omitempty"`
	DurationMs *int64 `json:"duration_ms,omitempty"`
	// tool_result and system_note: the sub-agents concerned.
	ChildThreadIDs []string `json:"child_thread_ids,omitempty"`

	// token_usage, usage and session_started: the thread's cumulative total at
	// this point. On a script's tool_call, the total after its response.
	Total *usage.Tokens `json:"total,omitempty"`
	// token_usage, and a note that attributes usage: the service tier, such as "priority"
	// or "flex"; "" for the standard one.
	ServiceTier string `json:"service_tier,omitempty"`
	// token_usage: how many of the cache writes are kept for an hour, at a price of their own.
	CacheWrite1h int64 `json:"cache_write_1h,omitempty"`
	// token_usage: the model's response that is billed.
	ResponseID string `json:"response_id,omitempty"`

	// system_note: why usage went unreported (also on a bill with no turn), the outcome of an approval, and
	// whether the agent tries again after an error.
	Reason    string `json:"reason,omitempty"`
	Decision  string `json:"decision,omitempty"`
	WillRetry bool   `json:"will_retry,omitempty"`
	// system_note and turn_ended: the agent's own name for an error, such as
	// "usageLimitExceeded", and the provider's status code behind it.
	ErrorCode  string `json:"error_code,omitempty"`
	HTTPStatus *int64 `json:"http_status,omitempty"`
	// system_note: the event that a hook ran for, such as "userPromptSubmit".
	Hook string `json:"hook,omitempty"`
	// system_note: the git repository that the thread began in, and a sub-agent's role.
	Repository string `json:"repository,omitempty"`
	Branch     string `json:"branch,omitempty"`
	Commit     string `json:"commit,omitempty"`
	AgentRole  string `json:"agent_role,omitempty"`
	// system_note: the labels that are set, or with "" taken off.
	Labels map[string]string `json:"labels,omitempty"`
	// system_note: the tokens of a gap that no bill covers.
	Unbilled *usage.Tokens `json:"unbilled,omitempty"`
	// system_note: the key of the gap that is closed, or of the bill that the tokens in
	// Attributed are part of.
	Of         string        `json:"of,omitempty"`
	Attributed *usage.Tokens `json:"attributed,omitempty"`
}

// A Step is one line of a checklist.
type Step struct {
	Step string `json:"step"`
	// Status is "pending", "inProgress" or "completed".
	Status string `json:"status"`
}

// Checklist returns the text of a plan that is a list of steps.
func Checklist(explanation string, steps []Step) string {
	var lines []string
	if explanation != "" {
		lines = append(lines, explanation)
	}
	for _, step := range steps {
		lines = append(lines, "- ["+step.Status+"] "+step.Step)
	}
	return strings.Join(lines, "\n")
}

// Detail decodes e.Details. A member of an unexpected type is left empty.
func (e *Envelope) Detail() (d Detail) {
	if isObject(e.Details) {
		lenient.Decode(lenient.Raw(jsontext.String(bytes.TrimSpace(e.Details))), &d)
	}
	return d
}

// SetDetail replaces all of e.Details with d, members that Detail lacks included.
// It panics if an attachment is not JSON.
func (e *Envelope) SetDetail(d Detail) {
	b := make([]byte, 0, 256)
	b = appendIfSet(b, `,"agent":`, d.Agent)
	b = appendIfTrue(b, `,"resumed":true`, d.Resumed)
	b = appendIfTrue(b, `,"running":true`, d.Running)
	b = appendIfTrue(b, `,"fork":true`, d.Fork)
	b = appendIfSet(b, `,"provider":`, d.Provider)
	b = appendIfSet(b, `,"reasoning_effort":`, d.ReasoningEffort)
	b = appendList(b, `,"attachments":`, d.Attachments)
	b = appendIfSet(b, `,"phase":`, d.Phase)
	b = appendIfSet(b, `,"summary":`, d.Summary)
	b = appendList(b, `,"steps":`, d.Steps)
	b = appendIfSet(b, `,"status":`, d.Status)
	b = appendNumber(b, `,"exit_code":`, d.ExitCode)
	b = appendNumber(b, `,"duration_ms":`, d.DurationMs)
	b = appendList(b, `,"child_thread_ids":`, d.ChildThreadIDs)
	b = appendTokens(b, `,"total":`, d.Total)
	b = appendIfSet(b, `,"service_tier":`, d.ServiceTier)
	if d.CacheWrite1h != 0 {
		b = appendNumber(b, `,"cache_write_1h":`, &d.CacheWrite1h)
	}
	b = appendIfSet(b, `,"response_id":`, d.ResponseID)
	b = appendIfSet(b, `,"reason":`, d.Reason)
	b = appendIfSet(b, `,"decision":`, d.Decision)
	b = appendIfTrue(b, `,"will_retry":true`, d.WillRetry)
	b = appendIfSet(b, `,"error_code":`, d.ErrorCode)
	b = appendNumber(b, `,"http_status":`, d.HTTPStatus)
	b = appendIfSet(b, `,"hook":`, d.Hook)
	b = appendIfSet(b, `,"repository":`, d.Repository)
	b = appendIfSet(b, `,"branch":`, d.Branch)
	b = appendIfSet(b, `,"commit":`, d.Commit)
	b = appendIfSet(b, `,"agent_role":`, d.AgentRole)
	if len(d.Labels) > 0 {
		labels, _ := json.Marshal(d.Labels) // strings always encode
		b = append(append(b, `,"labels":`...), labels...)
	}
	b = appendTokens(b, `,"unbilled":`, d.Unbilled)
	b = appendIfSet(b, `,"of":`, d.Of)
	b = appendTokens(b, `,"attributed":`, d.Attributed)
	e.Details = nil
	if len(b) > 0 {
		b[0] = '{'
		e.Details = bytes.Clone(append(b, '}'))
	}
}

func appendList[T any](b []byte, name string, list []T) []byte {
	if len(list) == 0 {
		return b
	}
	text, err := json.Marshal(list)
	if err != nil {
		panic("envelope: SetDetail: " + err.Error())
	}
	return append(append(b, name...), text...)
}

func appendNumber(b []byte, name string, n *int64) []byte {
	if n == nil {
		return b
	}
	return strconv.AppendInt(append(b, name...), *n, 10)
}

func appendTokens(b []byte, name string, t *usage.Tokens) []byte {
	if t == nil {
		return b
	}
	b = appendNumber(append(b, name...), `{"input":`, &t.Input)
	b = appendNumber(b, `,"cached":`, &t.Cached)
	b = appendNumber(b, `,"cache_write":`, &t.CacheWrite)
	b = appendNumber(b, `,"output":`, &t.Output)
	b = appendNumber(b, `,"reasoning":`, &t.Reasoning)
	return append(appendNumber(b, `,"total":`, &t.Total), '}')
}
