package forward

import (
	"context"
	"iter"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// A Destination is where a [Follower] delivers a store's threads. [Over] makes one of a
// [Transport]. It may also be an [Auditor], a [Relay] or a steno.Heartbeater.
type Destination interface {
	// Deliver gives the destination what it lacks of a thread, up to t.Thread.NextSeq, and
	// returns nil once that is safe there. Calls for different threads may overlap.
	//
	// An error that wraps [ErrRejected], or another reason of a [ThreadError], stops that thread
	// alone. After any other, the call is made again.
	Deliver(ctx context.Context, t *Transfer) error
}

// A Transfer is one thread on its way to a destination.
type Transfer struct {
	Thread store.Thread
	// History yields the thread's envelopes from a seq, up to Thread.NextSeq.
	History func(from int64) iter.Seq2[envelope.Envelope, error]
	// Delivered is how many of them the destination is believed to have. Advance says that
	// it has more, so that a long transfer shows progress and a broken one goes on from there.
	Delivered int64
	Advance   func(delivered int64)
	// Renumbered says that the thread was removed from the store and recorded anew, so that
	// the destination has other envelopes under its seqs. Delivered and State start anew.
	Renumbered bool
	// Held is for an [Auditor] that has merged the thread into a transcript with other seqs:
	// it sets how many envelopes that has. It is kept as State is.
	Held int64
	// State is the destination's own note on the thread, of a few bytes. What Deliver leaves
	// here is kept with Delivered, and given to the next call.
	State []byte
}

// An Auditor is a destination that can say where many threads stand, so that one that has
// lost what it acked is filled again. It is asked at the start, after an outage, and every
// five minutes.
type Auditor interface {
	// Positions returns how many envelopes the destination has of each of up to 1,000
	// threads. It leaves out those of which it wants nothing more.
	Positions(ctx context.Context, threadIDs []string) (map[string]int64, error)
}

// A Relay is a destination with a live view.
type Relay interface {
	// Relay passes on ephemerals of a thread that has been delivered. They may be lost.
	Relay(ctx context.Context, threadID string, snapshots []envelope.Envelope) error
}
