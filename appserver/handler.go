package appserver

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/sourcegraph/jsonrpc2"
)

// A Request is a question from Codex: an approval, a call of a dynamic tool, or
// input from the user. The turn that asks waits for the answer.
type Request struct {
	Method string          // such as "item/commandExecution/requestApproval"
	Params json.RawMessage // as Codex sent them; the handler may keep them
}

// A Handler answers a request with a result that is sent as JSON. A nil result
// declines the request in the form that its method calls for. An error is sent as
// a JSON-RPC error, with its own code if it is an [*Error].
//
// Each request gets a goroutine of its own, so a handler may take its time and may
// call Codex. It should return when ctx ends: then Codex has withdrawn the request,
// or the connection is over. [Conn.Close] does not wait for it.
type Handler func(ctx context.Context, req *Request) (result any, err error)

const declinedText = "The client declined this request."

// declines holds the result that says no, for each request that has one.
var declines = map[string]any{
	"item/commandExecution/requestApproval": object{"decision": "decline"},
	"item/fileChange/requestApproval":       object{"decision": "decline"},
	"item/permissions/requestApproval":      object{"permissions": object{}},
	"item/tool/requestUserInput":            object{"answers": object{}},
	"mcpServer/elicitation/request":         object{"action": "decline"},
	"item/tool/call": object{
		"success": false, "contentItems": []object{{"type": "inputText", "text": declinedText}},
	},
	"execCommandApproval": object{"decision": object{"denied": object{"rejection": declinedText}}},
	"applyPatchApproval":  object{"decision": object{"denied": object{"rejection": declinedText}}},
}

// A responder answers Codex's requests, off the read loop.
type responder struct {
	conn    *Conn
	handler Handler

	mu   sync.Mutex
	open map[jsonrpc2.ID]context.CancelFunc
}

func newResponder(c *Conn, h Handler) *responder {
	if h == nil && !c.shared {
		h = func(context.Context, *Request) (any, error) { return nil, nil }
	}
	return &responder{conn: c, handler: h, open: map[jsonrpc2.ID]context.CancelFunc{}}
}

// Handle implements [jsonrpc2.Handler].
func (r *responder) Handle(_ context.Context, rpc *jsonrpc2.Conn, req *jsonrpc2.Request) {
	if r.handler == nil {
		return // even an error would be the answer that counts
	}
	ctx, cancel := context.WithCancel(r.conn.life)
	r.mu.Lock()
	r.open[req.ID] = cancel
	r.mu.Unlock()
	go func() {
		defer r.forget(req.ID)
		response := r.answer(ctx, req)
		// This fails only when no one waits for the answer any more.
		_ = r.conn.outbox.send(ctx, func() error { return rpc.SendResponse(ctx, response) })
	}()
}

// forget ends the context of a request that needs no answer any more.
func (r *responder) forget(id jsonrpc2.ID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if cancel := r.open[id]; cancel != nil {
		cancel()
		delete(r.open, id)
	}
}

// answer returns a response that is sure to encode, whatever the handler gives.
func (r *responder) answer(ctx context.Context, req *jsonrpc2.Request) *jsonrpc2.Response {
	result, err := r.handler(ctx, &Request{Method: req.Method, Params: orZero(req.Params)})
	if err == nil && result == nil {
		if result = declines[req.Method]; result == nil {
			err = &Error{Code: jsonrpc2.CodeMethodNotFound, Message: "the client does not handle " + req.Method}
		}
	}
	response := &jsonrpc2.Response{ID: req.ID}
	if err == nil {
		err = response.SetResult(result)
	}
	if own, ok := errors.AsType[*Error](err); ok {
		response.Error = &jsonrpc2.Error{Code: own.Code, Message: own.Message}
		if json.Valid(own.Data) {
			response.Error.Data = &own.Data
		}
	} else if err != nil {
		response.Error = &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: err.Error()}
	}
	return response
}
