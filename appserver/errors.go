package appserver

import (
	"errors"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/appserver/internal/permissions"
	"github.com/steno/steno/appserver/internal/rpc"
)

var (
	// ErrClosed is the error of calls and waits that [Conn.Close] ended or preceded.
	ErrClosed = rpc.ErrClosed
	// ErrDropped is wrapped by the error of a connection from [Dial] that has broken.
	ErrDropped = rpc.ErrDropped
	// ErrUnauthorized is wrapped by the error of a server that refuses for want of the right token.
	ErrUnauthorized = agent.ErrUnauthorized
	// ErrPermissions is wrapped by the error of a resume or a fork that might give a thread
	// wider permissions than it had. Name a sandbox and an approval policy to go ahead.
	ErrPermissions = permissions.ErrUnrestorable
	// ErrInterrupted is the error of a turn that was interrupted.
	ErrInterrupted = errors.New("the turn was interrupted")
	// ErrTurnFailed is wrapped, with Codex's reason, in the error of a turn that failed.
	ErrTurnFailed = errors.New("the turn failed")
	// ErrTurnEnded is the error of steering a turn that is over.
	ErrTurnEnded = errors.New("the turn has ended")
)

// An Error is a JSON-RPC error: Codex's refusal of a call, or a [Handler]'s of a request.
// It has a Code, a Message, and Data as raw JSON if there is any.
type Error = rpc.Error

// An ExitError reports that Codex ended without being asked to. Its Err is what waiting for
// the process gave, and nil if the exit status was 0. Its Stderr is the last 8 KiB of Codex's
// standard error, without control codes.
type ExitError = rpc.ExitError
