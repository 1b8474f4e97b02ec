package steno

import (
	"log/slog"
	"regexp"
	"time"

	"github.com/steno/steno/envelope"
)

// Options configures a [Recorder]. A zero field means its default.
type Options struct {
	// Emit opens the gate. While it is false the recorder maps nothing, starts no
	// goroutine, never blocks and never calls its sink.
	Emit bool

	// NoEphemeral turns the ephemeral lane off, for a sink with no live view.
	// Deltas are still read: they are all there is of an interrupted answer.
	NoEphemeral bool
	// EphemeralInterval is the least time between two snapshots of an item, 50 ms
	// by default. Past 4 KiB it grows with the item, up to a hundred times.
	EphemeralInterval time.Duration
	// ItemBytes caps the streamed content kept per item. The default is 4 MiB.
	ItemBytes int

	// BufferCount and BufferBytes bound what waits for the sink. The defaults are
	// 1,024 envelopes and 64 MiB; one larger envelope passes alone.
	BufferCount, BufferBytes int
	// StallTimeout is how long a canonical envelope may wait on a sink that makes
	// no progress before the recorder fails with [ErrStalled]. The default is 30 s,
	// and a negative one means never.
	StallTimeout time.Duration

	// Offline says that the traffic is a recording, so that the output must not
	// depend on timing: ephemerals are paced by the messages' own times and none
	// is dropped, and there is no stall timeout unless one is given.
	Offline bool

	// Labels are set on every thread that is recorded, from its start. A thread keeps its own
	// value for a key unless the recorder is Offline. See [Recorder.Label].
	Labels map[string]string

	// NoRedact keeps the secrets that package redact knows by their shape. By default they
	// are taken out of both lanes, before any sink sees them.
	NoRedact bool
	// Secrets are further patterns to take out, as in redact.New. NoRedact leaves them on.
	Secrets []*regexp.Regexp
	// Redact may change an envelope's content before the patterns are applied. It is called
	// for one envelope at a time, once for each, in both lanes. Changes to an envelope's
	// kind, key, ids, note, end reason and marks, to a bill, and to the details of
	// session_started and usage are undone, except for setting Truncated or Redacted. An
	// ephemeral may end in the first half of a secret, which only a pattern holds back.
	Redact func(*envelope.Envelope)

	// OnBadLine is told of each line that is skipped, from within the call that was
	// given the line.
	OnBadLine func(error)
	// OnDamaged is told once of each thread that the sink reports as damaged. The rest of
	// that thread is dropped, the other threads go on, and Close returns the error too.
	OnDamaged func(threadID string, err error)
	// Logger gets warnings of drift and of skipped lines, and the fault.
	Logger *slog.Logger
}
