package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
)

// lastWords is how long a run that was given up may still spend on printing.
const lastWords = 500 * time.Millisecond

type runFlags struct {
	codex, model, cwd, resume string
	liveFlags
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
	cmd.Flags().StringVar(&f.codex, "codex", "codex", "the Codex program `BIN`")
	cmd.Flags().StringVar(&f.model, "model", "", "use the model `M` (default Codex's own choice)")
	cmd.Flags().StringVar(&f.cwd, "cwd", "", "work in the folder `DIR` (default this one, or the resumed thread's)")
	cmd.Flags().StringVar(&f.resume, "resume", "", "go on with the thread `THREAD`: its id, or a prefix of a stored one")
	cmd.Flags().BoolVar(&f.noStore, "no-store", false, "only print the transcript")
	f.store.bind(cmd)
	cmd.MarkFlagsMutuallyExclusive("store", "no-store")
	f.output.bind(cmd)
	f.site.bindServe(cmd)
	complete(cmd, "model", cobra.NoFileCompletions)
	complete(cmd, "resume", f.store.completeThread)
	complete(cmd, "cwd", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, prompt string) (err error) {
	if cmd.Flags().Changed("resume") && f.resume == "" {
		return usagef("--resume needs the id of a thread")
	}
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
	release, err := f.keep(ctx, &out, stderr, &f.resume, interrupt)
	if err != nil {
		return err
	}
	defer func() { err = addError(err, release()) }()
	out.options.StallTimeout = -1 // a pager may rest as long as it likes
	out.options.OnBadLine = func(err error) { warnf(stderr, "skipped a line from Codex: %v", err) }
	rec := steno.New(out.sink, &out.options)

	codex, err := appserver.Spawn(ctx, rec, &appserver.Options{Binary: f.codex, Env: codexEnv(), ClientVersion: version()})
	if errors.Is(err, exec.ErrNotFound) {
		err = fmt.Errorf("%w (install Codex, or name it with --codex)", err)
	} else if err == nil {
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
			if errors.Is(last, syscall.EPIPE) && rec.Err() != nil && !f.noStore {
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
		thread, err = codex.ResumeThread(ctx, f.resume, opts)
	} else {
		thread, err = codex.StartThread(ctx, opts)
	}
	if err == nil {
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

// addError joins two errors, unless one of them only repeats the other.
func addError(err, next error) error {
	switch {
	case next == nil || errors.Is(err, next):
		return err
	case err == nil || errors.Is(next, err):
		return next
	}
	return errors.Join(err, next)
}
