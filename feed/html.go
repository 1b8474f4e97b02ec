package feed

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/feed/internal/digest"
	"github.com/steno/steno/feed/internal/viewer"
	"github.com/steno/steno/prices"
	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
	"github.com/steno/steno/transcript"
)

// HTMLOptions configure [WriteHTML].
type HTMLOptions struct {
	// Prices are the built-in ones by default.
	Prices *prices.List
	// Allow, if set, is asked about each sub-agent. One that it refuses is neither in the
	// file nor in its bill.
	Allow func(store.Thread) bool
}

// A fileThread is all that the viewer would ask a feed about one thread.
type fileThread struct {
	Thread    thread              `json:"thread"`
	Summary   *digest.Summary     `json:"summary"`
	Changes   *digest.Changes     `json:"changes"`
	Envelopes []envelope.Envelope `json:"envelopes"`
	Trees     viewer.Trees        `json:"trees"`

	fold transcript.Thread
}

// WriteHTML writes t and its sub-agents as one HTML file, which reads like the viewer and
// loads nothing. Where no script runs, it shows the transcripts alone. Turns that were taken
// back are left out. If a thread cannot be read, nothing is written. opts may be nil.
func WriteHTML(ctx context.Context, w io.Writer, s store.Store, t store.Thread, opts *HTMLOptions) error {
	opts = cmp.Or(opts, &HTMLOptions{})
	family, err := allowedFamily(ctx, s, t, opts.Allow)
	if err != nil {
		return err
	}
	var names report.SubagentNames
	var threads []*fileThread
	var plain []viewer.Plain
	for _, member := range family {
		read, err := readFileThread(ctx, s, member, opts)
		if err != nil {
			return err
		}
		read.Thread.Name = names.Of(ctx, s, member)
		threads = append(threads, read)
		plain = append(plain, viewer.NewPlain(read.Thread.shownName(), &read.fold, read.Trees))
	}
	return viewer.WriteFile(w, threads[0].Thread.shownName(), plain, threads)
}

func readFileThread(ctx context.Context, s store.Store, t store.Thread, opts *HTMLOptions) (*fileThread, error) {
	family, err := allowedFamily(ctx, s, t, opts.Allow)
	if err != nil {
		return nil, err
	}
	read := &fileThread{Trees: viewer.Trees{}}
	read.Thread, err = withState(ctx, s, t)
	if err != nil {
		return nil, err
	}
	read.Summary, err = digest.NewSummary(ctx, s, family, opts.Prices)
	if err != nil {
		return nil, err
	}
	read.Changes, err = digest.ReadChanges(ctx, s, t.ID)
	if err != nil {
		return nil, err
	}
	for e, err := range span(ctx, s, t.ID, 0, t.NextSeq) {
		if err != nil {
			return nil, err
		}
		read.fold.Add(*e)
		if !slices.Contains(read.Summary.Reverted, e.TurnID) {
			read.Envelopes = append(read.Envelopes, *e)
			read.Trees.Add(e)
		}
	}
	// The store's prompt is the first, even if that was taken back.
	if !slices.ContainsFunc(read.Envelopes, func(e envelope.Envelope) bool { return strings.HasPrefix(e.Text, t.Prompt) }) {
		read.Thread.Prompt = ""
	}
	return read, nil
}

// allowedFamily returns t, and then those of its sub-agents that allow, if set, lets through.
func allowedFamily(ctx context.Context, s store.Store, t store.Thread, allow func(store.Thread) bool) ([]store.Thread, error) {
	family, err := report.Family(ctx, s, t)
	refused := func(member store.Thread) bool { return member.ID != t.ID && allow != nil && !allow(member) }
	return slices.DeleteFunc(family, refused), err
}
