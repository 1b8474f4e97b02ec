package watch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
)

// A reading is one pass over one source.
type reading struct {
	*intake
	source            Source
	mark              bookmark
	problems, emitted int
}

// read reports whether a source was sound. What goes wrong with the recorder is left
// for it to tell.
func (in *intake) read(ctx context.Context, source Source) (sound bool) {
	r := &reading{intake: in, source: source, mark: bookmark{Modified: time.Now()}}
	if !source.isFile() {
		r.emitAll(ctx)
		in.met(&r.mark)
		return r.problems == 0
	}
	path, err := filepath.Abs(source.Path)
	var info fs.FileInfo
	if err == nil {
		info, err = os.Stat(path)
	}
	if err != nil {
		if !in.watching || !errors.Is(err, fs.ErrNotExist) { // else it was moved under a watch
			r.problem(err)
		}
		return false
	}

	in.mu.Lock()
	r.mark = in.marks[path]
	in.mu.Unlock()
	if r.mark.Problem != "" && (!in.watching || r.mark.Place == nil && !r.mark.covers(info)) {
		r.mark = bookmark{}
	}
	// Without a place, a sound file waits for another part of its thread.
	if in.skipUnchanged && r.mark.covers(info) && (r.mark.Place != nil || r.mark.Problem != "") {
		return true
	}
	before := r.mark
	r.mark.Size = info.Size()
	r.mark.Modified = info.ModTime()
	r.mark.Finished = abandoned(info.ModTime())
	r.mark.Labels = in.labels
	r.emitAll(ctx)
	in.met(&r.mark)
	changed := !before.covers(info) || !bytes.Equal(before.Place, r.mark.Place)
	if !changed && r.emitted == 0 {
		in.passOver(&r.mark)
	} else if ctx.Err() == nil && in.rec.Err() == nil {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.marks[path] = r.mark
		in.unsaved[path] = true
	}
	return r.problems == 0
}

func (r *reading) emitAll(ctx context.Context) {
	emit := func(e envelope.Envelope) error { return r.emit(ctx, e) }
	var err error
	if r.source.Store != nil {
		err = readStore(ctx, r.source.Store, r.problem, emit)
	} else {
		err = r.readFile(ctx, emit)
	}
	if err != nil && ctx.Err() == nil && r.rec.Err() == nil {
		r.mark.Place = nil
		r.problem(err)
	}
}

func (r *reading) readFile(ctx context.Context, emit func(envelope.Envelope) error) error {
	a, err := r.source.identify(r.opts.Agents, r.mark.Agent)
	if err != nil && r.source.isFile() {
		return fmt.Errorf("%s: %w", r.source.Path, err)
	}
	if err != nil {
		return err
	}
	file := agent.File{Path: r.source.Path, Stream: r.source.Stream, Finished: r.mark.Finished, OnBadLine: r.problem}
	file.OnDrift = func(kind string) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.summary.Drift[a.Name+" "+kind]++
	}
	r.mark.Agent = a.Name
	r.mark.Place, err = a.Files.Read(ctx, file, r.mark.Place, emit)
	return err
}

func (r *reading) emit(ctx context.Context, e envelope.Envelope) error {
	threads := r.mark.Threads
	if len(threads) == 0 || threads[len(threads)-1] != e.ThreadID && !slices.Contains(threads, e.ThreadID) {
		r.mark.Threads = append(slices.Clip(threads), e.ThreadID)
		if e.ThreadID == r.opts.Restore {
			if err := r.sink.restore(ctx, e.ThreadID); err != nil {
				return err
			}
		}
	}
	r.emitted++
	err := r.rec.Append(ctx, e)
	if err != nil && ctx.Err() == nil && r.rec.Err() == nil { // only this envelope is unfit
		r.problem(fmt.Errorf("%s: %w", r.source.Path, err))
		return nil
	}
	return err
}

func (r *reading) problem(err error) {
	if !r.source.isFile() {
		err = fmt.Errorf("%s: %w", r.source.Path, err)
	}
	r.problems++
	r.mark.Problem = cmp.Or(r.mark.Problem, err.Error())
	if r.problems <= capture.MaxListed {
		r.report(err)
	}
}
