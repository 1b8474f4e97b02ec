package envelope

// A Kind says what an envelope records. Readers skip kinds that they do not know.
type Kind string

// The kinds of contract version 1.
const (
	SessionStarted    Kind = "session_started" // once per thread, at seq 0
	SessionTitle      Kind = "session_title"
	SessionEnded      Kind = "session_ended" // only ever from the host: a closed thread can be resumed
	UserMessage       Kind = "user_message"
	AssistantText     Kind = "assistant_text"
	AssistantThinking Kind = "assistant_thinking"
	ToolCall          Kind = "tool_call"
	ToolResult        Kind = "tool_result"
	Plan              Kind = "plan"
	SystemNote        Kind = "system_note"
	Usage             Kind = "usage"       // how full the context is
	TokenUsage        Kind = "token_usage" // a bill, to be added to the others
)

// The kinds that steno adds.
const (
	TurnStarted  Kind = "turn_started"
	TurnEnded    Kind = "turn_ended"
	TurnReverted Kind = "turn_reverted" // readers hide the turn; its bill stands
)

// An EndReason says how a turn or a session ended.
type EndReason string

// The ways that a turn ends.
const (
	Completed   EndReason = "completed"
	Interrupted EndReason = "interrupted"
	Failed      EndReason = "failed"
	Lost        EndReason = "lost" // the input ended before the turn did
)

// A ToolKind classifies a tool call, in the Agent Client Protocol's vocabulary.
type ToolKind string

// The kinds of tool.
const (
	ToolRead       ToolKind = "read"
	ToolEdit       ToolKind = "edit"
	ToolDelete     ToolKind = "delete"
	ToolMove       ToolKind = "move"
	ToolSearch     ToolKind = "search"
	ToolExecute    ToolKind = "execute"
	ToolThink      ToolKind = "think"
	ToolFetch      ToolKind = "fetch"
	ToolSwitchMode ToolKind = "switch_mode"
	ToolOther      ToolKind = "other"
)

// A Note is the stable code of a [SystemNote].
type Note string

// The notes that steno writes. A host may add its own.
const (
	NoteGap               Note = "gap"              // something is known to be missing
	NoteUsageUnreported   Note = "usage_unreported" // the model worked and no bill came
	NoteGapClosed         Note = "gap_closed"       // history has supplied what a gap lacked
	NoteUsageAttributed   Note = "usage_attributed" // part of a bill with no model has found its model
	NoteUnobserved        Note = "unobserved"       // approvals or warnings may have passed unseen
	NoteHookBlocked       Note = "hook_blocked"
	NoteHookFailed        Note = "hook_failed"
	NoteHookStopped       Note = "hook_stopped"
	NotePromptWithheld    Note = "prompt_withheld" // a prompt that a hook kept from the model
	NoteRepository        Note = "repository"
	NoteLabels            Note = "labels"
	NoteAgentRole         Note = "agent_role"
	NoteError             Note = "error"
	NoteWarning           Note = "warning"
	NoteRerouted          Note = "model_rerouted"
	NoteCompaction        Note = "context_compacted"
	NoteReviewStarted     Note = "review_started"
	NoteReviewEnded       Note = "review_ended"
	NoteHookPrompt        Note = "hook_prompt"
	NoteFunctionOutput    Note = "function_output"
	NoteSubagentCompleted Note = "subagent_completed"
	NoteSpawned           Note = "spawned" // names a parent that session_started did not know
	NoteApprovalRequested Note = "approval_requested"
	NoteApprovalResolved  Note = "approval_resolved"
	NoteInputRequested    Note = "input_requested"
	NoteInputResolved     Note = "input_resolved"
	NoteReverted          Note = "reverted" // turns were taken back, and the traffic does not say which
)
