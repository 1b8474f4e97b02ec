package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/steno/steno"
	"github.com/steno/steno/cmd/steno/internal/stall"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/rollout"
	"github.com/steno/steno/store"
)

// abandonedAfter is how long a file lies untouched before its open turn is lost.
const abandonedAfter = time.Hour

type importFlags struct {
	store     storeFlag
	recording recordFlags
	restore   string
}

func newImportCommand() *cobra.Command {
	var f importFlags
	cmd := &cobra.Command{
		Use:   "import [flags] [PATH...]",
		Short: "Store the sessions in Codex's own files",
		Long: `Import stores the sessions in Codex's own session files, its rollouts. A PATH is a
file, a folder to search, or - for stdin. With none, it reads all under $CODEX_HOME
(by default ~/.codex), archived ones too.

It adds only what the store lacks, so run it as often as you like, also on threads
that were recorded live or are still running. A turn without an end stays open until
its file has been untouched for an hour.

A thread that steno rm deleted is passed over. A bad file or a damaged thread is named
and does not stop the rest; the exit status is then 1.`,
		Example: `  # Store all past sessions, and see what they cost
  steno import
  steno usage --by day

  # One month's, into a store of their own
  steno import --store june.db ~/.codex/sessions/2026/06`,
		RunE: f.run,
	}
	f.store.bind(cmd)
	f.recording.bind(cmd)
	bindString(cmd, &f.restore, "restore", "store the deleted thread with the whole id `THREAD` again")
	complete(cmd, "restore", cobra.NoFileCompletions)
	return cmd
}

func (f *importFlags) run(cmd *cobra.Command, paths []string) (err error) {
	im := &importer{cmd: cmd, stderr: cmd.ErrOrStderr(), restore: f.restore, threads: map[string]time.Time{}}
	files, problems := findRollouts(paths)
	if len(files) == 0 {
		return errors.Join(problems...)
	}
	for _, problem := range problems {
		im.warn(problem)
	}
	im.total = len(files)
	im.bad = len(problems)

	ctx := cmd.Context()
	im.sink = new(importSink)
	defer suspendHolding(&im.sink.busy)()
	if err := im.sink.open(ctx, &f.store); err != nil {
		return err
	}
	defer func() { err = addError(err, im.sink.use(stall.Store.Close)) }()
	opts := &steno.Options{Emit: true, NoEphemeral: true, Offline: true, OnDamaged: func(threadID string, _ error) {
		im.warn(fmt.Errorf("passed over the damaged thread %s (steno rm --force and import --restore replace it)", threadID))
	}}
	f.recording.apply(opts)
	im.rec = steno.New(im.sink, opts)
	im.all(ctx, files)
	err = im.rec.Close(context.WithoutCancel(ctx))
	if err == nil || errors.Is(err, steno.ErrDamaged) {
		err = addError(err, im.leaseOpenTurns(context.WithoutCancel(ctx)))
	}
	im.summarize()
	_, restored := im.threads[f.restore]
	switch {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case f.restore != "" && !restored:
		return fmt.Errorf("--restore: no file holds the thread %q (give its whole id)", f.restore)
	case im.bad > 0:
		return fmt.Errorf("%s could not be imported in full", count(im.bad, "path"))
	}
	return nil
}

// An importer reads files on all cores into one recorder.
type importer struct {
	cmd     *cobra.Command
	sink    *importSink
	rec     *steno.Recorder
	stderr  io.Writer
	index   rollout.Index
	restore string

	mu               sync.Mutex
	threads          map[string]time.Time // when each one's file was last written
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
	var envelopes iter.Seq2[envelope.Envelope, error]
	written := time.Now()
	info, err := os.Stat(path)
	if path == "-" || err == nil && !info.Mode().IsRegular() {
		in, release, err := openInput(im.cmd, path)
		if err != nil {
			im.warn(err)
			return false
		}
		defer release()
		envelopes = rollout.Read(in, opts)
		prefix = in.Name + ": "
	} else {
		if err == nil {
			written = info.ModTime()
		}
		opts.Finished = time.Since(written) > abandonedAfter
		envelopes = rollout.ReadFile(path, opts)
	}
	for e, err := range envelopes {
		if err == nil && e.Kind == envelope.SessionStarted {
			err = im.begin(ctx, e.ThreadID, written)
		}
		if err != nil {
			im.warn(fmt.Errorf("%s%w", prefix, err))
			return false
		}
		if err := im.rec.Append(ctx, e); ctx.Err() != nil || im.rec.Err() != nil {
			break
		} else if err != nil {
			opts.OnBadLine(fmt.Errorf("%s: %w", path, err))
		}
	}
	return faults == 0
}

// begin is called before the recorder gets a thread from a file.
func (im *importer) begin(ctx context.Context, threadID string, written time.Time) error {
	im.mu.Lock()
	if last, seen := im.threads[threadID]; !seen || written.After(last) {
		im.threads[threadID] = written
	}
	im.mu.Unlock()
	if threadID != im.restore {
		return nil
	}
	return im.sink.use(func(s stall.Store) error { return s.Restore(ctx, threadID) })
}

// leaseOpenTurns has each open turn count as running until its file is abandoned.
func (im *importer) leaseOpenTurns(ctx context.Context) error {
	return im.sink.use(func(s stall.Store) error {
		for id, written := range im.threads {
			if time.Since(written) > abandonedAfter {
				continue
			}
			t, err := s.Thread(ctx, id)
			if err == nil && t.Running() {
				err = s.Lease(ctx, []string{id}, written.Add(abandonedAfter))
			}
			if err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrDamaged) {
				return err
			}
		}
		return nil
	})
}

func (im *importer) summarize() {
	im.clearProgress()
	warnf(im.stderr, "read %s of %s; stored %s", count(im.done, "file"), count(len(im.threads), "thread"),
		count(im.sink.store.Added(), "new envelope"))
	if n := im.rec.Stats().Removed; n > 0 {
		warnf(im.stderr, "passed over %s (--restore THREAD brings one back)", count(n, "deleted thread"))
	}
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
