package appserver

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/steno/steno/agent"
)

var (
	// ErrClosed is the error of calls and waits that [Conn.Close] ended or preceded.
	ErrClosed = errors.New("the connection to Codex is closed")
	// ErrDropped is wrapped by the error of a connection from [Dial] that has broken.
	ErrDropped = errors.New("the connection to Codex was dropped")
	// ErrUnauthorized is wrapped by the error of a server that refuses for want of the right token.
	ErrUnauthorized = agent.ErrUnauthorized
	// ErrPermissions is wrapped by the error of a resume or a fork that might give a thread
	// wider permissions than it had. Name a sandbox and an approval policy to go ahead.
	ErrPermissions = errors.New("its permissions cannot be restored")
	// ErrInterrupted is the error of a turn that was interrupted.
	ErrInterrupted = errors.New("the turn was interrupted")
	// ErrTurnFailed is wrapped, with Codex's reason, in the error of a turn that failed.
	ErrTurnFailed = errors.New("the turn failed")
	// ErrTurnEnded is the error of steering a turn that is over.
	ErrTurnEnded = errors.New("the turn has ended")
)

// An Error is a JSON-RPC error: Codex's refusal of a call, or a [Handler]'s of a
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
