package rpc

import (
	"errors"
	"io"
	"os/exec"

	"github.com/steno/steno/appserver/internal/child"
	"github.com/steno/steno/internal/capture/lines"
)

// A Transport carries whole messages to and from Codex. One goroutine receives and
// one sends; any may hang up or abort, at any time and more than once.
type Transport interface {
	// Receive returns the next message, valid until the next call. Reading goes on
	// after a [*lines.TooLongError]. Any other error says why the output ended, and
	// by then the transport has freed all that it holds.
	Receive() ([]byte, error)
	// Send sends a message, which it may append to.
	Send(message []byte) error
	// HangUp asks the other side to end its output, and unblocks Send.
	HangUp()
	// Abort makes the output end soon, whatever the other side does.
	Abort()
}

// Stdio is the transport to a child: one message a line.
type Stdio struct {
	*child.Process
	lines  *lines.Reader
	stderr tail
}

// StartStdio starts cmd, and keeps the end of its stderr for an [ExitError].
func StartStdio(cmd *exec.Cmd, maxLine int) (*Stdio, error) {
	s := new(Stdio)
	cmd.Stderr = &s.stderr
	process, err := child.Start(cmd)
	if err != nil {
		return nil, err
	}
	s.Process = process
	s.lines = lines.NewReader(process, maxLine)
	return s, nil
}

// Receive implements [Transport].
func (s *Stdio) Receive() ([]byte, error) {
	line, err := s.lines.Next()
	if err == nil || tooLong(err) {
		return line, err
	}
	s.Abort()
	s.CloseOutput()
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return nil, &ExitError{Err: s.Status, Stderr: s.stderr.String()}
}

// Send implements [Transport].
func (s *Stdio) Send(message []byte) error {
	_, err := s.Stdin.Write(append(message, '\n'))
	return err
}

func tooLong(err error) bool {
	_, ok := errors.AsType[*lines.TooLongError](err)
	return ok
}
