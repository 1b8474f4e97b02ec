package steno

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/steno/steno/buffer"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/ledger"
)

const (
	maxBatch = 256
	// maxConflicts bounds the rounds lost in a row to another writer.
	maxConflicts = 100
	// stopGrace is how long Close waits for a sink whose context it has ended.
	stopGrace = time.Second
)

// errStopped ends the buffer of a recorder that is closed. It is not a fault.
var errStopped = fmt.Errorf("%w", ErrClosed)

// A writer is the buffer's consumer: it redacts, deduplicates and numbers each
// batch, and is the only caller of the sink's Write, Position and History.
type writer struct {
	sink      Sink
	stored    bool // the sink knows where its threads stand
	buffer    *buffer.Buffer
	opts      *Options
	onDropped func()

	ctx      context.Context
	cancel   context.CancelCauseFunc
	failed   chan struct{}
	watched  chan struct{}
	finished chan struct{}

	mu      sync.Mutex // guards ledger; not held during a call to the sink
	ledger  *ledger.Ledger
	touched map[string]*ledger.Thread
	out     []envelope.Envelope

	canonical, ephemeral, duplicates atomic.Int64
}

func newWriter(sink Sink, buf *buffer.Buffer, opts *Options, onDropped func()) *writer {
	_, hasPosition := sink.(Positioner)
	_, hasHistory := sink.(Historian)
	w := &writer{
		sink: sink, stored: hasPosition || hasHistory, buffer: buf, opts: opts, onDropped: onDropped,
		failed: make(chan struct{}), watched: make(chan struct{}), finished: make(chan struct{}),
		touched: map[string]*ledger.Thread{},
	}
	w.ledger = ledger.New(w.stored)
	w.ctx, w.cancel = context.WithCancelCause(context.Background())
	return w
}

func (w *writer) start() {
	go func() {
		defer close(w.finished)
		w.buffer.Fail(w.run())
	}()
	go func() {
		defer close(w.watched)
		<-w.buffer.Failed()
		w.cancel(w.buffer.Err())
		if err := w.fault(); err != nil {
			w.opts.Logger.Error("the transcript has failed", "cause", err)
			close(w.failed)
		}
	}()
}

// stop ends both goroutines. A sink that ignores its context is left behind.
func (w *writer) stop() {
	w.buffer.Fail(errStopped)
	<-w.watched
	grace := time.NewTimer(stopGrace)
	defer grace.Stop()
	select {
	case <-w.finished:
	case <-grace.C:
	}
}

func (w *writer) fault() error {
	if err := w.buffer.Err(); err != nil && !errors.Is(err, errStopped) {
		return err
	}
	return nil
}

func (w *writer) run() (err error) {
	var batch []envelope.Envelope
	var dropped int64
	for {
		if batch, err = w.buffer.Take(w.ctx, batch[:0], maxBatch); err != nil {
			return err
		}
		w.redact(batch)
		if err := w.write(batch); err != nil {
			return err
		}
		clear(batch)
		w.buffer.Done()
		if now := w.buffer.Stats().Dropped; now > dropped {
			dropped = now
			w.onDropped()
		}
	}
}

func (w *writer) redact(batch []envelope.Envelope) {
	if w.opts.Redact == nil {
		return
	}
	for i := range batch {
		e, was := &batch[i], batch[i]
		w.opts.Redact(e)
		e.Seq, e.Kind, e.Ephemeral, e.Key = was.Seq, was.Kind, was.Ephemeral, was.Key
		e.ThreadID, e.TurnID, e.ItemID, e.ToolCallID = was.ThreadID, was.TurnID, was.ItemID, was.ToolCallID
		e.ParentThreadID, e.ClientID = was.ParentThreadID, was.ClientID
		e.Partial, e.Recovered, e.EndReason, e.Note = was.Partial, was.Recovered, was.EndReason, was.Note
		e.Truncated = e.Truncated || was.Truncated
		if e.Kind == envelope.TokenUsage {
			e.SetTokens(was.Tokens())
			e.Model, e.Empty = was.Model, was.Empty
		}
		if e.Kind == envelope.TokenUsage || e.Kind == envelope.Usage || e.Kind == envelope.SessionStarted {
			e.Details = was.Details // what identifies a bill, and no content
		}
	}
}

// write delivers a batch. After a conflict it reads the batch's threads again,
// since the sink may have taken some of them, and numbers what is still new.
func (w *writer) write(batch []envelope.Envelope) error {
	_, canReload := w.sink.(Historian)
	for round := 1; ; round++ {
		err := w.attempt(batch)
		conflict := canReload && errors.Is(err, ErrConflict) && round < maxConflicts
		w.mu.Lock()
		for _, t := range w.touched {
			if conflict {
				w.ledger.Forget(t)
			} else {
				w.ledger.Rest(t)
			}
		}
		if w.stored && w.queued() == len(batch) { // nothing waits behind this batch
			w.ledger.Sweep()
		}
		w.ledger.Trim()
		w.mu.Unlock()
		clear(w.touched)
		if !conflict {
			return err
		}
	}
}

func (w *writer) queued() int {
	held := w.buffer.Stats()
	return held.Canonical + held.Ephemeral
}

func (w *writer) attempt(batch []envelope.Envelope) error {
	out, duplicates := w.out[:0], int64(0)
	for i := range batch {
		t, err := w.thread(batch[i].ThreadID)
		if err != nil {
			return fmt.Errorf("reading where thread %s stands: %w", batch[i].ThreadID, err)
		}
		var repeat bool
		w.mu.Lock()
		out, repeat = t.Admit(out, &batch[i])
		w.mu.Unlock()
		if repeat {
			duplicates++
		}
	}
	w.out = out
	defer clear(out)
	var ephemeral int64
	for i := range out {
		if out[i].Ephemeral {
			ephemeral++
		}
	}
	if len(out) > 0 {
		if err := w.sink.Write(w.ctx, out); err != nil {
			return fmt.Errorf("writing the transcript: %w", err)
		}
	}
	w.canonical.Add(int64(len(out)) - ephemeral)
	w.ephemeral.Add(ephemeral)
	w.duplicates.Add(duplicates)
	return nil
}

// thread returns a thread's ledger, asking the sink about one that is new.
func (w *writer) thread(id string) (*ledger.Thread, error) {
	if t := w.touched[id]; t != nil {
		return t, nil
	}
	w.mu.Lock()
	t := w.ledger.Find(id)
	w.mu.Unlock()
	if t == nil {
		t = ledger.NewThread(id)
		if err := w.load(t, id); err != nil {
			return nil, err
		}
		w.mu.Lock()
		w.ledger.Add(t)
		w.mu.Unlock()
	}
	w.touched[id] = t
	return t, nil
}

// load prefers the history, which tells all that the position does.
func (w *writer) load(t *ledger.Thread, id string) error {
	switch sink := w.sink.(type) {
	case Historian:
		for e, err := range sink.History(w.ctx, id, 0) {
			if err != nil {
				return err
			}
			t.Load(&e)
		}
	case Positioner:
		p, err := sink.Position(w.ctx, id)
		if err != nil {
			return err
		}
		t.Resume(p.NextSeq, ledger.Mark{Total: p.Total, Model: p.Model})
	}
	return nil
}

// release lets go of a closed thread, which the sink's history can bring back.
func (w *writer) release(threadID string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ledger.Release(threadID)
}

// before returns where a thread's billing stood at the start of a turn.
func (w *writer) before(threadID, turnID string) ledger.Mark {
	w.mu.Lock()
	defer w.mu.Unlock()
	if t := w.ledger.Find(threadID); t != nil {
		return t.Before(turnID)
	}
	return ledger.Mark{}
}
