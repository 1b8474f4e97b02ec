// Package child runs a program on pipes, and leaves none of its descendants behind.
package child

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"time"
)

const (
	// KillDelay is how long an aborted Codex has to stop its commands, which run in
	// process groups of their own, before it is killed.
	KillDelay = time.Second
	// StrayDelay is how long a pipe may stay open and silent after Codex has
	// exited, held by some process that left the group.
	StrayDelay = 2 * time.Second
)

// A Process is a running child. Reading gives its stdout, which ends once the child has
// exited and all that it wrote is read.
type Process struct {
	Stdin io.WriteCloser
	// Exited is closed once the child is reaped and its group killed.
	Exited chan struct{}
	// Status is the error of waiting for the child. It is set before Exited is closed.
	Status error

	group  group
	stdout *os.File
}

// Start runs cmd in a group of its own, with pipes for its stdin and stdout.
func Start(cmd *exec.Cmd) (*Process, error) {
	// Not cmd.StdoutPipe: Wait would close it with output still unread.
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = childStdout.Close() }()

	p := &Process{stdout: stdout, Exited: make(chan struct{})}
	cmd.Stdout = childStdout
	cmd.WaitDelay = KillDelay
	p.Stdin, err = cmd.StdinPipe()
	if err == nil {
		p.group, err = startGroup(cmd)
	}
	if err != nil {
		_ = stdout.Close()
		return nil, err
	}
	go p.reap(cmd)
	return p, nil
}

// reap waits for the child and ends what it leaves behind: where the child is the
// npm launcher, that can be Codex itself.
func (p *Process) reap(cmd *exec.Cmd) {
	if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
		p.Status = err
	}
	p.group.end()
	close(p.Exited)
	p.boundRead()
}

// PID returns the id of the child and of its group.
func (p *Process) PID() int { return p.group.pid }

// HangUp ends the child's input.
func (p *Process) HangUp() { _ = p.Stdin.Close() }

// Abort hangs up, kills the child after [KillDelay], and returns once it has exited.
func (p *Process) Abort() {
	p.HangUp()
	select {
	case <-p.Exited:
	case <-time.After(KillDelay):
		p.group.end()
		<-p.Exited
	}
}

// CloseOutput frees the pipe that Read reads.
func (p *Process) CloseOutput() { _ = p.stdout.Close() }

func (p *Process) Read(b []byte) (int, error) {
	select {
	case <-p.Exited:
		p.boundRead()
	default:
	}
	n, err := p.stdout.Read(b)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = io.EOF
	}
	return n, err
}

// boundRead gives the present or next read of stdout a deadline. Where pipes have
// none, on Windows, no process can leave the group.
func (p *Process) boundRead() { _ = p.stdout.SetReadDeadline(time.Now().Add(StrayDelay)) }
