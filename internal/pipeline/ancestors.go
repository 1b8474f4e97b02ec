package pipeline

import (
	"cmp"
	"errors"

	"github.com/steno/steno/envelope"
)

// openAncestors shows a fork, which start begins, what its ancestors were billed since then.
func (w *writer) openAncestors(t *batchThread, start *envelope.Envelope) error {
	t.parentID = start.ParentThreadID
	if w.sink.History == nil || !t.NeedsAncestors(start) {
		return nil
	}
	var bills []envelope.Envelope
	seen := map[string]bool{"": true}
	for id := t.parentID; !seen[id]; {
		seen[id] = true
		var parentID string
		if unwritten := w.inBatch[id]; unwritten != nil {
			parentID = unwritten.parentID
		}
		for e, err := range w.sink.History(w.ctx, id, 0) {
			if errors.Is(err, ErrDamaged) {
				break // that is the ancestor's trouble
			}
			if err != nil {
				return err
			}
			parentID = cmp.Or(parentID, e.ParentThreadID)
			if e.Kind == envelope.TokenUsage && e.Time.After(start.Time) {
				bills = append(bills, e)
			}
		}
		id = parentID
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	t.SeeAncestors(bills)
	return nil
}
