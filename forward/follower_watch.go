package forward

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/steno/steno/store"
)

const (
	auditEvery = 5 * time.Minute
	auditChunk = 1000
)

// watchStore tells the follower of each thread that grows.
func (f *Follower) watchStore() {
	wait := retries
	for {
		err := f.watchOnce()
		if f.ctx.Err() != nil {
			return
		}
		if errors.Is(err, store.ErrReplaced) {
			f.opts.Logger.Error("forwarding has lost the store", "cause", err)
			return
		}
		f.opts.Logger.Warn("forwarding has lost the store, and will try again", "cause", err)
		wait.Sleep(f.ctx)
	}
}

func (f *Follower) watchOnce() error {
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	changes, err := f.store.Watch(ctx)
	if err != nil {
		return err
	}
	if err := f.list(ctx); err != nil && !errors.Is(err, store.ErrDamaged) {
		return err
	}
	for t, err := range changes {
		if err != nil {
			return err
		}
		f.note(t)
	}
	return errors.New("its watch has ended")
}

func (f *Follower) list(ctx context.Context) error {
	for t, err := range f.store.List(ctx, store.Query{}) {
		if err != nil {
			return err
		}
		f.note(t)
	}
	return nil
}

// note takes a thread's state in the store.
func (f *Follower) note(state store.Thread) {
	f.mu.Lock()
	defer f.mu.Unlock()
	t := f.thread(state.ID)
	t.inTurn = state.Running()
	t.inDoubt = state.NextSeq > 0 && (t.inDoubt || t.contradicts(&state))
	if state.NextSeq == 0 { // deleted
		t.next = 0
		t.fault = nil
		f.broadcast()
		return
	}
	t.next = max(t.next, state.NextSeq)
	f.schedule(t)
}

// runAudits lets the workers start, once a destination that can has said where it stands.
func (f *Follower) runAudits() {
	wait := retries
	for {
		err := f.auditOnce()
		if f.ctx.Err() != nil {
			return
		}
		f.changeTrials(func() { f.trials.auditErr = err })
		if err != nil {
			wait.Sleep(f.ctx)
			continue
		}
		wait = retries
		f.mu.Lock()
		f.audited = true
		f.broadcast()
		f.mu.Unlock()
		signal(f.work)
		select {
		case <-f.audit:
		case <-time.After(auditEvery):
		case <-f.ctx.Done():
		}
	}
}

func (f *Follower) auditOnce() error {
	auditor, ok := f.destination.(Auditor)
	if !ok {
		return nil
	}
	f.mu.Lock()
	believed := map[string]int64{}
	for id, t := range f.threads {
		if t.next > 0 {
			believed[id] = t.Delivered
		}
	}
	f.mu.Unlock()
	chunks := slices.Collect(slices.Chunk(slices.Sorted(maps.Keys(believed)), auditChunk))
	if len(chunks) == 0 {
		chunks = [][]string{{}} // so that a wrong address or token shows at once
	}
	for _, ids := range chunks {
		positions, err := auditor.Positions(f.ctx, ids)
		if err != nil {
			return err
		}
		f.mu.Lock()
		for id, position := range positions {
			// A thread that has been delivered to meanwhile has had a newer answer.
			if t := f.threads[id]; t != nil && t.Delivered == believed[id] && position != cmp.Or(t.Held, t.Delivered) {
				// The last envelope is left to send, so that the destination compares it.
				t.bookmark = bookmark{Delivered: max(min(position, t.next-1), 0), State: t.State}
				f.unsaved[id] = true
				f.schedule(t)
			}
		}
		f.mu.Unlock()
	}
	return nil
}
