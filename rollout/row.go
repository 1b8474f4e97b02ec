package rollout

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/internal/jsontext/lenient"
	"github.com/steno/steno/usage"
)

const (
	rowOpening  = `{"timestamp":"`
	sessionMeta = "session_meta"
)

var errNoRow = errors.New("no row of a rollout")

// A row is one line of a rollout. Its Raw fields are good until the next is read.
type row struct {
	Timestamp string  `json:"timestamp"`
	Ordinal   *int64  `json:"ordinal"`
	Type      string  `json:"type"`
	Payload   payload `json:"payload"`

	text string
	at   time.Time
}

// A payload has the members that steer the reading, of all types of row at once,
// so that a line is walked once.
type payload struct {
	Type   string `json:"type"`
	ID     string `json:"id"`
	TurnID string `json:"turn_id"`
	Cwd    string `json:"cwd"`
	Model  string `json:"model"`
	Effort string `json:"effort"`

	Settings struct {
		Tier string `json:"service_tier"`
	} `json:"thread_settings"`

	Timestamp   string      `json:"timestamp"`
	ForkedFrom  string      `json:"forked_from_id"`
	Parent      string      `json:"parent_thread_id"`
	Source      lenient.Raw `json:"source"`
	HistoryMode string      `json:"history_mode"`
	OwnFrom     *int64      `json:"subagent_history_start_ordinal"`
	Base        *struct {
		File string `json:"thread_id"`
		End  int64  `json:"end_ordinal_exclusive"`
	} `json:"history_base"`

	StartedAt  int64       `json:"started_at"`
	DurationMs lenient.Raw `json:"duration_ms"`
	Error      lenient.Raw `json:"error"`
	NumTurns   int64       `json:"num_turns"`

	Item          lenient.Raw `json:"item"`
	StartedAtMs   int64       `json:"started_at_ms"`
	CompletedAtMs int64       `json:"completed_at_ms"`

	Role      string      `json:"role"`
	Message   lenient.Raw `json:"message"`
	Content   lenient.Raw `json:"content"`
	CallID    string      `json:"call_id"`
	Name      string      `json:"name"`
	Namespace string      `json:"namespace"`
	Arguments lenient.Raw `json:"arguments"`
	Input     lenient.Raw `json:"input"`
	Output    lenient.Raw `json:"output"`

	ResponseID string  `json:"response_id"`
	Usage      *counts `json:"usage"`
	Info       struct {
		Total  *counts `json:"total_token_usage"`
		Last   counts  `json:"last_token_usage"`
		Window int64   `json:"model_context_window"`
	} `json:"info"`
}

func (r *row) parse(o capture.Object) error {
	if err := o.Validate(); err != nil {
		return err
	}
	*r = row{text: o.Text}
	mistyped := lenient.Decode(lenient.Raw(o.Text), r)
	if r.Type == "" || r.Payload.Type == "" && !gjson.Get(o.Text, "payload").Exists() {
		return errNoRow
	}
	for _, member := range mistyped {
		if strings.HasSuffix(member, "_tokens") {
			return fmt.Errorf("%s is not a whole number", member)
		}
	}
	r.at = parseTime(r.Timestamp)
	return nil
}

// parseTime returns the zero time for what is none: a row can do without.
func parseTime(text string) time.Time {
	text = strings.Replace(text, " ", "T", 1)
	for _, layout := range [...]string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if at, err := time.Parse(layout, text); err == nil {
			return at.UTC()
		}
	}
	return time.Time{}
}

// kind is the name under which the row is listed in the tables.
func (r *row) kind() string {
	switch r.Type {
	case "event_msg":
		return r.Payload.Type
	case "response_item":
		return "response/" + r.Payload.Type
	}
	return r.Type
}

// body returns the whole payload, for the members that few rows have.
func (r *row) body() gjson.Result { return gjson.Get(r.text, "payload") }

// needless reports whether the head of a line shows it to be one of the long ones
// that hold only the model's context, with no other row run into it.
func needless(line string) bool {
	if !strings.HasPrefix(line, rowOpening) || !strings.HasSuffix(line, "}}") {
		return false
	}
	head := line[:min(len(line), 200)]
	return (strings.Contains(head, `,"type":"world_state","payload":`) ||
		strings.Contains(head, `,"type":"response_item","payload":`) && strings.Contains(head, `,"role":"developer",`)) &&
		!strings.Contains(line[1:], rowOpening)
}

type counts struct {
	Input      int64 `json:"input_tokens"`
	Cached     int64 `json:"cached_input_tokens"`
	CacheWrite int64 `json:"cache_write_input_tokens"`
	Output     int64 `json:"output_tokens"`
	Reasoning  int64 `json:"reasoning_output_tokens"`
	Total      int64 `json:"total_tokens"`
}

func (c counts) tokens() usage.Tokens {
	return usage.Tokens{
		Input: max(c.Input, 0), Cached: max(c.Cached, 0), CacheWrite: max(c.CacheWrite, 0),
		Output: max(c.Output, 0), Reasoning: max(c.Reasoning, 0), Total: max(c.Total, 0),
	}
}

func (c counts) json() object {
	return object{}.number("inputTokens", c.Input).number("cachedInputTokens", c.Cached).
		number("cacheWriteInputTokens", c.CacheWrite).number("outputTokens", c.Output).
		number("reasoningOutputTokens", c.Reasoning).number("totalTokens", c.Total)
}
