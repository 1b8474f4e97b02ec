package rpc

import (
	"encoding/json"
	"errors"
	"fmt"
)

// The ends of a connection, which package appserver documents.
var (
	ErrClosed  = errors.New("the connection to Codex is closed")
	ErrDropped = errors.New("the connection to Codex was dropped")
)

// An Error is a JSON-RPC error: Codex's refusal of a call, or a handler's of a
// request.
type Error struct {
	Code    int64
	Message string
	Data    json.RawMessage // nil if there is none
}

func (e *Error) Error() string { return fmt.Sprintf("%s (code %d)", e.Message, e.Code) }

// An ExitError reports that Codex ended without being asked to.
type ExitError struct {
	// Err is what waiting for the process gave: usually an [*os/exec.ExitError],
	// and nil if the exit status was 0.
	Err error
	// Stderr is the last 8 KiB of Codex's standard error, without control codes.
	Stderr string
}

func (e *ExitError) Error() string {
	text := "codex exited"
	if e.Err != nil {
		text += " (" + e.Err.Error() + ")"
	}
	if e.Stderr != "" {
		text += "; its stderr ends with:\n" + e.Stderr
	}
	return text
}

func (e *ExitError) Unwrap() error { return e.Err }
