package store

import (
	"context"
	"iter"

	"github.com/steno/steno/envelope"
)

// A Relay is a store that passes the ephemeral envelopes of its writers on to its
// readers, without keeping them.
type Relay interface {
	// Snapshots returns the ephemerals that any writer gives to Write after
	// Snapshots has returned. Any may be lost, and a slow reader holds up no writer.
	// The sequence can be used once, and ends with an error when ctx does or the
	// store is closed. End ctx to release it.
	Snapshots(ctx context.Context) (iter.Seq2[Snapshot, error], error)
}

// A Snapshot is an ephemeral envelope with its place among the canonical ones,
// which reach a reader by another way.
type Snapshot struct {
	Envelope envelope.Envelope
	// NextSeq is how many canonical envelopes its thread had before it.
	NextSeq int64
}
