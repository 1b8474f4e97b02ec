package forward

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
)

// A Sink is a [steno.Sink], [steno.Positioner] and [steno.Flusher] for a server
// that acks. It is safe for concurrent use.
//
// A thread must have one writer, over all processes: a server skips a seq that it
// has, and its ack does not say so.
type Sink struct {
	transport Transport
	opts      Options
	slots     chan struct{}
	failed    chan struct{}
	ctx       context.Context
	cancel    context.CancelFunc
	senders   sync.WaitGroup

	mu      sync.Mutex // guards what follows, and every thread
	threads map[string]*thread
	recent  marks
	// window counts the canonical envelopes held, and live the ephemeral ones.
	window, live load
	// troubled counts the threads that cannot reach the server.
	troubled int
	fault    error
	changed  chan struct{} // closed and replaced to wake all who wait
}

// New returns a sink that sends over transport. It must be closed, after the
// recorders that write to it.
func New(transport Transport, opts *Options) *Sink {
	s := &Sink{
		transport: transport, opts: opts.withDefaults(), threads: map[string]*thread{},
		failed: make(chan struct{}), changed: make(chan struct{}),
	}
	s.slots = make(chan struct{}, s.opts.Concurrency)
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Heartbeat implements [steno.Heartbeater], for a transport that is one.
func (s *Sink) Heartbeat(ctx context.Context, threadIDs []string) error {
	if h, ok := s.transport.(steno.Heartbeater); ok {
		return h.Heartbeat(ctx, threadIDs)
	}
	return nil
}

// Write puts the whole batch in the resend window, or none of it. It waits only
// for room there, which ephemerals do not need. A thread's seqs must follow one another.
// Once any thread has stopped, Write returns that [*ThreadError].
func (s *Sink) Write(ctx context.Context, batch []envelope.Envelope) error {
	entries, need, err := measure(batch)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.await(ctx, func() bool {
		return s.fault != nil || need.count == 0 || s.window.count == 0 ||
			s.window.plus(need).within(s.opts.WindowCount, s.opts.WindowBytes)
	})
	if err := cmp.Or(s.refusal(), err, s.checkOrder(batch)); err != nil {
		return err
	}
	for _, e := range entries {
		t := s.thread(e.ThreadID)
		if e.Ephemeral {
			s.offer(t, e)
		} else {
			s.hold(t, e)
		}
		s.wake(t)
	}
	return nil
}

// checkOrder refuses a batch whose numbers do not continue their threads'.
func (s *Sink) checkOrder(batch []envelope.Envelope) error {
	next := map[string]int64{}
	for i := range batch {
		e := &batch[i]
		if e.Ephemeral {
			continue
		}
		want, known := next[e.ThreadID]
		if t := s.threads[e.ThreadID]; !known && t != nil {
			want = t.next
			known = t.numbered
		}
		if known && e.Seq != want {
			return fmt.Errorf("forwarding thread %q: got seq %d where %d is next", e.ThreadID, e.Seq, want)
		}
		next[e.ThreadID] = e.Seq + 1
	}
	return nil
}

// Flush waits until the server has persisted all that Write accepted before the
// call; being accepted is not enough. If ctx ends, or a thread has stopped, it
// returns a [*steno.UndeliveredError] that counts what is still in the window. It
// waits for the other threads even when one has stopped.
func (s *Sink) Flush(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	ends := map[*thread]int64{}
	for _, t := range s.threads {
		ends[t] = t.next
	}
	err := s.await(ctx, func() bool {
		maps.DeleteFunc(ends, func(t *thread, end int64) bool {
			return t.stopped || len(t.window) == 0 || t.first() >= end // Position may renumber an empty one
		})
		return len(ends) == 0
	})
	return s.undelivered(err)
}

// Close stops sending, without a flush, and waits for the calls to Send to
// return. If anything is left in the window, or a thread has stopped, it returns
// a [*steno.UndeliveredError].
func (s *Sink) Close() error {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.senders.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.window.count > 0 {
		return s.undelivered(ErrClosed)
	}
	return s.undelivered(nil)
}

// Failed returns a channel that is closed when the first thread stops for good.
// A recorder learns of that only at its next Write or Flush.
func (s *Sink) Failed() <-chan struct{} { return s.failed }

// Err returns the [*ThreadError] of the first thread that stopped, or nil.
func (s *Sink) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fault
}

// undelivered reports the fault, and cause with a failed Send behind it; nil if
// there is neither a cause nor a fault.
func (s *Sink) undelivered(cause error) error {
	if cause != nil {
		for _, t := range s.threads {
			if t.trouble != nil {
				cause = fmt.Errorf("%w, after: %w", cause, t.trouble)
				break
			}
		}
	}
	if err := errors.Join(s.fault, cause); err != nil {
		return &steno.UndeliveredError{Count: s.window.count, Err: err}
	}
	return nil
}

// refusal returns why the sink takes nothing more, or nil.
func (s *Sink) refusal() error {
	if s.fault == nil && s.ctx.Err() != nil {
		return ErrClosed
	}
	return s.fault
}

// await waits until done holds, letting go of s.mu meanwhile.
func (s *Sink) await(ctx context.Context, done func() bool) error {
	for !done() {
		if s.ctx.Err() != nil {
			return ErrClosed
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		case <-s.ctx.Done():
		}
		s.mu.Lock()
	}
	return nil
}

func (s *Sink) broadcast() {
	close(s.changed)
	s.changed = make(chan struct{})
}
