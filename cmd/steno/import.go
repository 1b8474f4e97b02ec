package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/rollout"
)

// abandonedAfter is how long a file lies untouched before its open turn is lost.
const abandonedAfter = time.Hour

func newImportCommand() *cobra.Command {
	var where storeFlag
	var redact redactFlags
	cmd := &cobra.Command{
		Use:   "import [flags] [PATH...]",
		Short: "Store the sessions in Codex's own files",
		Long: `Import stores the sessions in Codex's own session files, its rollouts. A PATH is a
file, a folder to search, or - for stdin. With none, it reads all under $CODEX_HOME
(by default ~/.codex), archived ones too.

It adds only what the store lacks, so run it as often as you like, also on threads
that were recorded live or are still running. A turn without an end stays open until
its file has been untouched for an hour.

A bad file is named and does not stop the rest; the exit status is then 1.`,
		Example: `  # Store all past sessions, and see what they cost
  steno import
  steno usage --by day

  # One month's, into a store of their own
  steno import --store june.db ~/.codex/sessions/2026/06`,
		RunE: func(cmd *cobra.Command, paths []string) error { return importPaths(cmd, &where, &redact, paths) },
	}
	where.bind(cmd)
	redact.bind(cmd)
	return cmd
}

func importPaths(cmd *cobra.Command, where *storeFlag, redact *redactFlags, paths []string) (err error) {
	im := &importer{cmd: cmd, stderr: cmd.ErrOrStderr(), threads: map[string]bool{}}
	files, problems := findRollouts(paths)
	if len(files) == 0 {
		return errors.Join(problems...)
	}
	for _, problem := range problems {
		im.warn(problem)
	}
	im.total, im.bad = len(files), len(problems)

	ctx := cmd.Context()
	s, err := where.create(ctx)
	if err != nil {
		return err
	}
	defer func() { err = addError(err, s.Close()) }()
	opts := &steno.Options{Emit: true, NoEphemeral: true, Offline: true, StallTimeout: storeStall}
	redact.apply(opts)
	im.rec = steno.New(s, opts)
	im.all(ctx, files)
	err = im.rec.Close(context.WithoutCancel(ctx))
	im.clearProgress()
	warnf(im.stderr, "read %s of %s; stored %s", count(im.done, "file"), count(len(im.threads), "thread"),
		count(im.rec.Stats().Canonical, "new envelope"))
	switch {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case im.bad > 0:
		return fmt.Errorf("%s could not be imported in full", count(im.bad, "path"))
	}
	return nil
}

// An importer reads files on all cores into one recorder.
type importer struct {
	cmd    *cobra.Command
	rec    *steno.Recorder
	stderr io.Writer
	index  rollout.Index

	mu               sync.Mutex
	threads          map[string]bool
	total, done, bad int
	shown            time.Time // when progress was last drawn; zero if it is not on screen
}

func (im *importer) all(ctx context.Context, files []string) {
	var wg sync.WaitGroup
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	for _, path := range files {
		if slots <- struct{}{}; ctx.Err() != nil || im.rec.Err() != nil {
			break
		}
		wg.Go(func() {
			im.finished(im.file(ctx, path))
			<-slots
		})
	}
	wg.Wait()
}

// file imports one file, and reports whether it was sound. What goes wrong with the
// recorder is left for its Close to tell.
func (im *importer) file(ctx context.Context, path string) (sound bool) {
	faults, prefix := 0, ""
	opts := &rollout.Options{Index: &im.index, OnBadLine: func(err error) {
		if faults++; faults <= capture.MaxListed {
			im.warn(fmt.Errorf("%s%w", prefix, err))
		}
	}}
	if info, err := os.Stat(path); err == nil {
		opts.Finished = time.Since(info.ModTime()) > abandonedAfter
	}
	envelopes := rollout.ReadFile(path, opts)
	if path == "-" {
		in, release := interruptible(ctx, im.cmd.InOrStdin())
		defer release()
		envelopes, prefix = rollout.Read(in, opts), "stdin: "
	}
	for e, err := range envelopes {
		if err != nil {
			im.warn(fmt.Errorf("%s%w", prefix, err))
			return false
		}
		if e.Kind == envelope.SessionStarted {
			im.mu.Lock()
			im.threads[e.ThreadID] = true
			im.mu.Unlock()
		}
		if err := im.rec.Append(ctx, e); ctx.Err() != nil || im.rec.Err() != nil {
			break
		} else if err != nil {
			opts.OnBadLine(fmt.Errorf("%s: %w", path, err))
		}
	}
	return faults == 0
}

func (im *importer) finished(sound bool) {
	im.mu.Lock()
	defer im.mu.Unlock()
	if im.done++; !sound {
		im.bad++
	}
	if time.Since(im.shown) > 100*time.Millisecond && isTerminal(im.stderr) {
		im.shown = time.Now()
		_, _ = fmt.Fprintf(im.stderr, "\rImporting: %d of %d files", im.done, im.total) // it is only progress
	}
}

func (im *importer) warn(err error) {
	im.mu.Lock()
	defer im.mu.Unlock()
	im.clearProgress()
	warnf(im.stderr, "%v", err)
}

func (im *importer) clearProgress() {
	if !im.shown.IsZero() {
		im.shown = time.Time{}
		_, _ = fmt.Fprint(im.stderr, "\r\x1b[K") // it is only progress
	}
}
