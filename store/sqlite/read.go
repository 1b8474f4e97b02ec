package sqlite

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

// Thread implements [store.Store].
func (s *Store) Thread(ctx context.Context, threadID string) (store.Thread, error) {
	n, t, err := s.find(ctx, threadID)
	if err == nil && n == 0 {
		err = backend.NotFound(threadID)
	}
	return t, err
}

func (s *Store) find(ctx context.Context, id string) (n int64, t store.Thread, err error) {
	err = s.do(ctx, func() (err error) {
		n, t, err = scanThread(s.db.QueryRow(selectThread, id))
		return err
	})
	return n, t, err
}

// History implements [store.Store]. It yields what the thread has when the
// iteration begins, and ends with an error if the thread is deleted meanwhile or
// some of its envelopes are missing or changed. It reads on past those that are
// missing, so that the rest can be saved.
func (s *Store) History(ctx context.Context, threadID string, from int64) iter.Seq2[envelope.Envelope, error] {
	return func(yield func(envelope.Envelope, error) bool) {
		if err := s.history(ctx, threadID, max(from, 0), yield); err != nil {
			if errors.Is(err, store.ErrDamaged) {
				s.dropStatement(ctx, threadID)
			}
			yield(envelope.Envelope{}, err)
		}
	}
}

func (s *Store) history(ctx context.Context, id string, from int64, yield func(envelope.Envelope, error) bool) error {
	n, t, err := s.find(ctx, id)
	if err != nil {
		return err
	}
	missing := t.NextSeq - from
	for from < t.NextSeq {
		p, err := s.page(ctx, n, id, from)
		if err != nil {
			return err
		}
		if len(p.lines) == 0 {
			break
		}
		for from = max(from, p.first); from < min(p.next(), t.NextSeq); from++ {
			e, err := backend.Decode(p.lines[from-p.first], id, from)
			if err != nil {
				return s.explain(err)
			}
			if !yield(e, nil) {
				return nil
			}
			missing--
		}
	}
	if missing <= 0 {
		return nil
	}
	if now, _, err := s.find(ctx, id); err != nil {
		return err
	} else if now != n {
		return fmt.Errorf("%w: %q was deleted", store.ErrNotFound, id)
	}
	return s.explain(fmt.Errorf("%w: thread %q is missing %d of its %d envelopes", store.ErrDamaged, id, missing, t.NextSeq))
}

// page reads in a transaction of its own. One that stayed open would make the log grow
// for as long as History's caller took.
func (s *Store) page(ctx context.Context, n int64, id string, from int64) (p page, err error) {
	err = s.do(ctx, func() error {
		upgraded, err := s.upgraded()
		if err != nil {
			return err
		}
		query := selectPage
		if !upgraded {
			query = selectLoose
		}
		rows, err := s.db.Query(query, n, from)
		if err != nil {
			return err
		}
		p, err = scanPage(rows, id)
		return err
	})
	return p, err
}
