package storetest

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/steno/steno/store"
)

// watch begins a watch, and returns the function that waits for its next change.
func (p *probe) watch(ctx context.Context, s store.Store) func() (store.Thread, error) {
	p.Helper()
	changes, err := s.Watch(ctx)
	p.must("Watch", err)
	next, stop := iter.Pull2(changes)
	p.Cleanup(stop)
	return func() (store.Thread, error) {
		p.Helper()
		t, err, ok := next()
		if !ok {
			p.Fatal("a watch ended without an error")
		}
		return t, err
	}
}

func (p *probe) sees(next func() (store.Thread, error), want store.Thread) {
	p.Helper()
	got, err := next()
	p.must("watching", err)
	p.equal("the next change", want, got)
}

func checkWatch(p *probe) {
	envs, s := thread("a", 4), p.open()
	p.write(s, say("before", 0, "Old."), envs[0])
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	first := p.watch(ctx, p.s)
	p.write(s, envs[1])
	second := p.watch(p.ctx, p.s)
	p.sees(first, summary(envs[:2]...))

	p.write(s, say("before", 0, "Old.")) // no change
	p.write(p.s, envs[2])
	p.sees(first, summary(envs[:3]...))
	p.sees(second, summary(envs[:3]...))

	cancel()
	if _, err := first(); !errors.Is(err, context.Canceled) {
		p.Fatalf("a watch ended with %v, want its context's error", err)
	}
	p.write(s, envs[3])
	p.sees(second, summary(envs...))
}

func checkWatchDelete(p *probe) {
	s := p.open()
	p.write(s, append(thread("a", 3), thread("b", 3)...)...)
	next := p.watch(p.ctx, p.s)
	p.must("Delete", s.Delete(p.ctx, "a"))
	p.sees(next, store.Thread{ID: "a"})

	// A reader that missed this deletion would splice two transcripts together.
	p.must("Delete", s.Delete(p.ctx, "b"))
	p.write(s, say("b", 0, "Anew."))
	p.sees(next, store.Thread{ID: "b"})
	p.sees(next, summary(say("b", 0, "Anew.")))
}

func checkSlowWatcher(p *probe) {
	const threads, length = 10, 20
	next, s := p.watch(p.ctx, p.s), p.open()
	for seq := range length {
		batch := thread("", threads)
		for i := range batch {
			batch[i] = say(fmt.Sprint(i), seq, "More.")
		}
		p.write(s, batch...)
	}
	seen := map[string]int64{}
	for done := 0; done < threads; {
		t, err := next()
		p.must("watching", err)
		if t.NextSeq <= seen[t.ID] {
			p.Fatalf("thread %s went from %d to %d", t.ID, seen[t.ID], t.NextSeq)
		}
		seen[t.ID] = t.NextSeq
		if t.NextSeq == length {
			done++
		}
	}
}
