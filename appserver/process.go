package appserver

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/steno/steno/internal/capture/lines"
)

const (
	// killDelay is how long an aborted Codex has to stop its commands, which run in
	// process groups of their own, before it is killed.
	killDelay = time.Second
	// strayDelay is how long a pipe may stay open and silent after Codex has
	// exited, held by some process that left the group.
	strayDelay = 2 * time.Second
)

// A process is the transport to a child, over its stdin and stdout.
type process struct {
	linePipe
	group  group
	stdout *os.File
	stderr tail

	exited chan struct{} // closed once the child is reaped and its group killed
	status error         // set before exited is closed
}

func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// startProcess starts a child whose output is read as lines, and the end of whose
// stderr is kept.
func startProcess(cmd *exec.Cmd, maxLine int) (*process, error) {
	p := new(process)
	cmd.Stderr = &p.stderr
	if err := p.start(cmd); err != nil {
		return nil, err
	}
	p.linePipe = newLinePipe(output{p}, p.out, maxLine)
	return p, nil
}

// start runs cmd in a group of its own, with pipes for its stdin and stdout.
func (p *process) start(cmd *exec.Cmd) error {
	// Not cmd.StdoutPipe: Wait would close it with output still unread.
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = childStdout.Close() }()

	p.stdout, p.exited = stdout, make(chan struct{})
	cmd.Stdout, cmd.WaitDelay = childStdout, killDelay
	if p.out, err = cmd.StdinPipe(); err == nil {
		p.group, err = startGroup(cmd)
	}
	if err != nil {
		_ = stdout.Close()
		return err
	}
	go p.reap(cmd)
	return nil
}

// reap waits for the child and ends what it leaves behind: where the child is the
// npm launcher, that can be Codex itself.
func (p *process) reap(cmd *exec.Cmd) {
	if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
		p.status = err
	}
	p.group.end()
	close(p.exited)
	p.boundRead()
}

func (p *process) read() ([]byte, error) {
	line, err := p.linePipe.read()
	if _, tooLong := errors.AsType[*lines.TooLongError](err); err == nil || tooLong {
		return line, err
	}
	p.abort()
	_ = p.stdout.Close()
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return nil, &ExitError{Err: p.status, Stderr: p.stderr.String()}
}

func (p *process) abort() {
	p.hangUp()
	select {
	case <-p.exited:
	case <-time.After(killDelay):
		p.group.end()
		<-p.exited
	}
}

// boundRead gives the present or next read of stdout a deadline. Where pipes have
// none, on Windows, no process can leave the group.
func (p *process) boundRead() { _ = p.stdout.SetReadDeadline(time.Now().Add(strayDelay)) }

// output is a process's stdout, which ends when the process has, and all that it
// wrote is read.
type output struct{ *process }

func (o output) Read(b []byte) (int, error) {
	select {
	case <-o.exited:
		o.boundRead()
	default:
	}
	n, err := o.stdout.Read(b)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = io.EOF
	}
	return n, err
}
