// Package store is the interface to a durable home for transcripts.
//
// Use package store/sqlite on one machine and store/jetstream on many. Give either
// to steno.New as its sink; the recorder then carries on stored threads and drops
// what they already have. Use [Resolve] to complete a thread's id, [Follow] to
// read a thread as it grows, and package store/storetest to hold another back end
// to the same guarantees.
package store

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
)

// A Store keeps transcripts. It is a [steno.Sink] and a [steno.Historian], and is
// safe for concurrent use, also by several processes.
//
// What a store may lack is an interface of its own, such as [Searcher], [Pruner] or
// [Relay], which a type that wraps a Store must pass on.
type Store interface {
	// Write appends the canonical envelopes of batch to their threads, and passes
	// over the ephemeral ones. Once it returns nil they are durable. Whatever fails
	// or is killed, each thread remains a gapless prefix of what was written.
	//
	// An envelope that is already there is harmless. A different one at its seq, or
	// one that would leave a gap, is a [*ConflictError] and overwrites nothing; other
	// threads of the batch may have been written.
	Write(ctx context.Context, batch []envelope.Envelope) error

	// History yields a thread's envelopes as they were written, in order, starting
	// at seq from; nothing for an unknown thread. An error is the last thing yielded,
	// and only a sequence that ends without one was whole.
	History(ctx context.Context, threadID string, from int64) iter.Seq2[envelope.Envelope, error]

	// Thread returns where a thread stands, or an error that wraps [ErrNotFound].
	Thread(ctx context.Context, threadID string) (Thread, error)

	// List yields the threads that match q, most recently updated first, and by id
	// where the times are equal. One that is written to meanwhile comes once, but may
	// come out of order. An error is the last thing yielded.
	List(ctx context.Context, q Query) iter.Seq2[Thread, error]

	// Watch returns the changes that any writer makes after Watch has returned: the
	// new state of each thread that grows, and only the ID of one that is deleted.
	// Changes to a thread may be merged, and a slow reader holds up no writer. The
	// sequence can be used once, and ends with an error when ctx does or the store is
	// closed. End ctx to release it.
	Watch(ctx context.Context) (iter.Seq2[Thread, error], error)

	// Delete removes a thread for good, or returns an error that wraps [ErrNotFound].
	Delete(ctx context.Context, threadID string) error

	// Close releases the store, and ends its watches with [ErrClosed]. Close its
	// recorders first. Closing again does nothing.
	Close() error
}

var (
	// ErrNotFound is wrapped by the error for a thread that the store does not have.
	ErrNotFound = errors.New("no such thread")
	// ErrClosed is wrapped by the error of a store that is used after Close.
	ErrClosed = errors.New("the store is closed")
	// ErrDamaged is wrapped by the error for what is no longer as it was written.
	// Trying again does not help, but the thread can be deleted.
	ErrDamaged = steno.ErrDamaged
	// ErrReplaced is wrapped by the error of a store whose file was deleted, moved or
	// replaced while it was open. Close it, and open the store again.
	ErrReplaced = errors.New("the store was deleted, moved or replaced while it was open")
	// ErrNotErased is wrapped by the error of a Delete that has removed the thread but
	// not all of its bytes. Deleting it again completes that.
	ErrNotErased = errors.New("deleted, but copies of it may stay on disk until it is deleted again")
	// ErrNewerFormat is wrapped by the error for a store that a later steno wrote.
	ErrNewerFormat = errors.New("the store is in a newer format; upgrade steno to open it")
)

// A ConflictError reports an envelope that does not fit its thread, which has
// another at that seq or ends before it. It wraps [steno.ErrConflict].
type ConflictError struct {
	ThreadID string
	// Seq is the envelope's, and NextSeq the one that the thread expects.
	Seq, NextSeq int64
}

func (e *ConflictError) Error() string {
	if e.Seq > e.NextSeq {
		return fmt.Sprintf("thread %s goes on at seq %d, not %d", e.ThreadID, e.NextSeq, e.Seq)
	}
	return fmt.Sprintf("thread %s has a different envelope at seq %d: %v", e.ThreadID, e.Seq, steno.ErrConflict)
}

// Unwrap returns [steno.ErrConflict].
func (e *ConflictError) Unwrap() error { return steno.ErrConflict }
