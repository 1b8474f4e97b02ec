package appserver

import (
	"maps"

	"github.com/steno/steno/appserver/internal/rpc"
)

// PromptOptions adds to the text of a prompt. Nil, like the zero value, adds nothing.
type PromptOptions struct {
	// ClientID becomes the client_id of the prompt's user_message, by which it can be
	// found in the transcript. Codex takes a prompt again even if it knows the id.
	ClientID string
	// Input are further parts of the prompt as the protocol has them, such as
	// {"type": "localImage", "path": "/tmp/screen.png"}.
	Input []map[string]any
	// Params are further parameters of turn/start, such as "model" or "effort". Codex
	// keeps such settings for the thread's later turns. They cannot replace "threadId"
	// or "input".
	//
	// A running turn cannot take them, so a prompt that has any does not steer: it
	// fails, and nothing is sent. Send it once [Turn.Wait] has returned; a sink can
	// hear of the turn's end a moment earlier.
	Params map[string]any
}

// params returns what turn/start and turn/steer are told of a prompt.
func (o PromptOptions) params(text string) rpc.Object {
	params := rpc.Object{}
	maps.Copy(params, o.Params)
	params["input"] = append([]rpc.Object{{"type": "text", "text": text}}, o.Input...)
	if o.ClientID != "" {
		params["clientUserMessageId"] = o.ClientID
	}
	return params
}
