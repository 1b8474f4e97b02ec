package pipeline

import (
	"errors"
	"maps"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/standing"
)

// openParent readies the labels that t inherits from the parent that e names, where the
// ledger does not hold that parent.
func (w *writer) openParent(t *batchThread, e *envelope.Envelope) error {
	w.mu.Lock()
	held := w.ledger.Find(e.ParentThreadID) != nil
	w.mu.Unlock()
	if held || w.sink.History == nil || e.Kind == envelope.SessionStarted && t.Next() > 0 {
		return nil
	}
	for stored, err := range w.sink.History(w.ctx, e.ParentThreadID, 0) {
		if errors.Is(err, ErrDamaged) {
			break // that is the parent's trouble
		}
		if err != nil {
			return err
		}
		if stored.Note == envelope.NoteLabels {
			t.parentLabels = standing.Labels(t.parentLabels, new(stored.Detail()))
		}
	}
	return nil
}

// label adds to w.out the labels that are due once t has seen e: the recorder's own, and
// those that t inherits from the parent that e names.
func (w *writer) label(t *batchThread, e *envelope.Envelope, admitted bool) {
	if t.Next() > 0 && (t.loaded || t.written == 0) && !t.labelled {
		t.labelled = true
		if w.opts.Offline {
			w.out = t.Label(w.out, w.opts.Labels, e.Time)
		} else { // a thread is loaded again and again, and must keep what it was given since
			w.out = t.Label(w.out, t.lacking(w.opts.Labels), e.Time)
		}
	}
	if e.ParentThreadID != "" && admitted {
		inherited := t.parentLabels
		if parent := w.ledger.Find(e.ParentThreadID); parent != nil {
			inherited = parent.Labels()
		}
		if w.opts.Offline {
			inherited = t.lacking(inherited)
		}
		w.out = t.Label(w.out, inherited, e.Time)
	}
}

func (t *batchThread) lacking(labels map[string]string) map[string]string {
	lacking := maps.Clone(labels)
	maps.DeleteFunc(lacking, func(key, _ string) bool { return t.Labels()[key] != "" })
	return lacking
}

// labelFamily also labels the sub-agents that are running, whose bills belong with t's.
func (w *writer) labelFamily(t *batchThread, labels map[string]string, e *envelope.Envelope) {
	before := len(w.out)
	w.out = t.Label(w.out, labels, e.Time)
	if len(w.out) == before {
		return
	}
	for _, sub := range w.ledger.Subagents(t.ID()) {
		if w.inBatch[sub.ID()] == nil {
			w.inBatch[sub.ID()] = &batchThread{Thread: sub, written: sub.Next(), wasFollowed: sub.Followed()}
		}
		w.labelFamily(w.inBatch[sub.ID()], labels, e)
	}
}
