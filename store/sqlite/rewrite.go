package sqlite

import (
	"context"
	"errors"
	"fmt"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

// Rewrite implements [store.Pruner], in one transaction. It takes no lock for a
// thread that the edit leaves as it is.
func (s *Store) Rewrite(ctx context.Context, threadID string, edit store.Edit) (changed int, err error) {
	if _, err := s.Thread(ctx, threadID); err != nil {
		return 0, err
	}
	if needed, err := backend.NeedsEdit(ctx, s, threadID, edit); !needed {
		return 0, err
	}
	err = s.change(ctx, func(w *writer) error {
		t, err := w.thread(threadID)
		if err != nil {
			return err
		}
		if t.n == 0 {
			return backend.NotFound(threadID)
		}
		changed, err = w.rewrite(t, edit.Change)
		if err != nil || !edit.Removes {
			return err
		}
		return w.markRemoved(threadID)
	})
	if err != nil {
		return 0, err
	}
	return changed, nil
}

// rewrite seals all of a thread anew, after change if that is not nil, and derives its
// summary and its statement. It fails unless it finds all that the old summary counts.
func (w *writer) rewrite(t *threadRow, change func(*envelope.Envelope)) (changed int, err error) {
	var summary store.Thread
	var tally store.Tally
	blocks := w.sealFrom(t.n, 0)
	for {
		p, err := w.pageFrom(t, summary.NextSeq)
		if err != nil {
			return 0, err
		}
		if len(p.lines) == 0 && summary.NextSeq >= max(t.NextSeq, 1) {
			break
		}
		if len(p.lines) == 0 || p.first != summary.NextSeq {
			return 0, fmt.Errorf("%w: thread %q lacks seq %d", store.ErrDamaged, t.ID, summary.NextSeq)
		}
		for i, line := range p.lines {
			e, edited, err := backend.Edit(line, t.ID, summary.NextSeq, change)
			if err != nil {
				return 0, err
			}
			if edited != nil {
				p.lines[i] = edited
				changed++
			}
			summary.Add(e)
			tally.Add(&e)
		}
		if err := blocks.add(p.lines...); err != nil {
			return 0, err
		}
	}
	t.Thread = summary
	t.change = w.nextChange()
	t.edition = t.change
	t.loose = 0
	if err := errors.Join(blocks.flush(), w.save(t)); err != nil {
		return 0, err
	}
	return changed, w.exec(saveStatement, t.n, t.change, backend.EncodeStatement(tally.Statement(summary)))
}
