package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/steno/steno/store"
	"github.com/steno/steno/watch"
)

type importFlags struct {
	store     storeFlag
	recording recordFlags
	restore   string
}

func newImportCommand() *cobra.Command {
	var f importFlags
	cmd := &cobra.Command{
		Use:   "import [flags] [PATH...]",
		Short: "Store the sessions in the agents' own files",
		Long: `Import stores the sessions in Codex's and Claude Code's own files. With no PATH it reads
all in their folders. A PATH is a session file, a folder to search, steno's own JSON
lines, another store, or - for stdin.

It adds only what the store lacks, so run it as often as you like, also on threads
that were recorded live or are still running. A turn without an end stays open until
its file has been untouched for an hour.

A thread that steno rm deleted is passed over. A bad file or a damaged thread is named
and does not stop the rest; the exit status is then 1.`,
		Example: `  # Store all past sessions, and see what they cost
  steno import
  steno usage --by day

  # Another machine's store, with a label
  steno import --label host=laptop laptop.db`,
		RunE: f.run,
	}
	f.store.bind(cmd)
	f.recording.bind(cmd)
	bindString(cmd, &f.restore, "restore", "store the deleted thread with the whole id `THREAD` again")
	complete(cmd, "restore", cobra.NoFileCompletions)
	return cmd
}

func (f *importFlags) run(cmd *cobra.Command, paths []string) (err error) {
	ctx, stderr := cmd.Context(), cmd.ErrOrStderr()
	found := sourceFinder{cmd: cmd}
	defer found.close()
	found.addAll(paths)
	if len(found.sources) == 0 {
		return errors.Join(found.problems...)
	}
	for _, problem := range found.problems {
		warnf(stderr, "%v", problem)
	}

	// A process that stopped in a write would keep SQLite's lock from all others.
	busy := new(sync.RWMutex)
	defer suspendHolding(busy)()
	busy.RLock()
	s, err := f.store.create(ctx)
	busy.RUnlock()
	if err != nil {
		return err
	}
	defer func() {
		busy.RLock()
		defer busy.RUnlock()
		err = addError(err, s.Close())
	}()

	bar := &progressBar{stderr: stderr, title: "Importing"}
	opts := &watch.Options{Agents: agents, Restore: f.restore, Busy: busy, OnProblem: bar.warn, OnProgress: bar.draw}
	f.recording.apply(&opts.Recorder)
	summary, err := watch.Import(ctx, s, found.sources, opts)
	bar.clear()
	summarize(stderr, s, summary)
	if bad := summary.Bad + len(found.problems); err == nil && bad > 0 {
		return fmt.Errorf("%s could not be imported in full", count(bad, "path"))
	}
	return err
}

func summarize(stderr io.Writer, s store.Store, summary watch.Summary) {
	for _, kind := range slices.Sorted(maps.Keys(summary.Drift)) {
		warnf(stderr, "drift: unknown row %.100q (%s; left out)", kind, count(summary.Drift[kind], "time"))
	}
	var added int64
	if counter, ok := s.(store.Counter); ok {
		added = counter.Added()
	}
	warnf(stderr, "read %s of %s; stored %s", count(summary.Files, "file"), count(summary.Threads, "thread"), count(added, "new envelope"))
	if summary.Removed > 0 {
		warnf(stderr, "passed over %s (--restore THREAD brings one back)", count(summary.Removed, "deleted thread"))
	}
}

// A sourceFinder turns import's arguments into sources, and keeps those open that need it.
type sourceFinder struct {
	cmd      *cobra.Command
	sources  []watch.Source
	problems []error
	closers  []func()
}

func (f *sourceFinder) addAll(paths []string) {
	if len(paths) == 0 {
		var folders []string
		f.sources, folders, f.problems = watch.FindOwn(agents)
		if len(f.sources)+len(f.problems) == 0 {
			f.problems = []error{fmt.Errorf("there are no session files in %s (set $CODEX_HOME, or name a PATH)", strings.Join(folders, ", "))}
		}
	}
	for _, path := range paths {
		if err := f.add(path); err != nil {
			f.problems = append(f.problems, err)
		}
	}
}

func (f *sourceFinder) add(path string) error {
	other := storeFlag(path)
	info, err := os.Stat(path)
	switch {
	case urlScheme.MatchString(path) || err == nil && info.Mode().IsRegular() && isSQLite(path):
		s, err := other.open(f.cmd.Context(), true)
		if err != nil {
			return err
		}
		f.closers = append(f.closers, func() { _ = s.Close() }) // nothing was written
		f.sources = append(f.sources, watch.Source{Path: "the other store", Store: s})
	case path == "-" || err == nil && !info.IsDir() && !info.Mode().IsRegular():
		in, release, err := openInput(f.cmd, path)
		if err != nil {
			return err
		}
		f.closers = append(f.closers, release)
		f.sources = append(f.sources, watch.Source{Path: in.Name, Stream: in})
	case err != nil:
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		return fmt.Errorf("%s: %w", path, err)
	case info.IsDir():
		sources, problems := watch.Find(agents, path)
		f.sources = append(f.sources, sources...)
		f.problems = append(f.problems, problems...)
	default:
		f.sources = append(f.sources, watch.Source{Path: path})
	}
	return nil
}

func (f *sourceFinder) close() {
	for _, closer := range f.closers {
		closer()
	}
}

func isSQLite(path string) bool {
	const magic = "SQLite format 3\x00"
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, int64(len(magic)))) // what cannot be read is no store
	return string(head) == magic
}
