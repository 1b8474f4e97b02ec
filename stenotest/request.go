package stenotest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// A Request is what Codex asked of the model. It carries the thread's whole
// conversation, not only what is new.
type Request struct {
	// Index is the number of requests that the model got before this one.
	Index int
	// ThreadID is the id of the Codex thread that asks.
	ThreadID string
	// Model is the name of the requested model.
	Model string
	// User holds the texts of the user messages, oldest first. Codex adds
	// some of its own, such as a description of the environment.
	User []string
	// Results holds the outputs of the tool calls since the last user
	// message, oldest first. It is empty in a turn's first request.
	Results []string
	// Body is the request as Codex sent it.
	Body json.RawMessage
}

// Prompt returns the text of the last user message, or "" if there is none.
func (r Request) Prompt() string {
	if len(r.User) == 0 {
		return ""
	}
	return r.User[len(r.User)-1]
}

func parseRequest(header http.Header, body []byte) (Request, error) {
	var wire struct {
		Model string
		Input []struct {
			Type, Role      string
			Content, Output json.RawMessage
		}
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, fmt.Errorf("the body is no Responses API request: %w", err)
	}
	req := Request{ThreadID: header.Get("Thread-Id"), Model: wire.Model, Body: body}
	for _, item := range wire.Input {
		switch {
		case item.Role == "user":
			req.User = append(req.User, contentText(item.Content))
			req.Results = nil
		case strings.HasSuffix(item.Type, "_call_output"):
			req.Results = append(req.Results, contentText(item.Output))
		}
	}
	return req, nil
}

// contentText returns the text in content, which is a string or a list of
// parts. Anything else holds no text.
func contentText(content json.RawMessage) string {
	var text string
	if json.Unmarshal(content, &text) == nil {
		return text
	}
	var parts []struct{ Text string }
	if json.Unmarshal(content, &parts) != nil {
		return ""
	}
	var b strings.Builder
	for _, part := range parts {
		b.WriteString(part.Text)
	}
	return b.String()
}
