package fact

import "github.com/steno/steno/internal/jsontext/lenient"

// An Item is one thing that was said or done in a turn.
type Item struct {
	ID string
	// Content points to one of the structs below.
	Content any
	// JSON is the item as its source spells it, if it has one. An item that ends again with
	// the same JSON is a repeat. Without Content it is in the app-server's spelling, and
	// the mapper decodes ID and Content from it.
	JSON lenient.Raw
	// Billed says that the response which made the item has had its bill already.
	Billed bool
}

// UserMessage is a prompt.
type UserMessage struct {
	ClientID string        `json:"clientId"`
	Content  []lenient.Raw `json:"content" as:"inputPart" variant:"text"`
}

// AgentMessage is an answer, or commentary on the way to one.
type AgentMessage struct {
	Text  *string `json:"text"`
	Phase string  `json:"phase"`
}

// Plan is a plan that the model proposes.
type Plan struct {
	Text *string `json:"text"`
}

// Reasoning is the model's thinking: raw, summarised, or both.
type Reasoning struct {
	Content []string `json:"content"`
	Summary []string `json:"summary"`
}

// CommandExecution is a shell command.
type CommandExecution struct {
	Command    string `json:"command"`
	Cwd        string `json:"cwd"`
	Source     string `json:"source" values:"userShell"`
	Status     string `json:"status" values:"failed,declined"`
	Output     string `json:"aggregatedOutput"`
	ExitCode   *int64 `json:"exitCode"`
	DurationMs *int64 `json:"durationMs"`
}

// UserShell is the Source of a command that the user ran.
const UserShell = "userShell"

// FileChange is a patch.
type FileChange struct {
	Changes []Change `json:"changes"`
	Status  string   `json:"status" values:"failed,declined"`
}

// A Change is what a patch does to one file.
type Change struct {
	Path string     `json:"path"`
	Kind ChangeKind `json:"kind"`
	Diff string     `json:"diff"`
}

// A ChangeKind has the type add, update or delete.
type ChangeKind struct {
	Type     string `json:"type" values:"delete"`
	MovePath string `json:"move_path"`
}

// MCPToolCall is a call to a tool of an MCP server.
type MCPToolCall struct {
	Server     string      `json:"server"`
	Tool       string      `json:"tool"`
	Arguments  lenient.Raw `json:"arguments"`
	Status     string      `json:"status" values:"failed"`
	Result     lenient.Raw `json:"result"`
	Error      lenient.Raw `json:"error"`
	DurationMs *int64      `json:"durationMs"`
}

// DynamicToolCall is a call to a tool of the client's.
type DynamicToolCall struct {
	Namespace  string        `json:"namespace"`
	Tool       string        `json:"tool"`
	Arguments  lenient.Raw   `json:"arguments"`
	Status     string        `json:"status" values:"failed"`
	Content    []lenient.Raw `json:"contentItems" as:"inputPart" variant:"inputText"`
	Success    *bool         `json:"success"`
	DurationMs *int64        `json:"durationMs"`
}

// CollabAgentToolCall spawns, addresses, awaits or closes sub-agents.
type CollabAgentToolCall struct {
	Tool      string      `json:"tool" values:"spawnAgent"`
	Prompt    string      `json:"prompt"`
	Model     string      `json:"model"`
	Effort    string      `json:"reasoningEffort"`
	Receivers []string    `json:"receiverThreadIds"`
	Status    string      `json:"status" values:"failed"`
	States    lenient.Raw `json:"agentsStates"`
}

// SubAgentActivity is the same for the second generation of sub-agents.
type SubAgentActivity struct {
	Kind     string `json:"kind" values:"started,completed"`
	ThreadID string `json:"agentThreadId"`
	Path     string `json:"agentPath"`
	Model    string `json:"model"`
}

// WebSearch is a search, or a look at a page.
type WebSearch struct {
	Query   string      `json:"query"`
	Action  lenient.Raw `json:"action" as:"webSearchAction"`
	Results lenient.Raw `json:"results"`
}

// ImageView is a look at an image file.
type ImageView struct {
	Path string `json:"path"`
}

// ImageGeneration is the making of an image.
type ImageGeneration struct {
	Prompt    string      `json:"revisedPrompt"`
	SavedPath string      `json:"savedPath"`
	Status    string      `json:"status"`
	Failure   lenient.Raw `json:"failure"`
}

// Sleep is a pause that the model asked for.
type Sleep struct {
	DurationMs lenient.Raw `json:"durationMs" type:"integer"`
}

// HookPrompt is what a hook told the model.
type HookPrompt struct {
	Fragments []Fragment `json:"fragments"`
}

// A Fragment is one hook's text.
type Fragment struct {
	Text string `json:"text"`
}

// FunctionCallOutput is output that the model was given outside any other item.
type FunctionCallOutput struct {
	Name   string      `json:"name"`
	Output lenient.Raw `json:"output"`
}

// ContextCompaction is the shortening of the model's context.
type ContextCompaction struct{}

// EnteredReview begins a review.
type EnteredReview struct {
	Review string `json:"review"`
}

// ExitedReview ends a review.
type ExitedReview struct {
	Review string `json:"review"`
}

// Unknown is an item of a type that steno has no rule for.
type Unknown struct {
	Type  string
	Whole lenient.Raw
}
