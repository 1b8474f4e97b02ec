package rollout

// The tables are filled by init, since a review looks rows up in turn.
var rows, legacyRows map[string]func(*thread, *row)

func init() {
	// rows says what each kind of row means. The other kinds hold the model's context
	// or Codex's settings, or repeat one of these.
	rows = map[string]func(*thread, *row){
		"task_started":            (*thread).turnStarted,
		"turn_started":            (*thread).turnStarted,
		"turn_context":            (*thread).turnContext,
		"thread_settings_applied": (*thread).settingsApplied,
		"task_complete":           (*thread).turnComplete,
		"turn_complete":           (*thread).turnComplete,
		"turn_aborted":            (*thread).turnAborted,
		"error":                   (*thread).turnError,
		"thread_rolled_back":      (*thread).rolledBack,

		"token_count":            (*thread).tokenCount,
		"token_usage_record":     (*thread).usageRecord,
		"raw_response_completed": (*thread).approvalBill,

		"item_completed": (*thread).itemCompleted,
		"compacted":      (*thread).compacted,

		"response/function_call":           (*thread).called,
		"response/custom_tool_call":        (*thread).called,
		"response/function_call_output":    (*thread).returned,
		"response/custom_tool_call_output": (*thread).returned,
	}

	// legacyRows are those that item_completed replaces in a paginated file.
	legacyRows = map[string]func(*thread, *row){
		"user_message":        (*thread).userMessage,
		"agent_message":       (*thread).agentMessage,
		"agent_reasoning":     (*thread).agentReasoning,
		"response/message":    (*thread).message,
		"response/reasoning":  (*thread).reasoning,
		"context_compacted":   (*thread).contextCompacted,
		"entered_review_mode": event("EnteredReviewMode", "item_id"),
		"exited_review_mode":  event("ExitedReviewMode", "item_id"),

		"exec_command_end":     event("CommandExecution", "call_id"),
		"patch_apply_end":      event("FileChange", "call_id"),
		"mcp_tool_call_end":    event("McpToolCall", "call_id"),
		"web_search_end":       event("WebSearch", "call_id"),
		"image_generation_end": event("ImageGeneration", "call_id"),
		"sub_agent_activity":   event("SubAgentActivity", "event_id"),
	}
}
