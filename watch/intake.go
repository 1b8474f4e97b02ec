package watch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/store"
)

// checkpointEvery is how much work a kill can undo.
const checkpointEvery = 2 * time.Second

// An intake reads sources on all cores into one recorder, and bookmarks the files.
type intake struct {
	opts   Options
	sink   *sink
	rec    *steno.Recorder
	labels string
	// watching has a file's problem told once, and not each time that the file is met.
	watching bool
	// skipUnchanged spares the files whose size and time are as bookmarked.
	skipUnchanged bool
	// onCheckpoint, if set, is called every so often during a long reading.
	onCheckpoint func(context.Context) error

	mu    sync.Mutex
	marks map[string]bookmark
	// unsaved has the paths whose bookmarks the store does not have yet.
	unsaved map[string]bool
	// threads has when the file of each thread that was met was last written.
	threads map[string]time.Time
	// removed has the deleted threads that have bookmarks, and passedOver those of them
	// whose files were met unchanged.
	removed, passedOver map[string]bool
	damaged             map[string]bool
	summary             Summary
	committed           time.Time
}

func newIntake(ctx context.Context, s store.Store, opts *Options) (*intake, error) {
	in := &intake{
		opts: *opts, sink: &sink{store: s, busy: cmp.Or(opts.Busy, new(sync.RWMutex))},
		unsaved: map[string]bool{}, threads: map[string]time.Time{}, removed: map[string]bool{}, damaged: map[string]bool{},
		passedOver: map[string]bool{}, summary: Summary{Drift: map[string]int{}}, committed: time.Now(),
	}
	if len(opts.Recorder.Labels) > 0 {
		in.labels = fmt.Sprint(opts.Recorder.Labels)
	}
	if err := in.sink.use(func() error { return in.load(ctx) }); err != nil {
		return nil, err
	}
	recorder := opts.Recorder
	recorder.Emit = true
	recorder.NoEphemeral = true
	recorder.Offline = true
	// Each batch costs a commit and a sync, and nobody waits for a single envelope.
	recorder.BufferCount = cmp.Or(recorder.BufferCount, 4096)
	recorder.BufferBytes = cmp.Or(recorder.BufferBytes, 8<<20)
	recorder.OnDamaged = in.onDamaged
	in.rec = steno.New(in.sink, &recorder)
	return in, nil
}

// load reads the bookmarks, and drops those of files whose threads the store is to get again.
func (in *intake) load(ctx context.Context) (err error) {
	in.marks, err = loadBookmarks(ctx, in.sink.store)
	if err != nil || len(in.marks) == 0 {
		return err
	}
	stored := map[string]bool{}
	for t, err := range in.sink.store.List(ctx, store.Query{}) {
		if err != nil && !errors.Is(err, store.ErrDamaged) {
			return err
		}
		stored[t.ID] = true
	}
	for path, mark := range in.marks {
		for _, id := range mark.Threads {
			if !stored[id] {
				at, err := in.sink.removed(ctx, id)
				if err != nil {
					return err
				}
				in.removed[id] = !at.IsZero()
			}
			if id == in.opts.Restore || !stored[id] && !in.removed[id] || mark.Labels != in.labels && in.labels != "" {
				delete(in.marks, path)
			}
		}
	}
	return nil
}

// readAll returns once the recorder has been given all of sources, or has failed.
func (in *intake) readAll(ctx context.Context, sources []Source) error {
	var readers sync.WaitGroup
	defer readers.Wait()
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	done := 0
	for _, source := range sources {
		slots <- struct{}{}
		if err := cmp.Or(ctx.Err(), in.rec.Err()); err != nil {
			return err
		}
		readers.Go(func() {
			defer func() { <-slots }()
			sound := in.read(ctx, source)
			in.mu.Lock()
			defer in.mu.Unlock()
			in.summary.Files++
			if !sound {
				in.summary.Bad++
			}
			done++
			if in.opts.OnProgress != nil {
				in.opts.OnProgress(done, len(sources))
			}
		})
		if time.Since(in.committed) > checkpointEvery {
			if err := in.checkpoint(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *intake) checkpoint(ctx context.Context) error {
	if err := in.commit(ctx); err != nil || in.onCheckpoint == nil {
		return err
	}
	return in.onCheckpoint(ctx)
}

func (in *intake) report(err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.opts.OnProblem != nil {
		in.opts.OnProblem(err)
	}
}

func (in *intake) onDamaged(threadID string, _ error) {
	in.report(fmt.Errorf("passed over the damaged thread %s (steno rm --force and import --restore replace it)", threadID))
	in.mu.Lock()
	defer in.mu.Unlock()
	in.damaged[threadID] = true
}

func (in *intake) met(mark *bookmark) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, id := range mark.Threads {
		if last, ok := in.threads[id]; !ok || mark.Modified.After(last) {
			in.threads[id] = mark.Modified
		}
	}
}

func (in *intake) passOver(mark *bookmark) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, id := range mark.Threads {
		if in.removed[id] {
			in.passedOver[id] = true
		}
	}
}

// commit bookmarks what has been read, once it is stored. It has each open turn count as
// running until its file is abandoned.
func (in *intake) commit(ctx context.Context) error {
	in.committed = time.Now()
	in.mu.Lock()
	read := map[string]bookmark{}
	for path := range in.unsaved {
		read[path] = in.marks[path]
	}
	clear(in.unsaved)
	in.mu.Unlock()
	if err := in.rec.Flush(ctx); err != nil {
		return err
	}

	in.mu.Lock()
	damaged := maps.Clone(in.damaged)
	in.mu.Unlock()
	marks := map[string][]byte{}
	for path, mark := range read {
		if mark.Modified.IsZero() { // the file is gone
			marks[path] = nil
			continue
		}
		if i := slices.IndexFunc(mark.Threads, func(id string) bool { return damaged[id] }); i >= 0 {
			mark.Place = nil
			mark.Problem = "the stored thread " + mark.Threads[i] + " is damaged"
		}
		marks[path], _ = json.Marshal(mark) // only a year past 9999 fails, and is read again
		if !mark.Finished {
			if err := in.sink.lease(ctx, mark.Threads, mark.Modified.Add(abandonedAfter)); err != nil {
				return err
			}
		}
	}
	return in.sink.setBookmarks(ctx, owner(filesSet), marks)
}

// close stores and bookmarks all that was read.
func (in *intake) close(ctx context.Context) error {
	unsaved := in.commit(ctx)
	return cmp.Or(in.rec.Close(ctx), unsaved)
}
