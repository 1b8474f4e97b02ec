package steno

import (
	"cmp"
	"context"
	"iter"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/steno/steno/buffer"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/pipeline"
	"github.com/steno/steno/mapper"
	"github.com/steno/steno/redact"
)

// A Recorder turns the traffic of one connection to Codex at a time into
// transcripts, and delivers them to a sink. Its methods are safe for concurrent
// use, and keep no reference to the bytes that they are given.
//
// The methods that take traffic wait while the buffer is full. If their context
// ends first they return its error, but the traffic is recorded all the same: do
// not give it again. Going on like that past a second buffer's worth is a stall.
// After a fault they return the fault, and record nothing.
type Recorder struct {
	opts     Options
	sink     Sink
	stored   bool // the sink knows where its threads stand
	pipeline *pipeline.Pipeline

	// mu keeps the mapper's envelopes in order on their way into the pipeline. It is never
	// held while waiting, so that Sent cannot be held up.
	mu       sync.Mutex
	mapper   *mapper.Mapper
	messages int64
	badLines int64
	// resumed has the turn starts at which the mapper needs a thread's stored billing.
	resumed []turnStart

	closeOnce sync.Once
	closeErr  error
}

type turnStart struct{ threadID, turnID string }

// New returns a Recorder that writes to sink. Nil options mean the defaults, and
// so a closed gate. With the gate open, New panics if sink is nil, and the Recorder
// must be closed.
func New(sink Sink, opts *Options) *Recorder {
	if opts == nil {
		return &Recorder{}
	}
	if !opts.Emit {
		return &Recorder{opts: *opts}
	}
	if sink == nil {
		panic("steno: New with Emit needs a sink")
	}
	can := abilities(sink)
	r := &Recorder{opts: *opts, sink: sink, stored: can.Stored()}
	o := &r.opts
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	r.pipeline = pipeline.New(can, pipeline.Options{
		Identify:    codex.Identify,
		Buffer:      buffer.Options{Count: o.BufferCount, Bytes: o.BufferBytes, StallTimeout: o.StallTimeout},
		NoEphemeral: o.NoEphemeral, EphemeralInterval: o.EphemeralInterval, Offline: o.Offline,
		NoRedact: o.NoRedact, Secrets: o.Secrets, Redact: o.Redact,
		Labels: maps.Clone(o.Labels), OnDamaged: o.OnDamaged, Logger: o.Logger,
	})
	if err := CheckLabels(o.Labels); err != nil {
		r.pipeline.Fail(err)
	}
	rules := &mapper.Options{NoEphemeral: o.NoEphemeral, ItemBytes: o.ItemBytes, Logger: o.Logger, ReuseSlice: true, Deduplicated: true}
	if r.HasHistory() {
		rules.OnForget = r.pipeline.CloseThread
	}
	r.mapper = mapper.New(rules)
	return r
}

// Emitting reports whether the gate is open.
func (r *Recorder) Emitting() bool { return r.opts.Emit }

// Redactor returns the patterns that [Options.NoRedact] and [Options.Secrets] ask for, or nil
// for none, whether or not the gate is open. It is for what is kept beside the transcript.
func (r *Recorder) Redactor() *redact.Redactor {
	return pipeline.Patterns(r.opts.NoRedact, r.opts.Secrets)
}

// HasHistory reports whether the gate is open and the sink is a [Historian]. Only
// then can a source append a thread's whole history and have just the missing
// part recorded, whichever process recorded the rest.
func (r *Recorder) HasHistory() bool {
	_, ok := r.sink.(Historian)
	return ok
}

// History yields what the sink has of a thread, starting at seq from. That leaves
// out what is still in the buffer, and is nothing unless [Recorder.HasHistory]. It is
// for a source that can tell what was taken back only by its absence.
func (r *Recorder) History(ctx context.Context, threadID string, from int64) iter.Seq2[envelope.Envelope, error] {
	if !r.HasHistory() {
		return func(func(envelope.Envelope, error) bool) {}
	}
	return r.sink.(Historian).History(ctx, threadID, from)
}

// OptOut returns the notifications that the recorder has no use for, to be given
// as capabilities.optOutNotificationMethods at initialize: the deltas if the gate
// is closed, and none if it is open.
func (r *Recorder) OptOut() []string {
	if r.Emitting() {
		return nil
	}
	return mapper.DeltaMethods()
}

// Received records one line from the server. A line that is no JSON-RPC message
// is not an error: it is counted and reported to [Options.OnBadLine], and if it
// may have been a message, each open turn gets a gap note.
func (r *Recorder) Received(ctx context.Context, line []byte) error {
	return r.record(ctx, 1, func() ([]envelope.Envelope, error) { return r.mapper.Received(line) })
}

// Sent records one line from the client. Call it before writing the line, so that
// the response cannot come first. It never waits, and an interrupt or an answer
// should be written whatever it returns.
func (r *Recorder) Sent(_ context.Context, line []byte) error {
	if !r.Emitting() {
		return nil
	}
	if err := r.lock(); err != nil {
		return err
	}
	bad := r.mapper.Sent(line)
	r.count(1, bad)
	r.mu.Unlock()
	r.report(bad)
	return nil
}

// Notified is [Recorder.Received] for a client that has already taken a
// notification or a server request apart. Prefer whole lines: params lack the
// frame's time, for which the clock stands in, and a request's id.
func (r *Recorder) Notified(ctx context.Context, method string, params []byte) error {
	var at time.Time
	if !r.opts.Offline {
		at = time.Now()
	}
	return r.record(ctx, 1, func() ([]envelope.Envelope, error) { return r.mapper.NotifiedAt(method, params, at) })
}

// Called records a request of the client's together with its successful result,
// in place of [Recorder.Sent] and [Recorder.Received].
func (r *Recorder) Called(ctx context.Context, method string, params, result []byte) error {
	return r.record(ctx, 2, func() ([]envelope.Envelope, error) { return r.mapper.Called(method, params, result) })
}

// Missed records that a message from the server was lost unread, as one over a
// size limit is. It counts as a bad line, and each open turn gets a gap note.
func (r *Recorder) Missed(ctx context.Context, cause error) error {
	return r.record(ctx, 0, func() ([]envelope.Envelope, error) {
		return r.mapper.Missed(), cmp.Or(cause, ErrBadLine)
	})
}

// End records that the server's output has ended: open items are closed as
// partial, and open turns as lost. The recorder can then take a new connection.
//
// Do not call it when a socket drops and the server lives on. Show the recorder the
// next connection's initialize, with [Recorder.Sent] or [Recorder.Called], or stop it
// with [Recorder.Detach]: either way, what is open stays open.
func (r *Recorder) End(ctx context.Context) error {
	return r.record(ctx, 0, func() ([]envelope.Envelope, error) { return r.mapper.End(), nil })
}

// record runs one step of the mapper, whose error is about a bad line, and
// delivers what it makes.
func (r *Recorder) record(ctx context.Context, messages int64, step func() ([]envelope.Envelope, error)) error {
	if !r.Emitting() {
		return nil
	}
	if err := r.lock(); err != nil {
		return err
	}
	envelopes, bad := step()
	r.count(messages, bad)
	for i := range envelopes {
		if e := &envelopes[i]; e.Kind == envelope.TurnStarted && r.stored && r.mapper.NeedsStored(e.ThreadID) {
			r.resumed = append(r.resumed, turnStart{e.ThreadID, e.TurnID})
		}
	}
	waiting := r.pipeline.Add(envelopes, r.mapper.Now())
	resumed := len(r.resumed)
	r.mu.Unlock()
	r.report(bad)
	switch {
	case resumed > 0:
		return r.resumeBilling(ctx, resumed)
	case waiting:
		return r.pipeline.Deliver(ctx)
	}
	return nil
}

// resumeBilling tells the mapper where the stored transcript left the first n resumed
// threads, before their first bill. The ledger knows once it has seen the turn's start.
func (r *Recorder) resumeBilling(ctx context.Context, n int) error {
	if err := r.pipeline.Drain(ctx); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	n = min(n, len(r.resumed)) // another caller may have done some
	for _, start := range r.resumed[:n] {
		billing := r.pipeline.BillingBefore(start.threadID, start.turnID)
		thread := fact.InThread{ThreadID: start.threadID}
		r.mapper.Apply(time.Time{}, &fact.Stored{InThread: thread, Total: billing.Total, Model: billing.Model})
	}
	r.resumed = r.resumed[n:]
	return nil
}

// lock takes r.mu, unless the recorder takes no more.
func (r *Recorder) lock() error {
	r.mu.Lock()
	err := r.pipeline.Refusal()
	if err != nil {
		r.mu.Unlock()
	}
	return err
}

func (r *Recorder) count(messages int64, bad error) {
	if bad != nil {
		r.badLines++
	} else {
		r.messages += messages
	}
}

func (r *Recorder) report(bad error) {
	if bad == nil {
		return
	}
	r.opts.Logger.Warn("skipped a line", "cause", bad)
	if r.opts.OnBadLine != nil {
		r.opts.OnBadLine(bad)
	}
}
