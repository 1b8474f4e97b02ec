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
	// ErrTooLarge is wrapped by a transport's error for a batch over the server's limit. It
	// stops a thread only if one envelope alone is.
	ErrTooLarge = errors.New("it is over the server's size limit")
	// ErrNoProgress says that five resends in a row were asked for in vain.
	ErrNoProgress = errors.New("the server keeps asking for a resend and makes no progress")
	// ErrNotAccepted says that the server neither took a whole batch nor asked for a resend.
	ErrNotAccepted = errors.New("the server did not accept all that was sent")
	// ErrCursorLost says that the server asks for an envelope that the sink does not
	// hold: one that it had called persisted, or that an earlier process sent. A [Follower]
	// reads such envelopes from its store.
	ErrCursorLost = errors.New("the server's cursor is outside the resend window")
	// ErrServerAhead says that the server has envelopes of the thread from another writer.
	ErrServerAhead = errors.New("another writer has written the thread on the server")
	// ErrRenumbered is for a destination that cannot take a [Transfer] with Renumbered.
	ErrRenumbered = errors.New("it was removed here and recorded anew, which the server cannot add to its copy")
)

// ErrUnauthorized is wrapped by the error of a destination that refuses the token.
var ErrUnauthorized = errors.New("the destination refuses the token")

// ErrClosed is returned by a sink that has been closed.
var ErrClosed = errors.New("the forwarding sink is closed")

// A ThreadError says that a thread's transcript on the server will stay incomplete.
type ThreadError struct {
	ThreadID string
	// Err wraps one of the reasons above.
	Err error
}

func (e *ThreadError) Error() string {
	return fmt.Sprintf("forwarding thread %q: %v", e.ThreadID, e.Err)
}

func (e *ThreadError) Unwrap() error { return e.Err }
