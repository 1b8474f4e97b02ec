// Package report answers questions about a store.
//
// Use [Threads] or [List] to find threads, [Bill] for what they cost, and [Verify] to
// learn whether they are whole.
package report

import (
	"context"
	"errors"
	"iter"

	"github.com/steno/steno/store"
)

// A Tree is a thread with its sub-agents, newest first. Forks are no part of it.
type Tree struct {
	store.Thread
	// State is "running", "unrecorded", how the latest turn ended, "ended" or "idle".
	State     string  `json:"state"`
	Subagents []*Tree `json:"subagents,omitempty"`
}

// Walk yields t and all under it, parents first, each with its depth.
func (t *Tree) Walk() iter.Seq2[int, *Tree] {
	return func(yield func(int, *Tree) bool) { t.walk(0, yield) }
}

func (t *Tree) walk(depth int, yield func(int, *Tree) bool) bool {
	if !yield(depth, t) {
		return false
	}
	for _, sub := range t.Subagents {
		if !sub.walk(depth+1, yield) {
			return false
		}
	}
	return true
}

// IsSubagent reports whether another thread spawned t.
func IsSubagent(t store.Thread) bool { return t.ParentID != "" && !t.Fork }

// Family returns t and all its sub-agents, parents first.
func Family(ctx context.Context, s store.Store, t store.Thread) (family []store.Thread, _ error) {
	tree, err := (&forest{store: s, placed: map[string]bool{}}).grow(ctx, t)
	if err != nil {
		return nil, err
	}
	for _, member := range tree.Walk() {
		family = append(family, member.Thread)
	}
	return family, nil
}

// Threads returns the threads that match q; with an error, those that came before it.
func Threads(ctx context.Context, s store.Store, q store.Query) (threads []store.Thread, _ error) {
	for t, err := range s.List(ctx, q) {
		if err != nil {
			return threads, err
		}
		threads = append(threads, t)
	}
	return threads, nil
}

// ListOptions configure [List].
type ListOptions struct {
	// Query selects the trees that have a thread which matches it.
	Query store.Query
	// Limit is the most trees; 0 means all.
	Limit int
	// Once lists the whole store once, for one in which any listing costs as much.
	Once bool
}

// List returns trees by their latest update, and reads no further than it must.
// A sub-agent whose parent is not stored heads a tree of its own.
func List(ctx context.Context, s store.Store, opts ListOptions) ([]*Tree, error) {
	f := &forest{store: s, placed: map[string]bool{}}
	newest := s.List(ctx, opts.Query)
	if opts.Once || opts.Limit == 0 && opts.Query.Since.IsZero() {
		all, err := Threads(ctx, s, store.Query{})
		if err != nil {
			return nil, err
		}
		newest = f.preload(all, opts.Query)
	}
	trees := []*Tree{}
	for t, err := range newest {
		if err != nil {
			return nil, err
		}
		if f.placed[t.ID] {
			continue
		}
		root, err := f.climb(ctx, t)
		if err != nil {
			return nil, err
		}
		if f.placed[root.ID] { // t was spawned during this listing
			continue
		}
		tree, err := f.grow(ctx, root)
		if err != nil {
			return nil, err
		}
		if trees = append(trees, tree); len(trees) == opts.Limit {
			break
		}
	}
	return trees, nil
}

// A forest places each thread once, even if parents form a ring.
type forest struct {
	store    store.Store
	placed   map[string]bool
	children map[string][]store.Thread // nil unless preloaded
}

func (f *forest) preload(all []store.Thread, q store.Query) iter.Seq2[store.Thread, error] {
	f.children = map[string][]store.Thread{}
	for _, t := range all {
		if IsSubagent(t) {
			f.children[t.ParentID] = append(f.children[t.ParentID], t)
		}
	}
	return func(yield func(store.Thread, error) bool) {
		for _, t := range all {
			if q.Matches(&t) && !yield(t, nil) {
				return
			}
		}
	}
}

func (f *forest) climb(ctx context.Context, t store.Thread) (store.Thread, error) {
	for passed := map[string]bool{}; IsSubagent(t) && !passed[t.ID]; {
		passed[t.ID] = true
		parent, err := f.store.Thread(ctx, t.ParentID)
		if errors.Is(err, store.ErrNotFound) {
			break
		} else if err != nil {
			return t, err
		}
		t = parent
	}
	return t, nil
}

func (f *forest) grow(ctx context.Context, t store.Thread) (_ *Tree, err error) {
	f.placed[t.ID] = true
	children := f.children[t.ID]
	if f.children == nil {
		if children, err = Threads(ctx, f.store, store.Query{ParentID: t.ID}); err != nil {
			return nil, err
		}
	}
	dead, err := store.Unrecorded(ctx, f.store, t)
	if err != nil {
		return nil, err
	}
	tree := &Tree{Thread: t, State: state(t, dead)}
	for _, child := range children {
		if child.Fork || f.placed[child.ID] {
			continue
		}
		sub, err := f.grow(ctx, child)
		if err != nil {
			return nil, err
		}
		tree.Subagents = append(tree.Subagents, sub)
	}
	return tree, nil
}

func state(t store.Thread, dead bool) string {
	switch {
	case t.Ended:
		return "ended"
	case dead:
		return unrecorded
	case t.Running():
		return "running"
	case t.TurnEnd != "":
		return string(t.TurnEnd)
	}
	return "idle"
}
