package schema

// A schema does not say which Codex wrote it, or how. These client requests do.
const (
	onlyInOld          = "thread/rollback"
	onlyInExperimental = "mock/experimentalMethod"
)

// An excuse is a reason why a schema may lack something that steno reads.
type excuse string

const (
	added        excuse = "this Codex is too old to have it"
	retired      excuse = "only an older Codex has it"
	experimental excuse = "the schema was generated without --experimental"
	stabilized   excuse = "this Codex has it only in a schema generated with --experimental"
)

// excuses is keyed by the subject of a finding. A test fails for a row that the
// pinned versions do not need.
var excuses = map[string]excuse{
	"functionCallOutput":                            added,
	"imageGeneration failure":                       added,
	"subAgentActivity kind=completed":               added,
	"subAgentActivity model":                        added,
	"thread/fork result.thread.model":               added,
	"thread/read result.thread.model":               added,
	"thread/resume result.thread.model":             added,
	"thread/fork result.thread.reasoningEffort":     added,
	"thread/read result.thread.reasoningEffort":     added,
	"thread/resume result.thread.reasoningEffort":   added,
	"thread/rollback result.thread.reasoningEffort": added,
	"thread/start result.thread.reasoningEffort":    added,
	"thread/started params.thread.reasoningEffort":  added,
	"turn/start params.serviceTierForTurn":          added,
	"thread/items/list result.data[].startedAtMs":   added,
	"thread/items/list result.data[].completedAtMs": added,
	"thread/revert":                                 added,
	"thread/reverted":                               added,
	"thread/rollback result.thread.model":           added,
	"thread/start result.thread.model":              added,
	"thread/started params.thread.model":            added,

	"thread/rollback": retired,

	"thread/backgroundTerminals/list":              experimental,
	"thread/fork params.permissions":               experimental,
	"thread/fork params.runtimeWorkspaceRoots":     experimental,
	"thread/fork result.activePermissionProfile":   experimental,
	"thread/fork result.runtimeWorkspaceRoots":     experimental,
	"thread/resume params.permissions":             experimental,
	"thread/resume params.runtimeWorkspaceRoots":   experimental,
	"thread/resume result.activePermissionProfile": experimental,
	"thread/resume result.runtimeWorkspaceRoots":   experimental,
	"thread/start params.experimentalRawEvents":    experimental,
	"turn/start params.collaborationMode":          experimental,

	"thread/items/list":                     stabilized,
	"thread/read result.thread.historyMode": stabilized,
	"thread/resume params.excludeTurns":     stabilized,
	"thread/turns/list":                     stabilized,
}

// unlisted names the params of the notifications that Codex sends, but leaves out
// of ServerNotification.
var unlisted = map[string]string{
	"rawResponse/completed": "RawResponseCompletedNotification",
}
