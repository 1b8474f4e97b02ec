package kimitest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"
)

// A Reply is one answer of the model, streamed in the order of its fields.
// Each string is one delta.
type Reply struct {
	// Status, if set, fails the request with that HTTP status.
	Status   int
	Thinking []string
	Text     []string
	// Hold, if set, stops the stream until it is released.
	Hold *Hold
	// Rest is the text that follows the hold.
	Rest  []string
	Tools []ToolCall
	Usage Usage
}

// A ToolCall asks for a tool, such as Bash with {"command": "true"}.
type ToolCall struct {
	// ID is made up if it is empty.
	ID   string
	Name string
	Args map[string]any
}

// Usage is what a reply bills. Input includes Cached.
type Usage struct{ Input, Cached, Output int }

// A Hold keeps a turn running for as long as a test needs.
type Hold struct {
	reached, released chan struct{}
	reach, release    func()
}

// NewHold returns a hold, which is released at the latest when the test ends.
func NewHold(t testing.TB) *Hold {
	h := &Hold{reached: make(chan struct{}), released: make(chan struct{})}
	h.reach = sync.OnceFunc(func() { close(h.reached) })
	h.release = sync.OnceFunc(func() { close(h.released) })
	t.Cleanup(h.release)
	return h
}

// Wait returns once the model has streamed all that comes before the hold.
func (h *Hold) Wait(t testing.TB) {
	t.Helper()
	select {
	case <-h.reached:
	case <-time.After(patience):
		t.Fatal("kimitest: the model does not reach its hold")
	}
}

// Release lets the stream go on.
func (h *Hold) Release() { h.release() }

type object = map[string]any

func (r Reply) stream(ctx context.Context, w http.ResponseWriter, call int) {
	if r.Status != 0 {
		http.Error(w, `{"error":{"message":"scripted failure"}}`, r.Status)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	chunk := func(delta object, finish, usage any) {
		data, _ := json.Marshal(object{
			"id": fmt.Sprint("chatcmpl-", call), "object": "chat.completion.chunk", "model": "scripted",
			"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}, "usage": usage,
		})
		fmt.Fprintf(w, "data: %s\n\n", data)
		_ = http.NewResponseController(w).Flush()
	}
	deltas := func(field string, texts []string) {
		for _, text := range texts {
			chunk(object{field: text}, nil, nil)
		}
	}
	deltas("role", []string{"assistant"})
	deltas("reasoning_content", r.Thinking)
	deltas("content", r.Text)
	if r.Hold != nil {
		r.Hold.reach()
		select {
		case <-r.Hold.released:
		case <-ctx.Done():
			return
		}
	}
	deltas("content", r.Rest)
	finish := "stop"
	for i, tool := range r.Tools {
		if tool.ID == "" {
			tool.ID = fmt.Sprintf("call_%d_%d", call, i)
		}
		args, _ := json.Marshal(tool.Args)
		function := object{"name": tool.Name, "arguments": string(args)}
		chunk(object{"tool_calls": []object{{"index": i, "id": tool.ID, "type": "function", "function": function}}}, nil, nil)
		finish = "tool_calls"
	}
	chunk(object{}, finish, object{
		"prompt_tokens": r.Usage.Input, "completion_tokens": r.Usage.Output, "total_tokens": r.Usage.Input + r.Usage.Output,
		"prompt_tokens_details": object{"cached_tokens": r.Usage.Cached},
	})
	fmt.Fprint(w, "data: [DONE]\n\n")
}
