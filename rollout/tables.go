package rollout

// A rule reads one kind of row. A nil rule passes over a row unread.
type rule func(*thread, *row)

// on is the rule that decodes a row's payload into a T.
func on[T any](read func(*thread, *T)) rule {
	return func(th *thread, r *row) {
		var payload T
		if r.decode(&payload) {
			read(th, &payload)
		}
	}
}

// Why a row is passed over.
var (
	modelContext rule // Codex made it up for the model
	repeat       rule // another row has the same
	housekeeping rule // it is about how the thread is kept or shown, not what happened in it
)

// The values of a row's member "type" that leave its kind to the payload's.
const (
	events    = "event_msg"
	responses = "response_item"
)

// A kind is a row's type and, for events and responses, its payload's. The kind of a
// message has its role instead.
type kind struct{ group, name string }

func (k kind) String() string {
	if k.group == "" {
		return k.name
	}
	return k.group + "/" + k.name
}

// The kinds that are known outside the table.
var (
	sessionMeta     = kind{"", "session_meta"}
	turnContext     = kind{"", "turn_context"}
	usageRecord     = kind{"", "token_usage_record"}
	tokenCount      = kind{events, "token_count"}
	settingsApplied = kind{events, "thread_settings_applied"}
	itemCompleted   = kind{events, "item_completed"}
	promptEvent     = kind{events, "user_message"}
	promptRow       = kind{responses, "user message"}
	answerRow       = kind{responses, "assistant message"}
)

// rules accounts for every kind of row that Codex has written. Any other is drift.
//
// Codex tells most things twice: to its user, as an event or a completed item, and to its
// model, as a response item. Which of them a file has depends on the versions that wrote
// and migrated it, and may change from turn to turn. So each is mapped unless the other was.
//
// It is filled by init, since a review looks rules up in turn.
var rules map[kind]rule

func init() {
	rules = map[kind]rule{
		sessionMeta:                     on((*thread).laterHeader),
		turnContext:                     on((*thread).turnContext),
		settingsApplied:                 on((*thread).settingsApplied),
		{events, "task_started"}:        (*thread).turnStarted,
		{events, "turn_started"}:        (*thread).turnStarted,
		{events, "task_complete"}:       on((*thread).turnComplete),
		{events, "turn_complete"}:       on((*thread).turnComplete),
		{events, "turn_aborted"}:        on((*thread).turnAborted),
		{events, "error"}:               (*thread).turnError,
		{events, "thread_rolled_back"}:  on((*thread).rolledBack),
		{events, "thread_name_updated"}: on((*thread).renamed),
		{events, "thread_goal_updated"}: (*thread).goalUpdated,
		{"", "compacted"}:               on((*thread).compacted),

		tokenCount:                         on((*thread).tokenCount),
		usageRecord:                        on((*thread).usageRecord),
		{events, "raw_response_completed"}: on((*thread).approvalBill),

		itemCompleted:                    on((*thread).itemCompleted),
		promptEvent:                      on((*thread).promptEvent),
		{events, "agent_message"}:        on((*thread).answerEvent),
		{events, "agent_reasoning"}:      on((*thread).reasoningEvent),
		{events, "context_compacted"}:    endOf("ContextCompaction", "item_id"),
		{events, "entered_review_mode"}:  endOf("EnteredReviewMode", "item_id"),
		{events, "exited_review_mode"}:   endOf("ExitedReviewMode", "item_id"),
		{events, "exec_command_end"}:     endOf("CommandExecution", "call_id"),
		{events, "patch_apply_end"}:      endOf("FileChange", "call_id"),
		{events, "mcp_tool_call_end"}:    endOf("McpToolCall", "call_id"),
		{events, "web_search_end"}:       endOf("WebSearch", "call_id"),
		{events, "image_generation_end"}: endOf("ImageGeneration", "call_id"),
		{events, "sub_agent_activity"}:   endOf("SubAgentActivity", "event_id"),

		promptRow:                              (*thread).promptRow,
		answerRow:                              (*thread).answerRow,
		{responses, "reasoning"}:               (*thread).reasoningRow,
		{responses, "agent_message"}:           on((*thread).agentMail),
		{"", "inter_agent_communication"}:      on((*thread).agentMail),
		{responses, "function_call"}:           on((*thread).called),
		{responses, "custom_tool_call"}:        on((*thread).called),
		{responses, "local_shell_call"}:        on((*thread).called),
		{responses, "tool_search_call"}:        on((*thread).called),
		{responses, "function_call_output"}:    (*thread).returned,
		{responses, "custom_tool_call_output"}: (*thread).returned,
		{responses, "tool_search_output"}:      (*thread).returned,
		{responses, "web_search_call"}:         (*thread).searchRow,
		{responses, "image_generation_call"}:   (*thread).imageRow,

		{"", "world_state"}:                 modelContext,
		{"", "dynamic_tools_updated"}:       modelContext,
		{responses, "developer message"}:    modelContext,
		{responses, "system message"}:       modelContext,
		{responses, "additional_tools"}:     modelContext,
		{responses, "configuration_update"}: modelContext,
		{responses, "compaction"}:           modelContext,
		{responses, "compaction_summary"}:   modelContext,
		{responses, "compaction_trigger"}:   modelContext,
		{responses, "context_compaction"}:   modelContext,

		{"", "retained_context"}:                 repeat,
		{events, "item_started"}:                 repeat,
		{events, "agent_reasoning_raw_content"}:  repeat,
		{events, "view_image_tool_call"}:         repeat,
		{events, "dynamic_tool_call_request"}:    repeat,
		{events, "dynamic_tool_call_response"}:   repeat,
		{events, "collab_agent_spawn_end"}:       repeat,
		{events, "collab_agent_interaction_end"}: repeat,
		{events, "collab_waiting_end"}:           repeat,
		{events, "collab_close_end"}:             repeat,
		{events, "collab_resume_end"}:            repeat,
		{events, "guardian_assessment"}:          repeat, // the reviewing thread has it

		{"", "state"}: housekeeping,
		{"", "inter_agent_communication_metadata"}: housekeeping,
		{"", "security_risk_score"}:                housekeeping,
		{responses, "ghost_snapshot"}:              housekeeping,
		{events, "undo_completed"}:                 housekeeping,
	}
}
