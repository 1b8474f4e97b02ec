package pipeline

import (
	"context"

	"github.com/steno/steno/envelope"
)

// A backlog is what has been added and is not yet in the buffer. It is empty
// unless a caller is waiting for room, or gave up waiting.
type backlog struct {
	envelopes []envelope.Envelope
	head      int
	bytes     int
	// unattended is whether a goroutine is delivering for a caller that gave up.
	unattended bool
	// redacted is the head as the buffer is to get it, if isRedacted. Only the holder of
	// Pipeline.delivering touches these. They spare a second redaction when a caller gives up.
	redacted   envelope.Envelope
	isRedacted bool
}

func (b *backlog) waiting() []envelope.Envelope { return b.envelopes[b.head:] }

func (b *backlog) pop() {
	b.bytes -= b.envelopes[b.head].Size()
	b.envelopes[b.head] = envelope.Envelope{}
	b.head++
	if b.head < len(b.envelopes) {
		return
	}
	b.head = 0
	b.envelopes = b.envelopes[:0]
	if cap(b.envelopes) > maxBatch {
		b.envelopes = nil
	}
}

// Deliver moves the backlog to the buffer, waiting for room. If ctx ends first, a
// goroutine that lives no longer than the writer takes over.
func (p *Pipeline) Deliver(ctx context.Context) error {
	err := p.move(ctx)
	if err == nil || ctx.Err() == nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.backlog.unattended && !p.sealed {
		p.backlog.unattended = true
		go func() { _ = p.move(p.writer.ctx) }() // an error is the fault or the stop
	}
	return err
}

// move empties the backlog, in order.
func (p *Pipeline) move(ctx context.Context) error {
	select {
	case p.delivering <- struct{}{}: // tried alone first, so that an ended ctx still gets what needs no wait
	default:
		select {
		case p.delivering <- struct{}{}: // the holder lets go at a fault
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer func() { <-p.delivering }()

	b := &p.backlog
	for p.redactHead() {
		if err := p.put(ctx, &b.redacted); err != nil {
			return err
		}
		b.redacted = envelope.Envelope{}
		b.isRedacted = false
		p.mu.Lock()
		b.pop()
		p.mu.Unlock()
	}
	return nil
}

// redactHead readies the oldest envelope, and reports whether there is one. It holds no
// lock meanwhile, since a user's Redact may be slow.
func (p *Pipeline) redactHead() bool {
	b := &p.backlog
	if b.isRedacted {
		return true
	}
	p.mu.Lock()
	b.isRedacted = len(b.waiting()) > 0
	if b.isRedacted {
		b.redacted = b.waiting()[0]
	} else {
		b.unattended = false
	}
	p.mu.Unlock()
	if b.isRedacted {
		p.redactor.apply(&b.redacted)
	}
	return b.isRedacted
}

func (p *Pipeline) put(ctx context.Context, e *envelope.Envelope) error {
	if !e.Ephemeral || !p.opts.Offline {
		return p.buffer.Put(ctx, *e)
	}
	// Alone in the buffer, a recording's ephemeral is neither dropped nor replaced.
	if err := p.buffer.Drain(ctx); err != nil {
		return err
	}
	if err := p.buffer.Put(ctx, *e); err != nil {
		return err
	}
	return p.buffer.Drain(ctx)
}
