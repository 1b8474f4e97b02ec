// Package buffer is a bounded, ordered queue of envelopes in two lanes, with a
// watchdog on its consumer.
//
// Producers call [Buffer.Put]. One consumer loops over [Buffer.Take] and
// [Buffer.Done]. Canonical envelopes are never dropped: a full buffer slows the
// producer, and a consumer that stops altogether is reported as [ErrStalled].
package buffer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/steno/steno/envelope"
)

var (
	// ErrStalled is the fault of a consumer that made no progress for the stall
	// timeout while a canonical envelope waited.
	ErrStalled = errors.New("the transcript's consumer has stalled")
	// ErrClosed is returned for an envelope that comes after Close.
	ErrClosed = errors.New("the transcript is closed")
)

// Options configures a [Buffer]. A zero field means its default.
type Options struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Count bounds the envelopes held, those being consumed included. The default
	// is 1,024.
	Count int
	// Bytes bounds their [envelope.Envelope.Size]; one larger envelope passes
	// alone. The default is 64 MiB.
	Bytes int
	// StallTimeout is 30 s by default. A negative one turns the watchdog off.
	StallTimeout time.Duration
}

// Stats is a snapshot of a [Buffer].
type Stats struct {
	// Canonical and Ephemeral count the envelopes held, those being consumed
	// included, and Bytes is their size.
	Canonical, Ephemeral, Bytes int
	// Dropped counts the ephemerals that were lost for want of room.
	Dropped int64
}

// A Buffer is the queue. Its methods are safe for concurrent use, but there must
// be only one consumer. It runs no goroutine of its own.
type Buffer struct {
	maxCount, maxBytes int
	failed             chan struct{}
	ready              chan struct{} // wakes the consumer

	mu       sync.Mutex
	queue    queue
	taken    load      // what the consumer is working on
	blocked  []*putter // canonical envelopes that wait for room, oldest first
	drainers []*drainer
	dropped  int64
	closed   bool
	fault    error
	watchdog watchdog
}

type putter struct {
	envelope envelope.Envelope
	admitted chan struct{}
}

type drainer struct {
	through uint64 // the queue position that must have been consumed
	drained chan struct{}
}

// New returns an empty Buffer. Nil options mean the defaults.
func New(opts *Options) *Buffer {
	if opts == nil {
		opts = &Options{}
	}
	b := &Buffer{
		maxCount: cmp.Or(max(opts.Count, 0), 1024),
		maxBytes: cmp.Or(max(opts.Bytes, 0), 64<<20),
		failed:   make(chan struct{}),
		ready:    make(chan struct{}, 1),
	}
	b.watchdog.timeout = cmp.Or(opts.StallTimeout, 30*time.Second)
	return b
}

// Put adds e to the buffer. A canonical envelope waits for room, taking it from
// queued ephemerals first, and retires its item's queued ephemeral. An ephemeral
// one never waits: it replaces its item's queued one, or is dropped if the
// buffer is full.
//
// If Put returns an error, e was not added: the error is the buffer's fault,
// [ErrClosed], or that of ctx if Put had to wait.
func (b *Buffer) Put(ctx context.Context, e envelope.Envelope) error {
	b.mu.Lock()
	err := b.refusal()
	switch {
	case err != nil:
	case e.Ephemeral:
		b.putEphemeral(&e)
	case len(b.blocked) > 0 || !b.admit(&e):
		p := &putter{envelope: e, admitted: make(chan struct{})}
		b.blocked = append(b.blocked, p)
		b.watch()
		b.mu.Unlock()
		return b.await(ctx, p)
	}
	b.mu.Unlock()
	return err
}

func (b *Buffer) refusal() error {
	if b.fault == nil && b.closed {
		return ErrClosed
	}
	return b.fault
}

func (b *Buffer) putEphemeral(e *envelope.Envelope) {
	b.queue.retire(e)
	if len(b.blocked) > 0 || !b.fits(b.queue.plus(b.taken), e) {
		b.dropped++
		return
	}
	b.queue.push(e)
	b.wake()
}

// admit queues a canonical envelope if there is room for it among its own kind.
func (b *Buffer) admit(e *envelope.Envelope) bool {
	if !b.fits(b.queue.canonicalLoad().plus(b.taken), e) {
		return false
	}
	b.queue.retire(e)
	for !b.fits(b.queue.plus(b.taken), e) {
		b.queue.dropOldestEphemeral()
		b.dropped++
	}
	b.queue.push(e)
	b.watch()
	b.wake()
	return true
}

func (b *Buffer) fits(held load, e *envelope.Envelope) bool {
	return held.count() == 0 || held.count() < b.maxCount && held.bytes+e.Size() <= b.maxBytes
}

func (b *Buffer) admitBlocked() {
	for len(b.blocked) > 0 && b.admit(&b.blocked[0].envelope) {
		close(b.blocked[0].admitted)
		b.blocked = slices.Delete(b.blocked, 0, 1)
	}
}

func (b *Buffer) await(ctx context.Context, p *putter) error {
	select {
	case <-p.admitted:
		return nil
	case <-b.failed:
	case <-ctx.Done():
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.Index(b.blocked, p)
	if i < 0 {
		return nil // admitted in the meantime
	}
	b.blocked = slices.Delete(b.blocked, i, i+1)
	if b.fault != nil {
		return b.fault
	}
	b.admitBlocked()
	b.watch()
	return ctx.Err()
}

func (b *Buffer) wake() {
	select {
	case b.ready <- struct{}{}:
	default:
	}
}

// Take waits for envelopes and appends up to limit of them, in order, to dst.
// They keep their room until [Buffer.Done]. Take returns [io.EOF] once the buffer
// is closed and empty, and the fault once there is one.
func (b *Buffer) Take(ctx context.Context, dst []envelope.Envelope, limit int) ([]envelope.Envelope, error) {
	for {
		b.mu.Lock()
		err, empty := b.fault, b.queue.count() == 0
		if err == nil && !empty {
			before := b.queue.load
			dst = b.queue.pop(dst, max(limit, 1))
			b.taken = b.taken.plus(before.minus(b.queue.load))
		} else if err == nil && b.closed && len(b.blocked) == 0 {
			err = io.EOF
		}
		b.mu.Unlock()
		if err != nil || !empty {
			return dst, err
		}
		select {
		case <-b.ready:
		case <-b.failed:
		case <-ctx.Done():
			return dst, ctx.Err()
		}
	}
}

// Done says that all that was taken has been dealt with. It frees the room, and
// is the progress that the watchdog looks for.
func (b *Buffer) Done() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.taken.count() == 0 {
		return
	}
	b.taken = load{}
	if b.fault != nil {
		return
	}
	b.watchdog.progress()
	b.admitBlocked()
	b.drainers = slices.DeleteFunc(b.drainers, func(d *drainer) bool {
		drained := b.queue.front() > d.through
		if drained {
			close(d.drained)
		}
		return drained
	})
	b.watch()
}

// Drain waits until the consumer is done with all that was put before the call.
// The watchdog covers the wait, even if only ephemerals are left.
func (b *Buffer) Drain(ctx context.Context) error {
	b.mu.Lock()
	if b.fault != nil || b.queue.plus(b.taken).count() == 0 {
		defer b.mu.Unlock()
		return b.fault
	}
	d := &drainer{through: b.queue.pushed, drained: make(chan struct{})}
	b.drainers = append(b.drainers, d)
	b.watch()
	b.mu.Unlock()

	select {
	case <-d.drained:
		return nil
	case <-b.failed:
	case <-ctx.Done():
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.drainers = slices.DeleteFunc(b.drainers, func(other *drainer) bool { return other == d })
	b.watch()
	return cmp.Or(b.fault, ctx.Err())
}

// Close refuses further envelopes. The consumer still gets those that were put
// before, or were waiting for room.
func (b *Buffer) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.wake()
}

// Fail ends the buffer with the fault err, which must not be nil, unless it has
// one already. Every waiter and every later call gets the fault.
func (b *Buffer) Fail(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.fail(err)
}

func (b *Buffer) fail(err error) {
	if b.fault == nil && err != nil {
		b.fault = err
		close(b.failed)
		b.watch()
	}
}

// Failed returns a channel that is closed when the buffer has a fault.
func (b *Buffer) Failed() <-chan struct{} { return b.failed }

// Err returns the fault, or nil.
func (b *Buffer) Err() error {
	select {
	case <-b.failed:
		return b.fault // never written again
	default:
		return nil
	}
}

// Stats returns the buffer's present state.
func (b *Buffer) Stats() Stats {
	b.mu.Lock()
	defer b.mu.Unlock()
	held := b.queue.plus(b.taken)
	return Stats{Canonical: held.canonical, Ephemeral: held.ephemeral, Bytes: held.bytes, Dropped: b.dropped}
}
