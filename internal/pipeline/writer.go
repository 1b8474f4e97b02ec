package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/steno/steno/buffer"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/ledger"
	"github.com/steno/steno/internal/standing"
)

const (
	// maxBatch bounds a batch, unless half of the buffer is more.
	maxBatch = 512
	// maxConflicts bounds the rounds lost in a row to another writer.
	maxConflicts = 100
	// StopGrace is how long to wait for a sink whose context has ended.
	StopGrace = time.Second
)

// errStopped ends the buffer of a pipeline that is stopped. It is not a fault.
var errStopped = fmt.Errorf("%w", buffer.ErrClosed)

// A writer is the buffer's consumer. It has the ledger deduplicate and number each
// batch, and gives the sink the result.
type writer struct {
	sink      Sink
	buffer    *buffer.Buffer
	opts      *Options
	onDropped func()

	ctx     context.Context
	cancel  context.CancelCauseFunc
	failed  chan struct{}
	watched chan struct{}
	running sync.WaitGroup
	// turnFollowed asks for a heartbeat now.
	turnFollowed chan struct{}

	// These belong to the goroutine that runs the writer.
	inBatch map[string]*batchThread
	out     []envelope.Envelope
	// sharedSince is the time from which a stored envelope is news to a sink's Share.
	sharedSince time.Time

	mu      sync.Mutex // guards what follows; not held during a call to the sink
	ledger  *ledger.Ledger
	counts  Stats
	keptOut map[string]bool
	damaged map[string]error
	// lost counts the canonical envelopes of damaged threads.
	lost int
}

// A batchThread is a thread of the batch that is being written.
type batchThread struct {
	*ledger.Thread
	// written is how many of its envelopes the sink had before the batch.
	written     int64
	wasFollowed bool
	// stale is whether the sink must be read again, since a write has failed.
	stale bool
	// loaded is whether it was read from the sink for this batch, and labelled whether it
	// has had the recorder's labels since.
	loaded, labelled bool
	parentID         string
	parentLabels     map[string]string
}

func newWriter(sink Sink, buf *buffer.Buffer, opts *Options, onDropped func()) *writer {
	w := &writer{
		sink: sink, buffer: buf, opts: opts, onDropped: onDropped,
		failed: make(chan struct{}), watched: make(chan struct{}), turnFollowed: make(chan struct{}, 1),
		inBatch: map[string]*batchThread{}, sharedSince: time.Now(),
		ledger: ledger.New(sink.Stored()), keptOut: map[string]bool{}, damaged: map[string]error{},
	}
	w.ctx, w.cancel = context.WithCancelCause(context.Background())
	return w
}

func (w *writer) start() {
	w.running.Go(func() { w.buffer.Fail(w.run()) })
	if w.sink.Heartbeat != nil && !w.opts.Offline {
		w.running.Go(w.sendHeartbeats)
	}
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

// stop ends the goroutines. One that is in a sink that ignores its context is left behind.
func (w *writer) stop() {
	w.buffer.Fail(errStopped)
	<-w.watched
	finished := make(chan struct{})
	go func() {
		w.running.Wait()
		close(finished)
	}()
	select {
	case <-finished:
	case <-time.After(StopGrace):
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
		batch, err = w.buffer.Take(w.ctx, batch[:0], max(maxBatch, w.opts.Buffer.Count/2))
		if err != nil {
			return err
		}
		if err := w.write(batch); err != nil {
			return err
		}
		w.finishBatch(len(batch))
		clear(batch)
		w.buffer.Done()
		if now := w.buffer.Stats().Dropped; now > dropped {
			dropped = now
			w.onDropped()
		}
	}
}

// write delivers a batch. After a conflict it reads the batch's threads again,
// since the sink may have taken some of them, and numbers what is still new.
func (w *writer) write(batch []envelope.Envelope) error {
	for round := 1; ; round++ {
		err := w.attempt(batch)
		if err == nil || w.sink.History == nil {
			return err
		}
		for i := range batch {
			if t := w.inBatch[batch[i].ThreadID]; t != nil {
				t.stale = true
			}
		}
		switch {
		case errors.Is(err, ErrDamaged):
			return w.writeApart(batch, err)
		case !errors.Is(err, ErrConflict) || round == maxConflicts:
			return err
		}
	}
}

// writeApart finds which thread of a batch the sink calls damaged, and writes the others.
func (w *writer) writeApart(batch []envelope.Envelope, damage error) error {
	byThread := map[string][]envelope.Envelope{}
	for _, e := range batch {
		byThread[e.ThreadID] = append(byThread[e.ThreadID], e)
	}
	if len(byThread) == 1 {
		w.giveUp(batch[0].ThreadID, damage)
		return w.attempt(batch) // which only counts what is lost
	}
	for _, id := range slices.Sorted(maps.Keys(byThread)) {
		if err := w.write(byThread[id]); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) giveUp(threadID string, damage error) {
	w.mu.Lock()
	w.damaged[threadID] = damage
	if t := w.inBatch[threadID]; t != nil {
		w.ledger.Forget(t.Thread)
	}
	w.mu.Unlock()
	delete(w.inBatch, threadID)
	w.opts.Logger.Error("a thread is damaged, and is no longer recorded", "thread", threadID, "cause", damage)
	if w.opts.OnDamaged != nil {
		w.opts.OnDamaged(threadID, damage)
	}
}

func (w *writer) attempt(batch []envelope.Envelope) error {
	for i := range batch {
		e := &batch[i]
		err := w.open(e.ThreadID)
		if t := w.inBatch[e.ThreadID]; err == nil && t != nil && e.ParentThreadID != "" {
			err = errors.Join(w.openParent(t, e), w.openAncestors(t, e))
		}
		if err != nil {
			return fmt.Errorf("reading where thread %s stands: %w", e.ThreadID, err)
		}
	}
	duplicates, lost := w.admit(batch)
	defer clear(w.out)
	if len(w.out) > 0 {
		if err := w.sink.Write(w.ctx, w.out); err != nil {
			return fmt.Errorf("writing the transcript: %w", err)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.counts.Duplicates += duplicates
	w.lost += lost
	for i := range w.out {
		if w.out[i].Ephemeral {
			w.counts.Ephemeral++
		} else {
			w.counts.Canonical++
		}
	}
	return nil
}

// admit sets w.out to what the batch adds to its transcripts.
func (w *writer) admit(batch []envelope.Envelope) (duplicates int64, lost int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.out = w.out[:0]
	for i := range batch {
		e := &batch[i]
		t := w.inBatch[e.ThreadID]
		if t == nil { // damaged
			if !e.Ephemeral {
				lost++
			}
			continue
		}
		if e.Note == envelope.NoteLabels {
			w.labelFamily(t, t.NewLabels(e), e)
			continue
		}
		var outcome ledger.Outcome
		w.out, outcome = t.Admit(w.out, e)
		w.label(t, e, outcome == ledger.Admitted)
		switch outcome {
		case ledger.Repeated:
			duplicates++
		case ledger.KeptOut:
			w.keptOut[e.ThreadID] = true
		}
	}
	return duplicates, lost
}

// finishBatch puts the threads of a written batch back, and lets the ledger forget.
func (w *writer) finishBatch(size int) {
	held := w.buffer.Stats()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, t := range w.inBatch {
		w.ledger.Written(t.Thread)
		if t.Followed() && !t.wasFollowed {
			select {
			case w.turnFollowed <- struct{}{}:
			default:
			}
		}
	}
	clear(w.inBatch)
	before := w.ledger.Len()
	if w.sink.Stored() && held.Canonical+held.Ephemeral == size { // nothing waits behind this batch
		w.ledger.Sweep()
	}
	w.ledger.Trim()
	if w.ledger.Len() < before {
		w.sharedSince = time.Now() // so that a thread that returns is not shared twice
	}
}

func (w *writer) closeThread(threadID string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ledger.Close(threadID)
}

func (w *writer) billingBefore(threadID, turnID string) standing.Billing {
	w.mu.Lock()
	defer w.mu.Unlock()
	if t := w.ledger.Find(threadID); t != nil {
		return t.BillingBefore(turnID)
	}
	return standing.Billing{}
}

func (w *writer) stats() Stats {
	w.mu.Lock()
	defer w.mu.Unlock()
	stats := w.counts
	stats.Removed = len(w.keptOut)
	return stats
}

func (w *writer) damage() (lost int, _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var errs []error
	for _, id := range slices.Sorted(maps.Keys(w.damaged)) {
		errs = append(errs, w.damaged[id])
	}
	return w.lost, errors.Join(errs...)
}
