package rollout_test

const (
	earlier     = "the file also holds the turns from before the recording's resume"
	rerouted    = "no file says that a turn was rerouted, so its bill names the model that was asked for"
	review      = "the review's bills are in the file of the thread that did it, which the corpus lacks"
	reverted    = "the revert began a new file, and the corpus lacks the one before it"
	allEarlier  = "assistant_text assistant_thinking tokens tool_call turn_ended turn_started user_message"
	allOfTruth  = "answers prompts tokens turns"
	itemless    = "the model made calls that have no item live"
	remoteOnOld = "this version keeps no bill for compaction by the server"
)

// unlikeTheTruth has the rollouts that hold more or less than what happened during
// their recording.
var unlikeTheTruth = map[string]exception{
	"resume":               {allOfTruth, earlier},
	"resume-exclude-turns": {allOfTruth, earlier},
	"resume-stale-usage":   {allOfTruth, earlier},
	"resume-killed":        {"prompts tokens", earlier},
	"reroute":              {"tokens", rerouted},
	"reroute-back":         {"tokens", rerouted},
	"reroute-mid-turn":     {"tokens", rerouted},
	"review":               {"tokens", review},
	"review-raw-events":    {"tokens", review},
	"approval-auto":        {"tokens", "an automatic approval is billed from the file of the thread that did it, which the corpus lacks"},
	"steer-interrupted":    {"prompts", "Codex discards a steer that an interrupt overtakes"},

	"0.147.0/compact-remote": {"tokens", remoteOnOld},
	"0.147.0/raw-events":     {"tokens", remoteOnOld},
	"0.147.0/killed-command": {"tokens", "this version writes a bill after the response's commands, and was killed before"},

	"0.177.3/rollback":             {"answers gap prompts tokens turns", reverted},
	"0.177.3/rollback-stale-usage": {"answers gap prompts tokens turns", reverted},
}

// beyondTheRecording has the rollouts that add to their recording. An aspect with
// "reverse:" is added only if the import comes first.
var beyondTheRecording = map[string]exception{
	"resume":               {allEarlier, earlier},
	"resume-exclude-turns": {allEarlier, earlier},
	"resume-stale-usage":   {allEarlier, earlier},
	"resume-killed":        {"tokens tool_call turn_ended turn_started usage_unreported user_message", earlier},
	"sandbox-denied":       {"tool_call", "live, a command that the sandbox denies at once has no item"},

	"patch-rejected":     {"tool_call", "live, a patch that is rejected unasked has no item"},
	"goal":               {"function_output", itemless},
	"view-image-missing": {"function_output", itemless},
	"subagent-v2":        {"function_output", "live, what one agent tells another has no item"},

	"0.147.0/command-unstartable": {"function_output tool_call", itemless},
	"0.147.0/code-mode":           {"reverse:tool_call", "the file has the model's scripts in place of the commands that they ran"},

	"0.177.3/command-unstartable":  {"function_output", itemless},
	"0.177.3/code-mode":            {"function_output", itemless},
	"0.177.3/compact-remote":       {"tokens", "without raw bills, only the file has that of the compaction"},
	"0.177.3/killed-command":       {"tokens", "Codex was killed after it wrote the bill, and before it sent it"},
	"0.177.3/rollback":             {"reverse:gap", reverted},
	"0.177.3/rollback-stale-usage": {"reverse:gap", reverted},
}
