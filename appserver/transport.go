package appserver

import (
	"io"

	"github.com/steno/steno/internal/capture/lines"
)

// A transport carries whole messages to and from Codex. One goroutine reads and
// one writes; any may hang up or abort, at any time and more than once.
type transport interface {
	// read returns the next message, valid until the next call. Reading goes on
	// after a [*lines.TooLongError]. Any other error says why the output ended, and
	// by then the transport has released all that it holds.
	read() ([]byte, error)
	// write sends a message, which it may append to.
	write(message []byte) error
	// hangUp asks the other side to end its output, and unblocks write.
	hangUp()
	// abort makes the output end soon, whatever the other side does.
	abort()
}

// A linePipe frames messages as lines on a pair of byte streams.
type linePipe struct {
	in  *lines.Reader
	out io.WriteCloser
}

func newLinePipe(in io.Reader, out io.WriteCloser, maxLine int) linePipe {
	return linePipe{in: lines.NewReader(in, maxLine), out: out}
}

func (p linePipe) read() ([]byte, error) { return p.in.Next() }

func (p linePipe) write(message []byte) error {
	_, err := p.out.Write(append(message, '\n'))
	return err
}

func (p linePipe) hangUp() { _ = p.out.Close() }
