package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/steno/steno"
)

// MaxListed is how many bad lines a replay reports one by one.
const MaxListed = 20

// A File is an input, and the name that errors call it by.
type File struct {
	Name string
	io.Reader
}

// A Capture is the traffic to replay, and how to read it.
type Capture struct {
	// Stream is what the server wrote, or both directions.
	Stream File
	// Client is what the client wrote, if that is a file of its own. Nothing says
	// how the two interleave, so a request is played right before its response, and
	// an answer right after the server's request.
	Client File
	// MaxLine is the most bytes in one message; 0 means 256 MiB.
	MaxLine int
	// OnBadLine, if set, is told of the first [MaxListed] lines that are skipped,
	// unless the file turns out to be no capture at all.
	OnBadLine func(*LineError)
	// IgnoreBanner says that prose above the first message is no bad line.
	IgnoreBanner bool
	// OnMismatch, if set, is told of the first sign that Client is incomplete or
	// belongs to another stream.
	OnMismatch func(*LineError)
}

// A LineError reports a line that was skipped.
type LineError struct {
	File string
	Line int
	Err  error
}

func (e *LineError) Error() string {
	if e.Line == 0 { // Err has the number
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *LineError) Unwrap() error { return e.Err }

// Replay writes the transcript of c to sink, through a recorder with the given
// options, of which it sets Emit, Offline and OnBadLine. The BadLines of the
// stats are those of both files.
//
// A stream with no message of a server is a [*FormatError]. If reading fails or
// ctx ends, Replay still finishes the transcript of what it has read, however
// slow the sink is, and then returns that error. If the sink fails, Replay does not
// wait for a read of the stream that is under way.
func Replay(ctx context.Context, c Capture, sink steno.Sink, options steno.Options) (steno.Stats, error) {
	p := &player{Capture: c, threads: threadSet{}}
	options.Emit = true
	options.Offline = true
	options.OnBadLine = func(err error) { p.rejected = err }
	p.rec = steno.New(sink, &options)

	err := p.play(ctx)
	// A transcript that was not delivered matters more than why it is short.
	err = cmp.Or(p.rec.Close(context.WithoutCancel(ctx)), err)
	stats := p.rec.Stats()
	stats.BadLines = p.badLines
	return stats, err
}

type player struct {
	Capture
	rec     *steno.Recorder
	client  *clientFile // nil without one
	threads threadSet

	rejected error // why the recorder took the latest line for bad
	badLines int64
	// Until a server's message has shown the file to be a capture, reports wait.
	proven   bool
	waiting  []*LineError
	evidence evidence
}

func (p *player) play(ctx context.Context) error {
	if p.Client.Reader != nil {
		skip := func(m Message) {
			if opening := p.client == nil; !opening || !p.banner(&m) {
				p.skip(p.Client, m)
			}
		}
		var err error
		p.client, err = openClient(p.Client, p.MaxLine, skip)
		if err != nil {
			return p.Client.failed(err)
		}
	}
	steady := context.WithoutCancel(ctx) // a message is recorded whole or not at all
	in, stop := readAhead(ctx, p.Stream, p.MaxLine)
	defer stop()
	for {
		select {
		case <-p.rec.Failed():
			return p.rec.Err()
		case b := <-in.full:
			for i := range b.messages {
				if err := p.deliver(steady, &b.messages[i]); err != nil {
					return err
				}
			}
			if b.err != nil {
				return p.end(ctx, b.err)
			}
			in.free <- b
		}
	}
}

// end returns what it means that reading the stream gave err.
func (p *player) end(ctx context.Context, err error) error {
	switch {
	case errors.Is(err, ctx.Err()):
		return err // which is not the file's doing
	case errors.Is(err, errGaveUp) && !p.proven && p.evidence.looksLike != "":
		return p.end(ctx, io.EOF) // what the file is says more
	case !errors.Is(err, io.EOF):
		return p.Stream.failed(err)
	case !p.proven:
		return p.Stream.failed(&FormatError{Missing: "app-server", LooksLike: cmp.Or(p.evidence.looksLike, emptyFile)})
	case p.client != nil:
		return p.Client.failed(p.client.finish())
	default:
		return nil
	}
}

func (f File) failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", f.Name, err)
}

func (p *player) deliver(ctx context.Context, m *Message) error {
	switch {
	case m.Sent && m.Kind != Invalid:
		p.client = nil // the stream has the client's side itself, and in its true order
		p.evidence.add(*m)
		return p.rec.Sent(ctx, m.Text)
	case m.Kind == Response:
		if m.connect && p.proven { // captures were concatenated
			if err := p.rec.End(ctx); err != nil {
				return err
			}
		}
		if err := p.sendCounterpart(ctx, m); err != nil {
			return err
		}
	case m.Kind == Request:
		if err := p.receive(ctx, m); err != nil {
			return err
		}
		return p.sendCounterpart(ctx, m)
	}
	return p.receive(ctx, m)
}

func (p *player) sendCounterpart(ctx context.Context, m *Message) error {
	if p.client == nil {
		return nil
	}
	text, err := p.client.counterpart(*m)
	if err != nil {
		return p.Client.failed(err)
	}
	if p.OnMismatch != nil && m.Kind == Response {
		if err := p.threads.check(text, m.Text); err != nil {
			p.OnMismatch(&LineError{File: p.Stream.Name, Line: m.Line, Err: fmt.Errorf("%s %w", p.Client.Name, err)})
			p.OnMismatch = nil
		}
	}
	if text == nil {
		return nil
	}
	return p.rec.Sent(ctx, text)
}

// receive shows the recorder even a bad line, since that may leave a gap.
func (p *player) receive(ctx context.Context, m *Message) (err error) {
	p.rejected = nil
	if m.Text == nil {
		err = p.rec.Missed(ctx, m.Err)
	} else {
		err = p.rec.Received(ctx, m.Text)
	}
	m.Err = cmp.Or(m.Err, p.rejected)
	switch {
	case m.Err != nil:
		if !p.proven {
			p.evidence.add(*m)
		}
		if p.proven || !p.banner(m) {
			p.skip(p.Stream, *m)
		}
	case !p.proven:
		p.proven = true
		p.report()
	}
	return err
}

// banner reports whether a bad line above a file's first message is to be ignored.
func (p *player) banner(m *Message) bool {
	return p.IgnoreBanner && Object{Text: string(m.Text)}.Prose()
}

func (p *player) skip(f File, m Message) {
	p.badLines++
	if p.badLines <= MaxListed && p.OnBadLine != nil {
		p.waiting = append(p.waiting, &LineError{File: f.Name, Line: m.Line, Err: m.Err})
	}
	if p.proven {
		p.report()
	}
}

func (p *player) report() {
	for _, err := range p.waiting {
		p.OnBadLine(err)
	}
	p.waiting = nil
}
