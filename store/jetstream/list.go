package jetstream

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

// List implements [store.Store]. It reads the summary of every thread, whatever q is.
func (s *Store) List(ctx context.Context, q store.Query) iter.Seq2[store.Thread, error] {
	return func(yield func(store.Thread, error) bool) {
		threads, err := s.matching(ctx, q)
		if err != nil {
			yield(store.Thread{}, err)
			return
		}
		for _, t := range slices.SortedFunc(maps.Values(threads), newestFirst) {
			if !yield(t, nil) {
				return
			}
		}
	}
}

func (s *Store) matching(ctx context.Context, q store.Query) (map[string]store.Thread, error) {
	end, err := s.last(ctx, s.allRuns())
	if err != nil {
		return nil, err
	}
	threads := map[string]store.Thread{}
	for r, err := range s.scan(ctx, span{subject: s.allRuns(), until: end.at, latest: true}) {
		if err != nil {
			return nil, err
		}
		t := r.Thread
		if r.exists() && q.Matches(&t) && (q.After == nil || newestFirst(*q.After, t) < 0) {
			threads[t.ID] = t
		} else {
			delete(threads, t.ID)
		}
	}
	return threads, nil
}

func newestFirst(a, b store.Thread) int {
	return cmp.Or(b.Updated.Compare(a.Updated), strings.Compare(a.ID, b.ID))
}

// Watch implements [store.Store]. It carries on across reconnections and changes
// of leader, and holds nothing on the server until it is iterated.
func (s *Store) Watch(ctx context.Context) (iter.Seq2[store.Thread, error], error) {
	end, err := s.last(ctx, s.allRuns())
	if err != nil {
		return nil, err
	}
	return backend.Once(func(yield func(store.Thread, error) bool) {
		for r, err := range s.scan(ctx, span{subject: s.allRuns(), after: end.at, until: forever}) {
			if !yield(r.Thread, err) {
				return
			}
		}
	}), nil
}
