package rollout

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/klauspost/compress/zstd"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/capture"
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
	// Index spares ReadFile from listing the same folders for each of many files.
	Index *Index
}

// ErrNotRollout is wrapped by the error for input of another kind, which says
// what it looks like.
var ErrNotRollout = errors.New("not a Codex rollout")

// errStopped unwinds the reading when the caller wants no more envelopes.
var errStopped = errors.New("stopped")

// errTorn ends the scan of a file whose last line may be completed yet.
var errTorn = errors.New("the last line is torn")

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
	return envelopes(opts, func(rd *reader) error { return rd.read(r, "", rd.opts.Finished) })
}

func envelopes(opts *Options, read func(*reader) error) iter.Seq2[envelope.Envelope, error] {
	return func(yield func(envelope.Envelope, error) bool) {
		rd := &reader{yield: yield}
		if opts != nil {
			rd.opts = *opts
		}
		err := read(rd)
		if rd.thread != nil {
			rd.thread.lacking = rd.thread.lacking || err != nil
			rd.thread.end(rd.opts.Finished && err == nil)
		}
		if err != nil && !rd.stopped {
			yield(envelope.Envelope{}, err)
		}
	}
}

// A reader hands the rows of one or more files to the thread that they are of.
type reader struct {
	opts    Options
	yield   func(envelope.Envelope, error) bool
	stopped bool
	damaged bool // a line was lost ahead of the first thread
	thread  *thread
	shelf   *shelf // nil if there are no other files to look at
}

func (rd *reader) emit(e envelope.Envelope) {
	rd.stopped = rd.stopped || !rd.yield(e, nil)
}

// read takes in one file, which is called name in what OnBadLine is told.
func (rd *reader) read(in io.Reader, name string, finished bool) error {
	err := scan(in, finished, func(r *row) error {
		switch th := rd.thread; {
		case r.Type == sessionMeta && (th == nil || !th.has(&r.Payload)):
			if th != nil {
				th.end(rd.opts.Finished) // files were joined
			}
			rd.thread = newThread(rd, r)
			rd.thread.damaged, rd.damaged = rd.damaged, false
		default:
			th.take(r)
		}
		if rd.stopped {
			return errStopped
		}
		return nil
	}, rd.badLine(name))
	if errors.Is(err, errTorn) {
		rd.thread.lacking = true
		return nil
	}
	return err
}

func (rd *reader) badLine(name string) func(int, error) {
	return func(line int, cause error) {
		if rd.thread != nil {
			rd.thread.missed()
		} else {
			rd.damaged = true
		}
		rd.report(fmt.Errorf("%s%d: %w", linePrefix(name), line, cause))
	}
}

func (rd *reader) report(err error) {
	if rd.opts.OnBadLine != nil {
		rd.opts.OnBadLine(err)
	}
}

func linePrefix(name string) string {
	if name == "" {
		return "line "
	}
	return name + ":"
}

// maxPreamble is how many lines of another kind may precede the first row.
const maxPreamble = 100

// maxWindow is the most memory that zstd data may ask for, as with zstd's own program.
const maxWindow = 128 << 20

// scan gives take each row that matters, of which the first is a session_meta,
// and bad each line that cannot be read. Unless finished, a torn last one is [errTorn].
func scan(in io.Reader, finished bool, take func(*row) error, bad func(line int, cause error)) error {
	buffered := bufio.NewReader(in)
	in = buffered
	if magic, _ := buffered.Peek(4); string(magic) == "\x28\xb5\x2f\xfd" { // a failed read fails again below
		unpacked, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return err
		}
		defer unpacked.Close()
		in = unpacked
	}
	objects, err := capture.NewObjects(in, rowOpening)
	if err != nil {
		return err
	}
	var r row
	if err := first(objects, &r, bad); err != nil {
		return err
	}
	if err := take(&r); err != nil {
		return err
	}
	var torn error // of the line before
	for tornLine := 0; ; {
		o, err := objects.Next()
		if torn != nil && (err == nil || finished) {
			bad(tornLine, torn)
			torn = nil
		}
		switch {
		case errors.Is(err, io.EOF) && torn != nil:
			return errTorn
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		if needless(o.Text) {
			continue
		}
		switch err := r.parse(o); {
		case err == nil:
			if err := take(&r); err != nil {
				return err
			}
		case o.CutShort():
			torn, tornLine = err, o.Line
		default:
			bad(o.Line, err)
		}
	}
}

// first reads up to the session_meta, or says what the file is instead.
func first(objects *capture.Objects, r *row, bad func(int, error)) error {
	looksLike := "it is empty (" + capture.HowToRollout + ")"
	var skipped []int
	for n := range maxPreamble + 1 {
		o, err := objects.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		err = r.parse(o)
		switch {
		case err == nil && r.Type == sessionMeta && r.Payload.ID != "":
			for _, line := range skipped {
				bad(line, errNoRow)
			}
			return nil
		case err == nil:
			return errors.New("the rollout does not begin with a session_meta that names its thread")
		case n == 0:
			looksLike = o.LooksLike()
		}
		if !o.Prose() { // a banner hides no row
			skipped = append(skipped, o.Line)
		}
	}
	return fmt.Errorf("%w: %s", ErrNotRollout, looksLike)
}
