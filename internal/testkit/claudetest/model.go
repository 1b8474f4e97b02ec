package claudetest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// A Model is a scripted, streaming Messages API. Each request takes the next reply of the
// script. Once that has run out, the answer is "ok".
type Model struct {
	mu       sync.Mutex
	script   []Reply
	requests []string
}

// A Reply is one response: a text, a call of a tool, or both.
type Reply struct {
	// Status, if set, fails the request with that HTTP status.
	Status int
	// Hold, if set, keeps the response back until it is closed.
	Hold <-chan struct{}
	Text string
	Tool string
	Args Object
	// Input and Output are what it bills.
	Input, Output int
}

// An Object is one of JSON.
type Object = map[string]any

// Add appends replies to the script.
func (m *Model) Add(replies ...Reply) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = append(m.script, replies...)
}

// Heard reports whether text was in the messages of any request.
func (m *Model) Heard(text string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(m.requests, func(messages string) bool { return strings.Contains(messages, text) })
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || r.URL.Path != "/v1/messages" {
		http.NotFound(w, r)
		return
	}
	reply, number := m.next(gjson.GetBytes(body, "messages").Raw)
	reply.stream(r.Context(), w, gjson.GetBytes(body, "model").Str, number)
}

func (m *Model) next(messages string) (reply Reply, number int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, messages)
	reply = Reply{Text: "ok", Input: 10, Output: 2}
	if len(m.script) > 0 {
		reply = m.script[0]
		m.script = m.script[1:]
	}
	return reply, len(m.requests)
}

func (r Reply) stream(ctx context.Context, w http.ResponseWriter, model string, number int) {
	if r.Hold != nil {
		select {
		case <-r.Hold:
		case <-ctx.Done():
			return
		}
	}
	if r.Status != 0 {
		http.Error(w, `{"type":"error","error":{"type":"api_error","message":"scripted failure"}}`, r.Status)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Request-Id", fmt.Sprint("req_", number))
	event := func(kind string, members Object) {
		members["type"] = kind
		data, _ := json.Marshal(members)
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, data)
	}
	index := 0
	block := func(start, delta Object) {
		event("content_block_start", Object{"index": index, "content_block": start})
		event("content_block_delta", Object{"index": index, "delta": delta})
		event("content_block_stop", Object{"index": index})
		index++
	}

	event("message_start", Object{"message": Object{
		"id": fmt.Sprint("msg_", number), "type": "message", "role": "assistant", "model": model,
		"content": []Object{}, "usage": Object{"input_tokens": r.Input, "output_tokens": 1},
	}})
	if r.Text != "" {
		block(Object{"type": "text", "text": ""}, Object{"type": "text_delta", "text": r.Text})
	}
	stop := "end_turn"
	if r.Tool != "" {
		args, _ := json.Marshal(r.Args)
		call := Object{"type": "tool_use", "id": fmt.Sprint("toolu_", number), "name": r.Tool, "input": Object{}}
		block(call, Object{"type": "input_json_delta", "partial_json": string(args)})
		stop = "tool_use"
	}
	event("message_delta", Object{"delta": Object{"stop_reason": stop}, "usage": Object{"output_tokens": r.Output}})
	event("message_stop", Object{})
}
