package steno

import (
	"fmt"

	"github.com/steno/steno/buffer"
	"github.com/steno/steno/internal/pipeline"
	"github.com/steno/steno/mapper"
)

var (
	// ErrStalled is the fault of a recorder whose sink made no progress for the
	// stall timeout.
	ErrStalled = buffer.ErrStalled
	// ErrClosed is returned by a recorder that has been closed.
	ErrClosed = buffer.ErrClosed
	// ErrBadLine is wrapped by what [Options.OnBadLine] is told of a line that is no
	// JSON-RPC message.
	ErrBadLine = mapper.ErrBadLine
	// ErrConflict is wrapped by the error of a sink that has a different envelope
	// at a seq that it was given. A recorder whose sink is a [Historian] then reads
	// the thread again, drops what the other writer stored, and goes on.
	ErrConflict = pipeline.ErrConflict
	// ErrDamaged is wrapped by the error of a sink that can no longer read a thread as it
	// was written. A recorder gives up on that thread alone: see [Options.OnDamaged].
	ErrDamaged = pipeline.ErrDamaged
)

// An UndeliveredError is what [Recorder.Close] returns when the transcript is
// not whole.
type UndeliveredError struct {
	// Count is how many canonical envelopes the sink has not confirmed. It leaves
	// out the traffic that the recorder refused after a fault.
	Count int
	// Err is why: the recorder's fault, or the error of Close's context.
	Err error
}

func (e *UndeliveredError) Error() string {
	return fmt.Sprintf("the transcript is incomplete (envelopes not delivered: %d): %v", e.Count, e.Err)
}

func (e *UndeliveredError) Unwrap() error { return e.Err }
