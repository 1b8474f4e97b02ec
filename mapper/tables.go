package mapper

import (
	"maps"
	"reflect"
	"slices"

	"github.com/steno/steno/envelope"
)

// These are filled by init, since the handlers of items look items up in turn.
var (
	items       map[string]*itemRule
	itemTypes   = map[reflect.Type]string{} // the keys of items, by the content that each reads
	unknownItem *itemRule
)

func init() {
	unknownItem = onItem(nil, (*Mapper).unknown)
	items = map[string]*itemRule{
		"userMessage":  onItem(promptStarted, (*Mapper).userMessage),
		"agentMessage": onItem(speechStarted, (*Mapper).agentMessage).as(speech),
		"reasoning":    onItem(speechStarted, (*Mapper).reasoning).as(speech),
		"plan":         onItem(speechStarted, (*Mapper).plan).as(speech),

		"commandExecution":    tool(whenStarted, commandExecution).as(command),
		"mcpToolCall":         tool(whenStarted, mcpToolCall),
		"dynamicToolCall":     tool(whenStarted, dynamicToolCall),
		"collabAgentToolCall": tool(whenStarted, collabAgentToolCall),
		"fileChange":          tool(whenCompleted, fileChange),
		"webSearch":           tool(whenCompleted, webSearch),
		"imageView":           tool(whenCompleted, imageView),
		"imageGeneration":     tool(whenCompleted, imageGeneration),
		"sleep":               tool(whenCompleted, sleep),
		"subAgentActivity":    onItem(nil, (*Mapper).subAgentActivity).as(stray),

		"hookPrompt":         onItem(nil, (*Mapper).hookPrompt),
		"functionCallOutput": onItem(nil, (*Mapper).functionCallOutput),
		"contextCompaction":  onItem(compactionStarted, (*Mapper).contextCompaction),
		"enteredReviewMode":  onItem(reviewStarted, (*Mapper).enteredReview),
		"exitedReviewMode":   onItem(nil, (*Mapper).exitedReview),
	}
	for name, rule := range items {
		itemTypes[rule.reads] = name
	}
}

var clientRequests = map[string]callRule{
	"thread/start":       onResult((*Mapper).started),
	"thread/resume":      onResult((*Mapper).resumed),
	"thread/fork":        onResult((*Mapper).forked),
	"thread/read":        onResult((*Mapper).read),
	"thread/rollback":    onResult((*Mapper).rolledBack),
	"thread/revert":      onResult((*Mapper).revertAccepted),
	"thread/unsubscribe": onResult((*Mapper).unsubscribed),
	"turn/start":         onResult((*Mapper).turnAccepted),
	"turn/steer":         onResult((*Mapper).steerAccepted),
}

var serverRequests = map[string]askRule{
	"item/commandExecution/requestApproval": asks(commandApproval),
	"item/fileChange/requestApproval":       asks(patchApproval),
	"item/permissions/requestApproval":      asks(permissionsApproval),
	"item/tool/requestUserInput":            asks(userInput),
	"mcpServer/elicitation/request":         asks(elicitation),

	"item/tool/call":                    {ignored: inItem},
	"account/chatgptAuthTokens/refresh": {ignored: notThread},
	"attestation/generate":              {ignored: notThread},
	"currentTime/read":                  {ignored: "it asks the client's clock, not a person"},
	"applyPatchApproval":                {ignored: firstProtocol},
	"execCommandApproval":               {ignored: firstProtocol},
}

// Why a message is not mapped.
const (
	inItem        = "an item holds its content"
	progress      = "it is passing progress; the outcome is an item or the turn's end"
	notThread     = "it is about the server, the account or a client's own request, not a thread"
	housekeeping  = "it is about how the thread is kept or shown, not what happened in it"
	voice         = "it belongs to a voice session, whose work reaches the thread as turns"
	firstProtocol = "only conversations of the first protocol version get it"
)

var notifications = map[string]notificationRule{
	"thread/started":                    on((*Mapper).threadStarted),
	"thread/settings/updated":           on((*Mapper).settingsUpdated),
	"thread/name/updated":               on((*Mapper).threadNamed),
	"thread/goal/updated":               on((*Mapper).modelResponded),
	"thread/reverted":                   on((*Mapper).threadReverted),
	"thread/closed":                     on((*Mapper).threadClosed),
	"thread/archived":                   on((*Mapper).threadClosed),
	"thread/deleted":                    on((*Mapper).threadClosed),
	"thread/tokenUsage/updated":         on((*Mapper).usageUpdated),
	"rawResponse/completed":             on((*Mapper).rawResponse),
	"turn/started":                      on((*Mapper).turnStarted),
	"turn/completed":                    on((*Mapper).turnEnded),
	"turn/plan/updated":                 on((*Mapper).planUpdated),
	"item/started":                      on((*Mapper).itemStarted),
	"item/completed":                    on((*Mapper).itemCompleted),
	"item/autoApprovalReview/started":   on((*Mapper).autoReviewStarted),
	"item/autoApprovalReview/completed": on((*Mapper).autoReviewCompleted),
	"serverRequest/resolved":            on((*Mapper).requestResolved),
	"hook/completed":                    on((*Mapper).hookCompleted),
	"model/rerouted":                    on((*Mapper).rerouted),
	"error":                             on((*Mapper).turnError),
	"warning":                           on((*Mapper).warning),
	"guardianWarning":                   on((*Mapper).warning),

	"item/agentMessage/delta":           streamed(lane{itemType: "agentMessage", kind: envelope.AssistantText}),
	"item/plan/delta":                   streamed(lane{itemType: "plan", kind: envelope.Plan}),
	"item/reasoning/textDelta":          streamed(lane{itemType: "reasoning", kind: envelope.AssistantThinking}),
	"item/reasoning/summaryTextDelta":   streamed(lane{itemType: "reasoning", kind: envelope.AssistantThinking, summary: true}),
	"item/commandExecution/outputDelta": streamed(commandOutput),
	"item/fileChange/outputDelta":       streamed(lane{itemType: "fileChange", kind: envelope.ToolResult}),
	"item/fileChange/patchUpdated":      on((*Mapper).patchUpdated).asDelta(),
	"item/reasoning/summaryPartAdded":   ignore("each delta names its part").asDelta(),

	"item/commandExecution/terminalInteraction": ignore("keys typed into a command may be secrets, and its output shows their effect"),

	"thread/attachment/updated": ignore(housekeeping),
	"thread/goal/cleared":       ignore(housekeeping),
	"thread/prediction/updated": ignore(housekeeping),
	"thread/project/updated":    ignore(housekeeping),
	"thread/queue/changed":      ignore(housekeeping),
	"thread/readState/changed":  ignore(housekeeping),
	"thread/section/changed":    ignore(housekeeping),
	"thread/unarchived":         ignore(housekeeping),

	"rawResponseItem/completed": ignore(inItem),
	"thread/compacted":          ignore(inItem),
	"turn/diff/updated":         ignore(inItem),

	"account/gatewayOAuth/changed":         ignore(notThread),
	"account/login/completed":              ignore(notThread),
	"account/rateLimits/updated":           ignore(notThread),
	"account/updated":                      ignore(notThread),
	"app/list/updated":                     ignore(notThread),
	"command/exec/outputDelta":             ignore(notThread),
	"configWarning":                        ignore(notThread),
	"deprecationNotice":                    ignore(notThread),
	"externalAgentConfig/import/completed": ignore(notThread),
	"externalAgentConfig/import/progress":  ignore(notThread),
	"fs/changed":                           ignore(notThread),
	"fuzzyFileSearch/sessionCompleted":     ignore(notThread),
	"fuzzyFileSearch/sessionUpdated":       ignore(notThread),
	"mcpServer/event/stream/notification":  ignore(notThread),
	"mcpServer/oauthLogin/completed":       ignore(notThread),
	"process/exited":                       ignore(notThread),
	"process/outputDelta":                  ignore(notThread),
	"project/changed":                      ignore(notThread),
	"remoteControl/status/changed":         ignore(notThread),
	"skills/changed":                       ignore(notThread),
	"thread/sample/textDelta":              ignore(notThread),
	"thread/search/partial":                ignore(notThread),
	"windows/worldWritableWarning":         ignore(notThread),
	"windowsSandbox/setupCompleted":        ignore(notThread),

	"autoApprovalReview/strictReviewRequired": ignore(progress),
	"hook/started":                        ignore(progress),
	"item/mcpToolCall/progress":           ignore(progress),
	"mcpServer/startupStatus/updated":     ignore(progress),
	"model/safetyBuffering/updated":       ignore(progress),
	"model/verification":                  ignore(progress),
	"modelProvider/authRecoveryCompleted": ignore(progress),
	"modelProvider/authRecoveryStarted":   ignore(progress),
	"thread/environment/connected":        ignore(progress),
	"thread/environment/disconnected":     ignore(progress),
	"thread/status/changed":               ignore(progress),
	"turn/moderationMetadata":             ignore(progress),

	"thread/realtime/closed":                ignore(voice),
	"thread/realtime/error":                 ignore(voice),
	"thread/realtime/item/completed":        ignore(voice),
	"thread/realtime/item/started":          ignore(voice),
	"thread/realtime/item/transcript/delta": ignore(voice),
	"thread/realtime/itemAdded":             ignore(voice),
	"thread/realtime/outputAudio/delta":     ignore(voice),
	"thread/realtime/sdp":                   ignore(voice),
	"thread/realtime/started":               ignore(voice),
	"thread/realtime/transcript/delta":      ignore(voice),
	"thread/realtime/transcript/done":       ignore(voice),
}

// DeltaMethods lists the notifications that only stream an item's content.
func DeltaMethods() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(notifications)), func(method string) bool {
		return !notifications[method].delta
	})
}
