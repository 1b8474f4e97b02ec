package jetstream

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

// maxWalk is how many runs are fetched one by one, back from the head, before a
// consumer is worth its cost.
const maxWalk = 8

// errMissing says that a message is gone: the thread was deleted, or damaged.
var errMissing = errors.New("a message is missing")

// Thread implements [store.Store].
func (s *Store) Thread(ctx context.Context, threadID string) (store.Thread, error) {
	head, err := s.last(ctx, s.runsOf(threadID))
	if err == nil && !head.exists() {
		return store.Thread{}, backend.NotFound(threadID)
	}
	return head.Thread, err
}

// History implements [store.Store]. It yields what the thread had when the
// iteration began, or ends with [store.ErrNotFound] if it is deleted meanwhile.
func (s *Store) History(ctx context.Context, threadID string, from int64) iter.Seq2[envelope.Envelope, error] {
	return func(yield func(envelope.Envelope, error) bool) {
		head, err := s.last(ctx, s.runsOf(threadID))
		if err != nil {
			yield(envelope.Envelope{}, err)
			return
		}
		seq := max(from, 0)
		for line, err := range s.read(ctx, threadID, &head, seq) {
			var e envelope.Envelope
			if err == nil {
				err = ctx.Err()
			}
			if err == nil {
				e, err = backend.Decode(line, threadID, seq)
			}
			seq++
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// read yields every line from seq from to the end of head, or an error.
func (s *Store) read(ctx context.Context, threadID string, head *run, from int64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		end := head.Thread.NextSeq
		source := *head
		for next := from; next < end; {
			err := s.eachLine(ctx, threadID, &source, next, func(line []byte) bool {
				next++
				return yield(line, nil) && next < end
			})
			if err == nil {
				return
			}
			if errors.Is(err, errMissing) {
				source, err = s.afterLoss(ctx, threadID, &source, next)
			}
			if err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// eachLine gives use the lines from seq next on, until it wants no more.
func (s *Store) eachLine(ctx context.Context, threadID string, head *run, next int64, use func([]byte) bool) error {
	for r, err := range s.runs(ctx, s.runsOf(threadID), head, next) {
		if err != nil {
			return err
		}
		if r.First == r.Thread.NextSeq {
			continue // it has only a summary
		}
		if next < r.First || next >= r.Thread.NextSeq {
			break
		}
		lines, err := s.lines(ctx, &r)
		if err != nil {
			return err
		}
		for _, line := range lines[next-r.First:] {
			if !use(line) {
				return nil
			}
		}
		next = r.Thread.NextSeq
	}
	return errMissing
}

// afterLoss says why the envelope at seq, which head vouches for, is not there. If the
// thread was rewritten, it returns the run to read on from.
func (s *Store) afterLoss(ctx context.Context, threadID string, head *run, seq int64) (run, error) {
	now, err := s.next(ctx, s.runsOf(threadID), head.at)
	switch {
	case err != nil:
		return run{}, err
	case now.at == 0: // a deletion would have left a tombstone
		return run{}, s.unreadable()
	case !now.exists():
		return run{}, fmt.Errorf("%w: %s was deleted", store.ErrNotFound, threadID)
	case now.Rewrites && now.at > head.at:
		return now, nil
	}
	return run{}, fmt.Errorf("%w: thread %s lacks seq %d, whose message was removed from stream %s", store.ErrDamaged, threadID, seq, s.name)
}

// runs yields the runs from the one that holds seq from, up to head.
func (s *Store) runs(ctx context.Context, subject string, head *run, from int64) iter.Seq2[run, error] {
	return func(yield func(run, error) bool) {
		tail := []run{*head}
		for len(tail) < maxWalk && tail[0].First > from {
			r, err := s.next(ctx, subject, tail[0].Prev)
			if err != nil {
				yield(run{}, err)
				return
			}
			if r.at != tail[0].Prev {
				break // read finds the hole, after all that comes before it
			}
			tail = slices.Insert(tail, 0, r)
		}
		if tail[0].First > from {
			start, err := s.seek(ctx, subject, from, head.Base+1, tail[0].Prev)
			if err != nil {
				yield(run{}, err)
				return
			}
			for r, err := range s.scan(ctx, span{subject: subject, after: start - 1, until: tail[0].Prev, bodies: true}) {
				if err == nil && !r.exists() {
					continue // the tombstone of an earlier thread with this id
				}
				if !yield(r, err) || err != nil {
					return
				}
			}
		}
		for _, r := range tail {
			if !yield(r, nil) {
				return
			}
		}
	}
}

// seek bisects the stream, from low up to high, for a sequence after which the first run
// of subject is the one that holds seq.
func (s *Store) seek(ctx context.Context, subject string, seq int64, low, high uint64) (uint64, error) {
	for seq > 0 && low < high {
		middle := low + (high-low)/2
		r, err := s.next(ctx, subject, middle)
		switch {
		case err != nil:
			return 0, err
		case r.at == 0 || r.at > high:
			high = middle
		case r.Thread.NextSeq <= seq:
			low = r.at + 1
		case r.First > seq:
			high = min(middle, r.Prev)
		default:
			return r.at, nil
		}
	}
	return low, nil
}
