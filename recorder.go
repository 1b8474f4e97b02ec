package steno

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/steno/steno/buffer"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/internal/mapping"
	"github.com/steno/steno/internal/pace"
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
	opts   Options
	buffer *buffer.Buffer
	writer *writer

	// mu is never held while waiting, so that Sent cannot be held up.
	mu       sync.Mutex
	mapper   *mapping.Mapper
	pacer    *pace.Pacer
	clock    clock
	backlog  backlog
	messages int64
	badLines int64
	closed   bool

	// delivering is held by the one caller that moves the backlog to the buffer.
	delivering chan struct{}
	closeOnce  sync.Once
	closeErr   error
}

// New returns a Recorder that writes to sink. Nil options mean the defaults, and
// so a closed gate. With the gate open, New panics if sink is nil, and the Recorder
// must be closed.
func New(sink Sink, opts *Options) *Recorder {
	if opts == nil || !opts.Emit {
		return &Recorder{}
	}
	if sink == nil {
		panic("steno: New with Emit needs a sink")
	}
	r := &Recorder{opts: *opts, delivering: make(chan struct{}, 1)}
	o := &r.opts
	o.BufferBytes = cmp.Or(max(o.BufferBytes, 0), 64<<20)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if o.Offline {
		o.StallTimeout = cmp.Or(o.StallTimeout, -1)
	}
	r.pacer = pace.New(cmp.Or(o.EphemeralInterval, 50*time.Millisecond))
	r.buffer = buffer.New(&buffer.Options{Count: o.BufferCount, Bytes: o.BufferBytes, StallTimeout: o.StallTimeout})
	r.writer = newWriter(sink, r.buffer, o, r.resendSnapshots)
	rules := mapping.Options{NoEphemeral: o.NoEphemeral, ItemBytes: o.ItemBytes, Logger: o.Logger, Ledgered: true}
	if r.HasHistory() {
		rules.Release = r.release
	}
	r.mapper = mapping.New(rules)
	r.writer.start()
	return r
}

// Emitting reports whether the gate is open.
func (r *Recorder) Emitting() bool { return r.opts.Emit }

// HasHistory reports whether the gate is open and the sink is a [Historian]. Only
// then can a source append a thread's whole history and have just the missing
// part recorded, whichever process recorded the rest.
func (r *Recorder) HasHistory() bool {
	if !r.Emitting() {
		return false
	}
	_, ok := r.writer.sink.(Historian)
	return ok
}

// History yields what the sink has of a thread, starting at seq from. That leaves
// out what is still in the buffer, and is nothing unless [Recorder.HasHistory]. It is
// for a source that can tell what was taken back only by its absence.
func (r *Recorder) History(ctx context.Context, threadID string, from int64) iter.Seq2[envelope.Envelope, error] {
	if !r.HasHistory() {
		return func(func(envelope.Envelope, error) bool) {}
	}
	return r.writer.sink.(Historian).History(ctx, threadID, from)
}

// OptOut returns the notifications that the recorder has no use for, to be given
// as capabilities.optOutNotificationMethods at initialize: the deltas if the gate
// is closed, and none if it is open.
func (r *Recorder) OptOut() []string {
	if r.Emitting() {
		return nil
	}
	return mapping.DeltaMethods()
}

// Received records one line from the server. A line that is no JSON-RPC message
// is not an error: it is counted and reported to [Options.OnBadLine], and if it
// may have been a message, each open turn gets a gap note.
func (r *Recorder) Received(ctx context.Context, line []byte) error {
	return r.record(ctx, 1, func() error { return r.mapper.Received(line) })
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
	bad := r.count(1, r.mapper.Sent(line))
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
	return r.record(ctx, 1, func() error { return r.mapper.Notified(method, params, at) })
}

// Called records a request of the client's together with its successful result,
// in place of [Recorder.Sent] and [Recorder.Received].
func (r *Recorder) Called(ctx context.Context, method string, params, result []byte) error {
	return r.record(ctx, 2, func() error { return r.mapper.Called(method, params, result) })
}

// Missed records that a message from the server was lost unread, as one over a
// size limit is. It counts as a bad line, and each open turn gets a gap note.
func (r *Recorder) Missed(ctx context.Context, cause error) error {
	return r.record(ctx, 0, func() error {
		r.mapper.Missed()
		return cmp.Or(cause, ErrBadLine)
	})
}

// End records that the server's output has ended: open items are closed as
// partial, and open turns as lost. The recorder can then take a new connection.
//
// Do not call it when a socket drops and the server lives on. Show the recorder the
// next connection's initialize, with [Recorder.Sent] or [Recorder.Called], or stop it
// with [Recorder.Detach]: either way, what is open stays open.
func (r *Recorder) End(ctx context.Context) error {
	return r.record(ctx, 0, func() error {
		r.mapper.End()
		return nil
	})
}

// record runs one step of the mapper, whose error is about a bad line, and
// delivers what it makes.
func (r *Recorder) record(ctx context.Context, messages int64, step func() error) error {
	if !r.Emitting() {
		return nil
	}
	if err := r.lock(); err != nil {
		return err
	}
	bad := r.count(messages, step())
	waiting := r.enqueue(r.mapper.Take(), r.mapper.Now())
	r.mu.Unlock()
	r.report(bad)
	if !waiting {
		return nil
	}
	return r.deliver(ctx)
}

// lock takes r.mu, unless the recorder takes no more.
func (r *Recorder) lock() error {
	r.mu.Lock()
	if b := &r.backlog; b.stranded && b.bytes > r.opts.BufferBytes {
		r.buffer.Fail(fmt.Errorf("%w: its callers keep giving up on waiting for it", ErrStalled))
	}
	err := r.Err()
	if err == nil && r.closed {
		err = ErrClosed
	}
	if err != nil {
		r.mu.Unlock()
	}
	return err
}

func (r *Recorder) count(messages int64, bad error) error {
	if bad != nil {
		r.badLines++
	} else {
		r.messages += messages
	}
	return bad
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

// Append records envelopes from another source, such as the host's own notes and
// session_ended, through the same gate, pacing, redaction, deduplication and
// numbering. Each needs a Kind and a ThreadID, and an ephemeral one an ItemID; if
// one is unfit, none is recorded. Seq is ignored. An envelope with no Key is known
// by its item and kind, and with no ItemID either it is always a new fact.
//
// A thread that has no session_started is given a bare one, and the real one is then
// dropped as a repeat: append to a Codex thread only once Codex has started it.
func (r *Recorder) Append(ctx context.Context, envelopes ...envelope.Envelope) error {
	if !r.Emitting() {
		return nil
	}
	own := make([]envelope.Envelope, 0, len(envelopes))
	var latest time.Time
	for i, e := range envelopes {
		if err := check(&e); err != nil {
			return fmt.Errorf("envelope %d of %d is unfit: %w", i+1, len(envelopes), err)
		}
		e.Seq, e.Details, e.Unknown = 0, bytes.Clone(e.Details), bytes.Clone(e.Unknown)
		switch {
		case e.Ephemeral:
			e.Key = ""
		case e.Key == "" && e.ItemID != "":
			e.Key = keys.Item(e.TurnID, e.ItemID, e.Kind)
		case e.Key == "":
			e.Key = "appended/" + rand.Text()
		}
		if !e.Ephemeral || !r.opts.NoEphemeral {
			own, latest = append(own, e), e.Time
		}
	}
	if err := r.lock(); err != nil {
		return err
	}
	for i := range own {
		if own[i].Recovered {
			r.mapper.Recovered(&own[i])
		}
	}
	r.enqueue(own, latest)
	r.mu.Unlock()
	return r.deliver(ctx)
}

func check(e *envelope.Envelope) error {
	switch input := strings.TrimSpace(e.ToolInputJSON); {
	case e.Kind == "" || e.ThreadID == "":
		return errors.New("it needs a Kind and a ThreadID")
	case e.Ephemeral && (e.ItemID == "" || e.Kind == envelope.SessionStarted):
		return errors.New("an ephemeral must be of an item, and have its ItemID")
	case input != "" && (input[0] != '{' || !json.Valid([]byte(input))):
		return errors.New("its ToolInputJSON is not a JSON object")
	case len(e.Details)+len(e.Unknown) == 0:
		return nil
	}
	_, err := (&envelope.Envelope{Details: e.Details, Unknown: e.Unknown}).AppendJSON(nil)
	return err
}
