package main

import (
	"context"
	"runtime/debug"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/steno/steno/internal/backoff"
	"github.com/steno/steno/store"
	"github.com/steno/steno/watch"
)

type watchFlags struct {
	store     storeFlag
	recording recordFlags
	site      siteFlags
}

func newWatchCommand() *cobra.Command {
	var f watchFlags
	cmd := &cobra.Command{
		Use:   "watch [flags]",
		Short: "Store every Codex and Claude Code session on this machine, as it happens",
		Long: `Take in the sessions in the agents' own folders, and follow their files until Ctrl-C.
After a restart it reads only what is new. steno service install runs it at login,
and steno status says how it is doing.`,
		Example: `  steno watch --serve 7836
  steno watch --forward https://steno.example --label host=laptop`,
		Args:              onlyFlags,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.run,
	}
	f.bind(cmd)
	return cmd
}

func (f *watchFlags) bind(cmd *cobra.Command) {
	f.store.bind(cmd)
	f.recording.bind(cmd)
	f.site.bindServe(cmd)
}

// run fails only if it cannot start. After a later fault, it opens the store anew.
func (f *watchFlags) run(cmd *cobra.Command, _ []string) error {
	ctx, stderr := cmd.Context(), cmd.ErrOrStderr()
	bar := &progressBar{stderr: stderr, title: "Taking in"}
	opts := &watch.Options{Agents: agents, Busy: new(sync.RWMutex), OnProblem: bar.warn, OnProgress: bar.draw}
	defer suspendHolding(opts.Busy)()
	f.recording.apply(&opts.Recorder)
	// It rests for days with every file's bookmark in memory, which Go would let double.
	defer debug.SetGCPercent(debug.SetGCPercent(30))
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go returnMemory(ctx)

	started := false
	wait := backoff.Wait{Next: time.Second, Limit: 30 * time.Second}
	for {
		err := f.withStore(ctx, cmd, func(ctx context.Context, s store.Store) error {
			if !started {
				warnf(stderr, "watching until Ctrl-C")
			}
			started = true
			return watch.Run(ctx, s, opts)
		})
		if !started || ctx.Err() != nil {
			bar.clear()
			return err
		}
		bar.warn(err)
		if !wait.Sleep(ctx) {
			return nil
		}
	}
}

func (f *watchFlags) withStore(ctx context.Context, cmd *cobra.Command, use func(context.Context, store.Store) error) (err error) {
	s, err := f.store.create(ctx)
	if err != nil {
		return err
	}
	defer func() { err = addError(err, s.Close()) }()
	served, err := f.site.serve(ctx, s, cmd.ErrOrStderr())
	defer func() { err = addError(err, served.close()) }()
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return use(ctx, s) })
	// Recording learns of a replaced store only when it next writes, which is late for a viewer.
	if served.server != nil {
		group.Go(func() error { return served.wait(ctx, s) })
	}
	return group.Wait()
}

// returnMemory gives back what each sweep has used, which Go would keep, until ctx ends.
func returnMemory(ctx context.Context) {
	ticks := time.Tick(10 * time.Second)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			debug.FreeOSMemory()
		}
	}
}
