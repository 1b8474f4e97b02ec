package forward

import (
	"errors"
	"fmt"
)

// The reasons for which a thread stops for good. Each comes in a [ThreadError].
var (
	// ErrRejected says that the server refuses the thread. A [Transport] wraps it in
	// an error that no retry can mend.
	ErrRejected = errors.New("the server rejected the batch")
	// ErrNoProgress says that five resends in a row were asked for in vain.
	ErrNoProgress = errors.New("the server keeps asking for a resend and makes no progress")
	// ErrNotAccepted says that the server neither took a whole batch nor asked for a resend.
	ErrNotAccepted = errors.New("the server did not accept all that was sent")
	// ErrCursorLost says that the server asks for an envelope that the sink does not
	// hold: one that it had called persisted, or that an earlier process sent. If a
	// store has it, a new sink can catch up, as the package's example shows.
	ErrCursorLost = errors.New("the server's cursor is outside the resend window")
	// ErrServerAhead says that the server has a seq from another writer, and so skips
	// the envelope that this sink has there.
	ErrServerAhead = errors.New("the server has more of the thread than this sink sent it")
)

// ErrClosed is returned by a sink that has been closed.
var ErrClosed = errors.New("the forwarding sink is closed")

// A ThreadError says that a thread's transcript on the server will stay incomplete.
type ThreadError struct {
	ThreadID string
	// Err wraps [ErrRejected], [ErrNoProgress], [ErrNotAccepted], [ErrCursorLost] or
	// [ErrServerAhead].
	Err error
}

func (e *ThreadError) Error() string {
	return fmt.Sprintf("forwarding thread %q: %v", e.ThreadID, e.Err)
}

func (e *ThreadError) Unwrap() error { return e.Err }
