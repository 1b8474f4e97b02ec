// Package pipeline carries envelopes from a source to a sink. It knows no agent.
//
// There is one entrance, [Pipeline.Add]. From there an envelope is paced (clock.go), waits
// its turn in the backlog (backlog.go), is redacted (redact.go) and goes into the buffer.
// The writer (writer.go) takes it out, has the ledger deduplicate and number it, and
// hands it to the sink.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"regexp"
	"sync"
	"time"

	"github.com/steno/steno/buffer"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/internal/pipeline/pace"
	"github.com/steno/steno/internal/standing"
)

// The errors of a sink that are not the pipeline's fault. Package steno describes them.
var (
	ErrConflict = errors.New("another writer has written the thread")
	ErrDamaged  = errors.New("the store is damaged")
)

// A Sink is what the pipeline can ask of a steno.Sink. All but Write may be nil.
type Sink struct {
	Write     func(ctx context.Context, batch []envelope.Envelope) error
	History   func(ctx context.Context, threadID string, from int64) iter.Seq2[envelope.Envelope, error]
	Position  func(ctx context.Context, threadID string) (next int64, _ standing.Billing, _ error)
	Removed   func(ctx context.Context, threadID string) (time.Time, error)
	Heartbeat func(ctx context.Context, threadIDs []string) error
	// Share is given what History has and no successful Write gave it: another writer's work.
	Share func(ctx context.Context, batch []envelope.Envelope) error
}

// Stored reports whether the sink knows where its threads stand.
func (s *Sink) Stored() bool { return s.History != nil || s.Position != nil }

// Options are those of steno.Options that concern the pipeline.
type Options struct {
	Identify          keys.IdentityRule
	Buffer            buffer.Options
	NoEphemeral       bool
	EphemeralInterval time.Duration
	Offline           bool
	NoRedact          bool
	Secrets           []*regexp.Regexp
	Redact            func(*envelope.Envelope)
	Labels            map[string]string
	OnDamaged         func(threadID string, err error)
	Logger            *slog.Logger
}

// A Pipeline is safe for concurrent use, and must be stopped.
type Pipeline struct {
	opts     Options
	redactor redactor
	buffer   *buffer.Buffer
	writer   *writer

	// mu is never held while waiting.
	mu      sync.Mutex
	pacer   *pace.Pacer
	clock   clock
	backlog backlog
	sealed  bool

	// delivering is held by the one caller that moves the backlog to the buffer.
	delivering chan struct{}
}

// New starts a pipeline to sink.
func New(sink Sink, opts Options) *Pipeline {
	opts.Buffer.Bytes = cmp.Or(max(opts.Buffer.Bytes, 0), 64<<20)
	if opts.Offline {
		opts.Buffer.StallTimeout = cmp.Or(opts.Buffer.StallTimeout, -1)
	}
	p := &Pipeline{
		opts:       opts,
		redactor:   newRedactor(&opts),
		buffer:     buffer.New(&opts.Buffer),
		pacer:      pace.New(cmp.Or(opts.EphemeralInterval, 50*time.Millisecond)),
		delivering: make(chan struct{}, 1),
	}
	p.writer = newWriter(sink, p.buffer, &p.opts, p.resendSnapshots)
	p.writer.start()
	return p
}

// Refusal returns why the pipeline takes no more, or nil. Ask before each Add.
func (p *Pipeline) Refusal() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refusal()
}

func (p *Pipeline) refusal() error {
	if p.backlog.unattended && p.backlog.bytes > p.opts.Buffer.Bytes {
		p.buffer.Fail(fmt.Errorf("%w: its callers keep giving up on waiting for it", buffer.ErrStalled))
	}
	err := p.Err()
	if err == nil && p.sealed {
		return buffer.ErrClosed
	}
	return err
}

// Add takes envelopes, whose source dates them at, and clears the slice. It never waits.
// If it reports that something is waiting, call [Pipeline.Deliver].
func (p *Pipeline) Add(envelopes []envelope.Envelope, at time.Time) (waiting bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.enqueue(envelopes, at)
	return len(p.backlog.waiting()) > 0
}

// Drain waits until the sink has taken all that was added before the call.
func (p *Pipeline) Drain(ctx context.Context) error {
	if err := p.Deliver(ctx); err != nil {
		return err
	}
	return p.buffer.Drain(ctx)
}

// BillingBefore returns where a thread's billing stood at the start of a turn. The
// pipeline must have been drained since the turn's start was added.
func (p *Pipeline) BillingBefore(threadID, turnID string) standing.Billing {
	return p.writer.billingBefore(threadID, turnID)
}

// CloseThread lets the ledger forget a thread, which the sink's history can bring back.
// The writer sees only the buffer, so it is not told while the backlog may have more.
func (p *Pipeline) CloseThread(threadID string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.backlog.waiting()) == 0 {
		p.writer.closeThread(threadID)
	}
}

// Fail ends the pipeline with a fault.
func (p *Pipeline) Fail(err error) { p.buffer.Fail(err) }

// Failed returns a channel that is closed at the fault.
func (p *Pipeline) Failed() <-chan struct{} { return p.writer.failed }

// Err returns the fault, or nil.
func (p *Pipeline) Err() error { return p.writer.fault() }

// Seal makes [Pipeline.Refusal] refuse from now on. What was added still goes on.
func (p *Pipeline) Seal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sealed = true
	if p.clock.timer != nil {
		p.clock.timer.Stop()
	}
}

// Stop gives up on what is left. It returns the number of canonical envelopes that the
// sink has not taken, and the errors of the threads that were damaged.
func (p *Pipeline) Stop() (undelivered int, damage error) {
	p.writer.stop()
	p.delivering <- struct{}{} // no caller is left between the backlog and the buffer
	defer func() { <-p.delivering }()
	dropped, damage := p.writer.damage()
	return p.Stats().Queued + dropped, damage
}

// Stats are those of steno.Stats that concern the pipeline.
type Stats struct {
	Canonical, Ephemeral, Dropped, Duplicates int64
	Removed, Queued                           int
}

// Stats never waits for the sink.
func (p *Pipeline) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	stats := p.writer.stats()
	held := p.buffer.Stats()
	stats.Dropped = held.Dropped
	stats.Queued = held.Canonical
	for _, e := range p.backlog.waiting() {
		if !e.Ephemeral {
			stats.Queued++
		}
	}
	return stats
}
