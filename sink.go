package steno

import (
	"context"
	"iter"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/pipeline"
	"github.com/steno/steno/internal/standing"
	"github.com/steno/steno/usage"
)

// A Sink is where a transcript goes. It may also be a [Positioner], a
// [Historian] or a [Flusher]. A type that wraps a sink hides those methods unless
// it passes them on; to watch what a sink gets, put another beside it with [Tee].
type Sink interface {
	// Write takes a batch of one or more threads, each in order. A recorder calls it
	// from one goroutine, and reuses the slice once Write returns; the envelopes may
	// be copied and kept, and must not be changed.
	//
	// A slow Write slows Codex and loses nothing. An error is the recorder's
	// terminal fault, so a sink does its own retrying. Write must return once ctx is
	// done, and must not wait on Codex or on the recorder.
	Write(ctx context.Context, batch []envelope.Envelope) error
}

// A Position is where a stored thread stands. The zero value is a thread with nothing.
type Position struct {
	NextSeq int64
	// Total is the last cumulative total that was recorded, or nil.
	Total *usage.Tokens
	// Model is the last model that was recorded, or "".
	Model string
}

// A Positioner is a sink that knows how far each thread has come, so that a
// resumed thread goes on counting. One that is also a [Historian] is asked only
// for its history.
type Positioner interface {
	// Position accounts for all that Write has accepted. It is called from Write's
	// goroutine before a thread's first envelope, and again for one that returns after
	// a long quiet, under the stall timeout.
	Position(ctx context.Context, threadID string) (Position, error)
}

// A Historian is a sink that can read a thread back, so that a recorder also
// drops what is there already and closes what a crash left open.
type Historian interface {
	// History yields a thread's canonical envelopes in order, starting at seq from;
	// nothing for an unknown thread. It includes all that Write has accepted. It is
	// called in place of [Positioner.Position], also for a closed thread that returns,
	// and by [Recorder.History], which may be while Write is running.
	History(ctx context.Context, threadID string, from int64) iter.Seq2[envelope.Envelope, error]
}

// A RemovalLog is a [Historian] that remembers which threads were deleted from it. A
// recorder keeps such a thread's past out: it drops the history that a source gives
// it, and if the thread goes on, records it from there with a gap note.
type RemovalLog interface {
	// Removed returns when a thread was last deleted, or the zero time. That holds for a
	// thread that has been written since, too. It is called before each History at seq 0.
	Removed(ctx context.Context, threadID string) (time.Time, error)
}

// A Heartbeater is a sink that tells a running turn from one whose recorder has died.
type Heartbeater interface {
	// Heartbeat says that a recorder follows the running turns of these threads. It is
	// called as soon as a turn is followed, and then every [HeartbeatInterval], perhaps
	// while Write is running. An error is logged, and is no fault.
	Heartbeat(ctx context.Context, threadIDs []string) error
}

// HeartbeatInterval is how often a recorder calls a [Heartbeater].
const HeartbeatInterval = pipeline.HeartbeatInterval

// A Flusher is a sink whose Write may return before the batch is safe.
type Flusher interface {
	// Flush waits until all that Write has accepted is safe. It may be called while
	// Write is running, and is bounded by ctx alone. To say how much is not safe, it
	// returns an [*UndeliveredError]; a recorder that has failed asks for that count
	// with a context that is already done.
	Flush(ctx context.Context) error
}

func flush(ctx context.Context, sink Sink) error {
	if f, ok := sink.(Flusher); ok {
		return f.Flush(ctx)
	}
	return nil
}

// abilities returns what the pipeline can ask of sink.
func abilities(sink Sink) pipeline.Sink {
	can := pipeline.Sink{Write: sink.Write}
	if h, ok := sink.(Historian); ok {
		can.History = h.History
	}
	if p, ok := sink.(Positioner); ok {
		can.Position = func(ctx context.Context, threadID string) (int64, standing.Billing, error) {
			at, err := p.Position(ctx, threadID)
			return at.NextSeq, standing.Billing{Total: at.Total, Model: at.Model}, err
		}
	}
	all := flatten(sink)
	if log, ok := all[0].(RemovalLog); ok {
		can.Removed = log.Removed
	}
	if h, ok := all[0].(Heartbeater); ok {
		can.Heartbeat = h.Heartbeat
	}
	if len(all) > 1 {
		can.Share = all.writeRest
	}
	return can
}
