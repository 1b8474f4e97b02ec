package kimimap

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/steno/steno/usage"
)

// A message is one frame of the transcript stream.
type message struct {
	Type      string
	Timestamp stamp
	Payload   json.RawMessage
}

// A batch is the payload of transcript.ops or transcript.reset.
type batch struct {
	AgentID      string `json:"agent_id"`
	Seq          int64
	Ops          []op
	Snapshot     Page
	HasMoreOlder bool `json:"has_more_older"`
}

type op struct {
	Op, TurnID, StepID string
	Turn, Item         item
	Step               wireStep
	Frame              frame
	Interaction        interaction
	Attachment         json.RawMessage
	Meta               meta
	Snapshot           Page
	Target             struct{ TurnID, StepID, FrameID string }
	Offset             int
	Text               string
}

// A Page is a stretch of one agent's history, as the server's JSON decodes into it.
type Page struct {
	Items        []item
	Interactions []interaction
	Attachments  []json.RawMessage
	Agents       []struct{ AgentID, ParentAgentID string }
	Meta         meta
	HasMore      bool `json:"has_more"`
	HasMoreOlder bool
	// Seq is nil if the server does not have the session loaded.
	Seq *int64
	// Undone, if set, reports whether the user has undone anything since a prompt, or at all for "".
	Undone func(promptID string) bool `json:"-"`
}

// Before returns the turn before which the next older page lies; "" if there is none.
func (p *Page) Before() string {
	for i := range p.Items {
		if p.HasMore && p.Items[i].Kind == kindTurn {
			return p.Items[i].TurnID
		}
	}
	return ""
}

// Prepend adds the next older page to p.
func (p *Page) Prepend(older *Page) {
	p.Items = append(older.Items, p.Items...)
	p.HasMore = older.HasMore
}

const (
	kindTurn = "turn"
	kindTool = "tool"

	stateQueued    = "queued"
	stateRunning   = "running"
	stateCompleted = "completed"
)

// An item is a turn, or a marker between turns.
type item struct {
	Kind string

	TurnID, TriggerPromptID, State, Prompt, Error string
	Ordinal                                       int64
	Origin                                        Origin
	AttachmentIDs                                 []string
	StartedAt, EndedAt                            stamp
	DurationMs                                    *int64
	Steps                                         []wireStep
	// Usage is on a turn that has streamed, until Kimi lays its files over it.
	Usage    json.RawMessage
	rejoined bool

	Marker  string
	Payload json.RawMessage
	At      stamp
}

// An Origin is what began a turn.
type Origin struct {
	Kind    string
	Payload struct{ Kind, Name string }
}

// headless reports whether Kimi's stream saw the turn's end and not its start, and
// Kimi has not filled that in from its files.
func (o *Origin) headless() bool { return o.Kind == "other" && o.Payload.Kind == "" }

// NamedByPrompt reports whether the turn goes by its prompt's id: it is the user's,
// or may be.
func (o *Origin) NamedByPrompt() bool {
	kind := cmp.Or(o.Payload.Kind, o.Kind)
	return kind == "user" || kind == "skill_activation" || kind == "plugin_command" || o.headless()
}

type wireStep struct {
	StepID, State      string
	StartedAt, EndedAt stamp
	Usage              *spend
	Retry              *struct {
		FailedAttempt int
		ErrorMessage  string
	}
	Frames []frame
}

type frame struct {
	Kind, FrameID, Role, Text, TaskID  string
	PromptIDs, AttachmentIDs           []string
	ToolCallID, Name, State, InputText string
	Input, Output, Error               json.RawMessage
	Progress                           struct{ Kind, Text string }
	AgentRefs                          []struct{ AgentID string }
}

type interaction struct {
	InteractionID, InteractionKind, ToolCallID, State string
	Request, Response                                 json.RawMessage
}

type meta struct {
	Agent struct {
		Model string
		Usage struct{ ByModel map[string]spend }
	}
}

type spend struct{ InputOther, InputCacheRead, InputCacheCreation, Output uint32 }

// tokens gives input gross, where Kimi counts what was cached apart.
func (s spend) tokens() usage.Tokens {
	read, written := int64(s.InputCacheRead), int64(s.InputCacheCreation)
	return usage.Tokens{Input: int64(s.InputOther) + read + written, Cached: read, CacheWrite: written, Output: int64(s.Output)}
}

// A stamp is a time that is zero if it cannot be read.
type stamp struct{ time.Time }

func (s *stamp) UnmarshalJSON(data []byte) error {
	if s.Time.UnmarshalJSON(data) != nil {
		s.Time = time.Time{}
	}
	return nil
}

// textOf returns a JSON string's text, and any other value as it is written.
func textOf(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
