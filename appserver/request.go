package appserver

import (
	"encoding/json"
	"fmt"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/tidwall/gjson"

	"github.com/steno/steno/appserver/internal/rpc"
	"github.com/steno/steno/internal/codex"
)

// A Request is a question from Codex: an approval, a call of a dynamic tool, or
// input from the user. The turn that asks waits for the answer.
type Request struct {
	Kind RequestKind
	// ThreadID, TurnID and ItemID say who asks, as far as Codex does.
	ThreadID, TurnID, ItemID string
	// Labels are the [ThreadOptions.Labels] of the thread, or of the one that spawned it.
	Labels map[string]string

	// Command is the shell script of an [ApproveCommand], without the call of the system's
	// shell that Codex wraps it in. It may hold several commands. Cwd is where it would run.
	Command, Cwd string
	// Paths are the files that an [ApproveFileChange] would write, move or delete.
	Paths []string
	// Reason is the model's or Codex's explanation, if there is one.
	Reason string

	Method string          // such as "item/commandExecution/requestApproval"
	Params json.RawMessage // as Codex sent them; the handler may keep them
}

// A RequestKind says what a [Request] asks for.
type RequestKind string

// The kinds of request. Any other has the kind "", and is known by its Method.
const (
	ApproveCommand     RequestKind = "command"
	ApproveFileChange  RequestKind = "file_change"
	ApprovePermissions RequestKind = "permissions" // wider ones, for the rest of the turn
)

var requestKinds = map[string]RequestKind{
	"item/commandExecution/requestApproval": ApproveCommand,
	"item/fileChange/requestApproval":       ApproveFileChange,
	"item/permissions/requestApproval":      ApprovePermissions,
}

func newRequest(method string, params json.RawMessage) *Request {
	get := func(name string) string { return gjson.GetBytes(params, name).Str }
	return &Request{
		Kind: requestKinds[method], ThreadID: get("threadId"), TurnID: get("turnId"), ItemID: get("itemId"),
		Command: codex.Unwrapped(get("command")), Cwd: get("cwd"), Reason: get("reason"),
		Method: method, Params: params,
	}
}

// Accept returns what a [Handler] returns to approve the request, this once. For a request
// that is no approval, that is an error.
func (r *Request) Accept() (any, error) {
	switch r.Kind {
	case ApproveCommand, ApproveFileChange:
		return rpc.Object{"decision": "accept"}, nil
	case ApprovePermissions:
		return rpc.Object{"permissions": gjson.GetBytes(r.Params, "permissions").Value(), "scope": "turn"}, nil
	}
	return nil, fmt.Errorf("%s is no approval, and needs an answer of its own", r.Method)
}

// Decline returns what a [Handler] returns to say no, in the form that the method calls for.
// The turn goes on, and the model is told.
func (r *Request) Decline() (any, error) {
	if result := declines[r.Method]; result != nil {
		return result, nil
	}
	return nil, &Error{Code: jsonrpc2.CodeMethodNotFound, Message: "the client does not handle " + r.Method}
}

const declinedText = "The client declined this request."

// declines holds the result that says no, for each request that has one.
var declines = map[string]any{
	"item/commandExecution/requestApproval": rpc.Object{"decision": "decline"},
	"item/fileChange/requestApproval":       rpc.Object{"decision": "decline"},
	"item/permissions/requestApproval":      rpc.Object{"permissions": rpc.Object{}},
	"item/tool/requestUserInput":            rpc.Object{"answers": rpc.Object{}},
	"mcpServer/elicitation/request":         rpc.Object{"action": "decline"},
	"item/tool/call": rpc.Object{
		"success": false, "contentItems": []rpc.Object{{"type": "inputText", "text": declinedText}},
	},
	"execCommandApproval": rpc.Object{"decision": rpc.Object{"denied": rpc.Object{"rejection": declinedText}}},
	"applyPatchApproval":  rpc.Object{"decision": rpc.Object{"denied": rpc.Object{"rejection": declinedText}}},
}
