package jetstream

import (
	"context"
	"errors"
	"maps"
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/steno/steno/store"
	"github.com/steno/steno/store/internal/backend"
)

// upgrade gives each thread of format 1 a head of the present format, and last marks the
// stream. The old runs stay as they are, so it can stop anywhere. A stream that is full,
// or that the user may not write, is read as it is.
func (s *Store) upgrade(ctx context.Context, progress func(done, total int)) error {
	config := s.stream.CachedInfo().Config
	if config.Metadata[formatKey] == strconv.Itoa(format) {
		return nil
	}
	err := s.refreshAll(ctx, progress, func(head *run) bool { return head.format < format })
	if err == nil {
		config.Metadata = maps.Clone(config.Metadata)
		config.Metadata[formatKey] = strconv.Itoa(format)
		err = s.retry(ctx, func(ctx context.Context) error {
			_, err := s.js.UpdateStream(ctx, config)
			return err
		})
	}
	if errors.Is(err, nats.ErrPermissionViolation) || hasCode(err, codeStoreFailed) || hasCode(err, codeNoStorage) || hasCode(err, codeOverLimit) {
		return nil
	}
	return err
}

// Check implements [store.Checker].
func (s *Store) Check(ctx context.Context) error {
	if err := errors.Join(s.catalog.Check(ctx), s.index.Check(ctx)); err != nil {
		return err
	}
	return backend.CheckDerived(ctx, s)
}

// Rebuild implements [store.Checker].
func (s *Store) Rebuild(ctx context.Context) error {
	if err := s.refreshAll(ctx, nil, func(*run) bool { return true }); err != nil {
		return err
	}
	return errors.Join(s.catalog.Drop(ctx), s.index.Drop(ctx))
}

// refreshAll refreshes the threads whose heads are wanted, but for damaged ones.
func (s *Store) refreshAll(ctx context.Context, progress func(done, total int), wanted func(*run) bool) error {
	end, err := s.lastSequence(ctx, s.allRuns())
	if err != nil {
		return err
	}
	var ids []string
	for head, err := range s.scan(ctx, span{subject: s.allRuns(), until: end, latest: true}) {
		if err != nil {
			return err
		}
		if head.exists() && wanted(&head) {
			ids = append(ids, head.Thread.ID)
		}
	}
	for i, id := range ids {
		err := errFenced
		for errors.Is(err, errFenced) {
			err = s.refresh(ctx, id)
		}
		if err != nil && !errors.Is(err, store.ErrDamaged) && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if progress != nil {
			progress(i+1, len(ids))
		}
	}
	return nil
}

// refresh derives a thread's summary anew. If the head's differs, or is of an earlier
// format, it adds a run without envelopes.
func (s *Store) refresh(ctx context.Context, threadID string) error {
	head, err := s.last(ctx, s.runsOf(threadID))
	if err != nil || !head.exists() {
		return err
	}
	r := head.follower()
	r.Thread, err = s.summarize(ctx, &head)
	if err != nil || head.format == format && backend.SameSummary(r.Thread, head.Thread) {
		return err
	}
	return s.commit(ctx, threadID, &r)
}

func (s *Store) summarize(ctx context.Context, head *run) (t store.Thread, err error) {
	for line, err := range s.read(ctx, head.Thread.ID, head, 0) {
		if err != nil {
			return t, err
		}
		e, err := backend.Decode(line, head.Thread.ID, t.NextSeq)
		if err != nil {
			return t, err
		}
		t.Add(e)
	}
	return t, nil
}
