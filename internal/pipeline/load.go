package pipeline

import (
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/ledger"
)

// open puts a thread in w.inBatch, unless it is damaged. It asks the sink about one that
// the ledger does not hold, or that is stale.
func (w *writer) open(id string) error {
	old := w.inBatch[id]
	if old != nil && !old.stale {
		return nil
	}
	w.mu.Lock()
	t, damage := w.ledger.Find(id), w.damaged[id]
	w.mu.Unlock()
	switch {
	case damage != nil:
		return nil
	case t != nil && old == nil:
		w.inBatch[id] = &batchThread{Thread: t, written: t.Next(), wasFollowed: t.Followed()}
		return nil
	}

	t = ledger.NewThread(id, w.opts.Identify)
	if err := w.load(t, id, old); err != nil {
		return err
	}
	w.inBatch[id] = &batchThread{Thread: t, written: t.Next(), loaded: true}
	w.mu.Lock()
	defer w.mu.Unlock()
	if old != nil {
		t.Replaces(old.Thread)
		w.ledger.Forget(old.Thread)
	}
	w.ledger.Add(t)
	return nil
}

// load tells t what the sink has. It prefers the history, which tells all that the
// position does.
func (w *writer) load(t *ledger.Thread, id string, old *batchThread) error {
	switch {
	case w.sink.History != nil:
		return w.loadHistory(t, id, old)
	case w.sink.Position != nil:
		next, billing, err := w.sink.Position(w.ctx, id)
		t.Resume(next, billing)
		return err
	}
	return nil
}

// loadHistory also shares what another writer has stored while this pipeline was running.
// A source's own copy of that will be dropped as a repeat, and a live view would lack it.
func (w *writer) loadHistory(t *ledger.Thread, id string, old *batchThread) error {
	if w.sink.Removed != nil {
		at, err := w.sink.Removed(w.ctx, id)
		if err != nil {
			return err
		}
		t.SetRemoved(at, w.opts.Offline)
	}
	isNews := func(e *envelope.Envelope) bool {
		if old != nil {
			return e.Seq >= old.written
		}
		return !w.opts.Offline && !e.Time.Before(w.sharedSince)
	}
	var news []envelope.Envelope
	for e, err := range w.sink.History(w.ctx, id, 0) {
		if err != nil {
			return err
		}
		t.Load(&e)
		if w.sink.Share != nil && (len(news) > 0 || isNews(&e)) {
			news = append(news, e)
		}
	}
	if len(news) == 0 {
		return nil
	}
	return w.sink.Share(w.ctx, news)
}
