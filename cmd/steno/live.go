package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/steno/steno"
	"github.com/steno/steno/store"
)

// liveFlags are the flags of a command that prints, stores and serves a session
// as it happens.
type liveFlags struct {
	output    outputFlags
	store     storeFlag
	noStore   bool
	site      siteFlags
	recording recordFlags
}

// bind is called after cmd.Args is set.
func (f *liveFlags) bind(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.noStore, "no-store", false, "print, and store nothing")
	f.store.bind(cmd)
	cmd.MarkFlagsMutuallyExclusive("store", "no-store")
	f.output.bind(cmd)
	f.recording.bind(cmd)
	f.site.bindServe(cmd)
}

// liveRecorder returns a recorder of a live session into o.
func (o *output) liveRecorder(stderr io.Writer) *steno.Recorder {
	o.options.StallTimeout = -1 // a pager may rest as long as it likes
	o.options.OnBadLine = func(err error) { warnf(stderr, "skipped a message from Codex: %v", err) }
	return steno.New(o.sink, &o.options)
}

// keep makes out store and serve as the flags say, and completes *threadID if it
// begins the id of a stored thread. Call release once the recorder has closed.
func (f *liveFlags) keep(ctx context.Context, out *output, stderr io.Writer, threadID *string, onPrintError func()) (release func() error, err error) {
	if f.noStore {
		return func() error { return nil }, nil
	}
	s, err := f.store.create(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w (--no-store runs without a store)", err)
	}
	if err := completeID(ctx, s, threadID); err != nil {
		return nil, addError(err, s.Close())
	}
	served, err := f.site.serve(ctx, s, stderr)
	release = func() error { return addError(served.close(), s.Close()) }
	if err != nil {
		return nil, addError(err, release())
	}
	out.stream(s, served)
	out.keep(s, onPrintError)
	return release, nil
}

// completeID leaves an id that the store does not know as it is: the agent may.
func completeID(ctx context.Context, s store.Store, id *string) error {
	if *id == "" {
		return nil
	}
	t, err := store.Resolve(ctx, s, *id)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	*id = t.ID
	return err
}
