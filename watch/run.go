package watch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/store"
)

const (
	// gather is how long events are collected before their files are read.
	gather = 50 * time.Millisecond
	// tick is how often a folder that does not exist yet is looked for.
	tick = 500 * time.Millisecond
	// lastWrites is how long a locked store may delay the end. The next run reads the rest again.
	lastWrites = 5 * time.Second
)

// Run takes in the sessions in the agents' own folders, and then follows the files as they
// grow, move or are rewritten, also in folders that appear later. It returns nil when ctx
// ends. After an error, which is the store's, call it again: it goes on where it was.
func Run(ctx context.Context, s store.Store, opts *Options) error {
	in, err := newIntake(ctx, s, opts)
	if err != nil {
		return err
	}
	w := &watcher{intake: in, known: map[string]Source{}, dirty: map[string]Source{}, told: map[string]bool{}}
	w.watching = true
	w.onCheckpoint = w.arrive // taking in the past may outlast many sweeps' time
	w.opts.Sweep = cmp.Or(opts.Sweep, 30*time.Second)
	w.folders = newFolders(opts.Agents, cmp.Or(opts.MaxWatches, 1024), w.reportOnce)
	defer w.folders.close()

	err = w.run(ctx)
	if ctx.Err() != nil {
		err = nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWrites)
	defer cancel()
	return cmp.Or(err, in.close(ctx), w.leave(ctx))
}

type watcher struct {
	*intake
	folders *folders
	// known has the session files by path, and dirty those that are to be read.
	known, dirty map[string]Source
	// problems are those with folders at the last sweep, and told has all that were reported.
	problems []error
	told     map[string]bool
	// indexes is the state of the agents' indexes at the last sweep.
	indexes string
}

func (w *watcher) run(ctx context.Context) error {
	ticks := time.NewTicker(tick)
	defer ticks.Stop()
	var due <-chan time.Time
	var swept time.Time
	for {
		var err error
		if time.Since(swept) >= w.opts.Sweep || w.folders.appeared() || w.indexes != indexes(w.opts.Agents) {
			err = w.sweep(ctx)
			swept = time.Now()
		} else if time.Since(w.committed) > checkpointEvery && len(w.unsaved) > 0 {
			err = w.commit(ctx)
		}
		if err != nil {
			return err
		}
	waiting:
		for {
			select {
			case <-ctx.Done():
				return nil
			case <-w.rec.Failed():
				return w.rec.Err()
			case <-ticks.C:
				break waiting
			case <-w.folders.errors: //nolint:errcheck // whatever it is, events may have been lost
				swept = time.Time{}
			case event := <-w.folders.events:
				w.note(event)
				if due == nil && len(w.dirty) > 0 {
					due = time.After(gather)
				}
			case <-due:
				due = nil
				if err := w.readDirty(ctx); err != nil {
					return err
				}
			}
		}
	}
}

// note marks the session files that an event may concern.
func (w *watcher) note(event fsnotify.Event) {
	if source, ok := w.known[event.Name]; ok {
		w.dirty[event.Name] = source
		return
	}
	a := w.folders.agentOf(event.Name)
	if a == nil || !event.Has(fsnotify.Create) {
		return
	}
	// Only the agent knows whether the new name is a session's, or holds some.
	folder := event.Name
	if !w.folders.watchTree(folder) {
		folder = filepath.Dir(folder)
	}
	sources, _ := find(a, folder) // the next sweep reports what is wrong
	for _, source := range sources {
		if _, ok := w.known[source.Path]; !ok {
			w.known[source.Path] = source
			w.dirty[source.Path] = source
		}
	}
}

func (w *watcher) readDirty(ctx context.Context) error {
	sources := distinct(slices.Collect(maps.Values(w.dirty)))
	clear(w.dirty)
	return w.readAll(ctx, sources)
}

// sweep looks at every file. The watches are set first, so that nothing falls between.
func (w *watcher) sweep(ctx context.Context) error {
	w.folders.rewatch()
	sources, _, problems := FindOwn(w.opts.Agents)
	for _, err := range problems {
		w.reportOnce(err)
	}
	clear(w.known)
	for _, source := range sources {
		w.known[source.Path] = source
	}
	w.problems = problems
	if err := w.arrive(ctx); err != nil {
		return err
	}
	now := indexes(w.opts.Agents)
	w.skipUnchanged = now == w.indexes
	w.indexes = now
	if err := w.readAll(ctx, sources); err != nil {
		return err
	}
	w.skipUnchanged = true
	w.opts.OnProgress = nil // only taking in the past is worth a bar

	for path, mark := range w.marks {
		if _, exists := w.known[path]; !exists && w.folders.agentOf(path) != nil && len(problems) == 0 {
			delete(w.marks, path)
			w.unsaved[path] = true
		} else if !mark.Finished {
			w.folders.watchFile(path)
		}
	}
	clear(w.threads)
	return w.commit(ctx)
}

// indexes returns text that is not empty, and changes whenever an agent's index does.
func indexes(agents agent.Table) string {
	state := "indexes"
	for _, a := range agents {
		indexed, ok := a.Files.(agent.Indexed)
		if !ok {
			continue
		}
		for _, path := range indexed.Indexes() {
			if info, err := os.Stat(path); err == nil {
				state += fmt.Sprint(" ", info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	return state
}

func (w *watcher) reportOnce(err error) {
	if !w.told[err.Error()] {
		w.told[err.Error()] = true
		w.report(err)
	}
}
