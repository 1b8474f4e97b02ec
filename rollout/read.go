package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"

	"github.com/steno/steno/envelope"
)

// Options configures [Read] and [ReadFile]. Nil means the defaults.
type Options struct {
	// Finished says that no process is writing the file, so that an open turn is
	// closed as lost and an open call as partial. By default they stay open.
	Finished bool
	// OnBadLine is told of each line that is skipped. For one of a rollout, the
	// transcript gets a gap note either way. A torn last line is one only with
	// Finished: until then the rest may be on its way.
	OnBadLine func(error)
	// OnDrift is told of each row, item or member that steno does not know, by its kind.
	OnDrift func(kind string)
	// Index spares ReadFile from listing the same folders for each of many files.
	Index *Index
}

// Read yields the envelopes of the rollout in r: recovered, unnumbered, and
// session_started first. An error ends them. It streams, and takes gzip, zstd,
// UTF-16 and pretty-printed JSON as well. The sequence can be used once.
//
// If nothing of a thread was missing or unreadable, its last envelope is a gap_closed
// note that names no gap. A recorder closes the thread's gaps by it, and does not keep it.
//
// Where the thread began in another file, the transcript gets a gap note; use
// [ReadFile] to have that file read too.
func Read(r io.Reader, opts *Options) iter.Seq2[envelope.Envelope, error] {
	return sequence(opts, func(rd *reader) error { return rd.readStream(r) })
}

// ReadFile is [Read] for the file at path, together with the others that its
// thread is made of. It looks for them in the same Codex home, else the same folder.
// The thread's name comes from the session_index.jsonl there.
//
// A revert begins a new file, so the thread's earlier files are read first. A
// review is done by a thread with a file of its own, but belongs to the thread that
// asked for it: reading either file yields that thread, with the review's bills. If the
// asker has no file, the review is a thread of its own, and only its bills are the asker's.
func ReadFile(path string, opts *Options) iter.Seq2[envelope.Envelope, error] {
	return sequence(opts, func(rd *reader) error { return rd.readFile(path) })
}

// errStopped ends a scan that has given all that is wanted.
var errStopped = errors.New("stopped")

func sequence(opts *Options, read func(*reader) error) iter.Seq2[envelope.Envelope, error] {
	return func(yield func(envelope.Envelope, error) bool) {
		rd := &reader{opts: *cmp.Or(opts, &Options{}), sink: func(e envelope.Envelope) error {
			if !yield(e, nil) {
				return errStopped
			}
			return nil
		}}
		if err := read(rd); err != nil && rd.stopped == nil {
			yield(envelope.Envelope{}, err)
		}
	}
}

// A reader hands the rows of one or more files to the thread that they are of.
type reader struct {
	opts Options
	sink func(envelope.Envelope) error
	// stopped is why no more is read: the sink's error, or errStartOver.
	stopped error
	// readsOn is whether the file is read again once it has grown.
	readsOn bool
	related *related // nil if there are no other files to look at

	thread  *thread
	threads int  // how many there have been
	damaged bool // a line was lost ahead of the first
}

func (rd *reader) emit(e envelope.Envelope) {
	e.Recovered = true
	if rd.stopped == nil {
		rd.stopped = rd.sink(e)
	}
}

func (rd *reader) readStream(in io.Reader) error {
	return rd.end(rd.read(in, "", rd.opts.Finished, position{}))
}

// errReadAsker ends the reading of a review's file, for the files of the thread that asked for it.
var errReadAsker = errors.New("the review belongs to another thread")

func (rd *reader) readFile(path string) error {
	rd.related = newRelated(cmp.Or(rd.opts.Index, new(Index)), path)
	err := rd.readParts()
	if errors.Is(err, errReadAsker) {
		rd.opts.Finished = false // that the review's file is says nothing of the asker's
		err = rd.readParts()
	}
	return rd.end(err)
}

func (rd *reader) readParts() error {
	parts := rd.related.parts
	for i, part := range parts {
		finished := rd.opts.Finished || i < len(parts)-1
		if rd.thread != nil {
			rd.thread.checkpoint = nil // it is of another file
		}
		err := withFile(part.path, func(f *os.File) error { return rd.read(f, part.path, finished, position{}) })
		if err != nil {
			return err
		}
	}
	return nil
}

// read takes in one file, which is called name in what OnBadLine is told.
func (rd *reader) read(in io.Reader, name string, finished bool, from position) error {
	s := scanner{visit: rd.visit, onBadLine: rd.badLine(name), finished: finished, from: from}
	err := s.scan(in)
	if errors.Is(err, errTorn) {
		rd.thread.Lacking = true
		return nil
	}
	return err
}

func (rd *reader) visit(r *row) error {
	if r.kind == sessionMeta {
		var h header
		if r.decode(&h) && (rd.thread == nil || !rd.thread.owns(&h)) {
			return rd.beginThread(&h, r)
		}
	}
	rd.thread.take(r)
	return rd.stopped
}

func (rd *reader) beginThread(h *header, r *row) error {
	if rd.thread != nil {
		rd.thread.end(rd.opts.Finished) // files were joined
	} else if rd.related.turnToAsker(h.asker()) {
		return errReadAsker
	}
	rd.thread = newThread(rd, h, r.at)
	rd.thread.damaged = rd.damaged
	rd.damaged = false
	rd.threads++
	return rd.stopped
}

// end finishes the last thread, and returns what ended the reading.
func (rd *reader) end(err error) error {
	if th := rd.thread; th != nil {
		th.Lacking = th.Lacking || err != nil
		th.end(rd.opts.Finished && err == nil)
	}
	return cmp.Or(rd.stopped, err)
}

func (rd *reader) badLine(name string) func(int, error) {
	prefix := name + ":"
	if name == "" {
		prefix = "line "
	}
	return func(line int, cause error) {
		if rd.thread != nil {
			rd.thread.lostLine()
		} else {
			rd.damaged = true
		}
		rd.report(fmt.Errorf("%s%d: %w", prefix, line, cause))
	}
}

func (rd *reader) report(err error) {
	if rd.opts.OnBadLine != nil {
		rd.opts.OnBadLine(err)
	}
}

func (rd *reader) drift(what string) {
	if rd.opts.OnDrift != nil {
		rd.opts.OnDrift(fmt.Sprintf("%.100s", what))
	}
}

// withFile runs use on the file at path, which it names in any error.
func withFile(path string, use func(*os.File) error) error {
	f, err := os.Open(path)
	if err == nil {
		err = use(f)
		_ = f.Close() // nothing was written
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// skim visits the rows of another file than the one being read, until visit returns an
// error. Whoever reads that file for its own sake reports its faults.
func skim(path string, visit func(*row) error) {
	s := scanner{visit: visit, onBadLine: func(int, error) {}}
	_ = withFile(path, func(f *os.File) error { return s.scan(f) })
}
