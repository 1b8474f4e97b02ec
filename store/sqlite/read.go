package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"iter"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

// Readers take a page at a time, and yield only between transactions: one that
// stayed open would make the log grow for as long as its caller took.
const (
	pageRows  = 256
	pageBytes = 1 << 20
)

const selectEnvelopes = `SELECT seq, crc, json FROM envelopes WHERE thread = ? AND seq >= ? AND seq < ? ORDER BY seq`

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
		page, err := s.page(ctx, n, from, t.NextSeq)
		if err != nil {
			return err
		}
		if len(page) == 0 {
			break
		}
		for _, row := range page {
			if err := row.check(id); err != nil {
				return s.explain(err)
			}
			e, err := backend.Decode(row.json, id, row.seq)
			if err != nil {
				return s.explain(err)
			}
			if !yield(e, nil) {
				return nil
			}
			from, missing = row.seq+1, missing-1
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

func (s *Store) page(ctx context.Context, n, from, end int64) (page []envelopeRow, err error) {
	err = s.do(ctx, func() error {
		page = page[:0]
		size := 0
		return s.each(selectEnvelopes, []any{n, from, end}, func(rows *sql.Rows) (bool, error) {
			var row envelopeRow
			err := rows.Scan(&row.seq, &row.crc, &row.json)
			page, size = append(page, row), size+len(row.json)
			return len(page) < pageRows && size < pageBytes, err
		})
	})
	return page, err
}
