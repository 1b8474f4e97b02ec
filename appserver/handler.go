package appserver

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/sourcegraph/jsonrpc2"
)

// A Handler answers a request with a result that is sent as JSON, such as that of
// [Request.Accept] or [Request.Decline]. A nil result declines too. An error is sent as
// a JSON-RPC error, with its own code if it is an [*Error].
//
// Each request gets a goroutine of its own, so a handler may take its time and may
// call Codex. It should return when ctx ends: then Codex has withdrawn the request,
// or the connection is over. [Conn.Close] does not wait for it.
type Handler func(ctx context.Context, req *Request) (result any, err error)

// A responder answers Codex's requests, off the read loop.
type responder struct {
	conn    *Conn
	handler Handler

	mu   sync.Mutex
	open map[jsonrpc2.ID]context.CancelFunc
}

func newResponder(c *Conn, h Handler) *responder {
	if h == nil && !c.wire.Shared() {
		h = func(context.Context, *Request) (any, error) { return nil, nil }
	}
	return &responder{conn: c, handler: h, open: map[jsonrpc2.ID]context.CancelFunc{}}
}

func (r *responder) asked(req *jsonrpc2.Request) {
	if r.handler == nil {
		return // even an error would be the answer that counts
	}
	ctx, cancel := context.WithCancel(r.conn.wire.Context())
	r.mu.Lock()
	r.open[req.ID] = cancel
	r.mu.Unlock()
	go func() {
		defer r.forget(req.ID)
		response := r.answer(ctx, req)
		// This fails only when no one waits for the answer any more.
		_ = r.conn.wire.Respond(ctx, response)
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
	request := newRequest(req.Method, orZero(req.Params))
	request.Paths = r.conn.turns.pathsOf(request.ThreadID, request.ItemID)
	request.Labels = r.conn.labelsOf(ctx, request.ThreadID)
	result, err := r.handler(ctx, request)
	if err == nil && result == nil {
		result, err = request.Decline()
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
