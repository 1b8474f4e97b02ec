package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/steno/steno/appserver"
)

// lastWords is how long a run that was given up may still spend on printing.
const lastWords = 500 * time.Millisecond

type runFlags struct {
	codex, model, cwd, resume string
	liveFlags
	started atomic.Value // the thread's id, once Codex has given it
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] PROMPT",
		Short: "Run one turn on Codex, and store and print its transcript",
		Long: `Run one turn on Codex, with your own Codex configuration, and store and print its
transcript. Whatever Codex asks approval for is declined.

Ctrl-C interrupts the turn and still finishes the transcript; a second Ctrl-C gives
up at once. The exit status is 0 only if the turn completed.`,
		Example: `  steno run "Fix the failing test."

  # Go on with a thread, and keep the envelopes
  steno run --resume THREAD "Now update the docs." > transcript.jsonl`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("run takes one prompt, in quotes, and got %s", count(len(args), "argument"))
			}
			if strings.TrimSpace(args[0]) == "" {
				return errors.New("the prompt is empty")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	bindCodex(cmd, &f.codex)
	bindString(cmd, &f.model, "model", "use the model `M` (default Codex's own choice)")
	bindString(cmd, &f.cwd, "cwd", "work in the folder `DIR` (default this one, or the resumed thread's)")
	bindString(cmd, &f.resume, "resume", "go on with the thread `THREAD`: its id, or a prefix of a stored one")
	f.bind(cmd)
	complete(cmd, "model", cobra.NoFileCompletions)
	complete(cmd, "resume", f.store.completeThread)
	complete(cmd, "cwd", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, prompt string) (err error) {
	cwd, err := workFolder(f.cwd)
	if err != nil {
		return fmt.Errorf("--cwd: %w", err)
	}
	// ctx ends at the first Ctrl-C, which ends the turn. Finishing takes patience.
	ctx, stderr := cmd.Context(), cmd.ErrOrStderr()
	patience, stop := untilSecondSignal(ctx)
	defer stop()

	out := f.output.open(cmd.OutOrStdout(), true)
	ctx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	f.started.Store("")
	f.site.runThread = func() string { return f.started.Load().(string) }
	release, err := f.keep(ctx, &out, stderr, &f.resume, interrupt)
	if err != nil {
		return err
	}
	defer func() { err = addError(err, release()) }()
	f.recording.apply(&out.options)
	rec := out.liveRecorder(stderr)

	codex, err := appserver.Spawn(ctx, rec, &appserver.Options{Binary: f.codex, Env: codexEnv(), ClientVersion: version()})
	if err = adviseInstall(err); err == nil {
		err = f.turn(ctx, codex, &appserver.ThreadOptions{Model: f.model, Cwd: cwd}, prompt)
		err = addError(err, codex.Close(patience))
	}

	printing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(patience, func() { time.AfterFunc(lastWords, cancel) })()
	err = addError(err, rec.Close(printing))
	if printing.Err() == nil {
		// Off this goroutine, so that giving up also works while stdout is full.
		finished := make(chan error, 1)
		go func() { finished <- out.finish() }()
		select {
		case last := <-finished:
			if readerLeft(last) && rec.Err() != nil && !f.noStore {
				last = nil // which would silence the store's fault
			}
			err = addError(err, last)
		case <-printing.Done():
		}
	}
	if patience.Err() != nil {
		return errors.New("gave up on Codex; the transcript may be incomplete")
	}
	reportDrift(stderr, rec.Stats())
	return err
}

// turn runs the turn. If ctx ends first, closing codex interrupts it.
func (f *runFlags) turn(ctx context.Context, codex *appserver.Conn, opts *appserver.ThreadOptions, prompt string) (err error) {
	var thread *appserver.Thread
	if f.resume != "" {
		opts.Labels = f.recording.labels // the recorder labels only a thread that is new to the store
		thread, err = codex.ResumeThread(ctx, f.resume, opts)
		if errors.As(err, new(*appserver.Error)) && len(f.resume) < 32 { // too short for a UUID
			err = fmt.Errorf("%w (--resume takes a whole id, or the start of one that steno list shows)", err)
		}
	} else {
		thread, err = codex.StartThread(ctx, opts)
	}
	if err == nil {
		f.started.Store(thread.ID())
		_, err = thread.Run(ctx, prompt)
	}
	if ctx.Err() != nil && err != nil {
		return errors.New("interrupted") // not ctx's error, which would silence those added to it
	}
	return err
}

// workFolder returns the absolute path of dir, or "" for "". Codex itself would
// accept a folder that does not exist.
func workFolder(dir string) (string, error) {
	if dir == "" {
		return "", nil
	}
	if info, err := os.Stat(dir); err != nil {
		return "", err
	} else if !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", dir)
	}
	return filepath.Abs(dir)
}

// untilSecondSignal returns a context that outlives the first Ctrl-C and ends at
// the second. From here on no Ctrl-C kills this process, which must end Codex first.
func untilSecondSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer cancel()
		for range 2 {
			select {
			case <-signals:
			case <-ctx.Done():
			}
		}
	}()
	return ctx, cancel
}
