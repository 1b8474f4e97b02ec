// Package proxy passes a client's bytes to and from Codex, and records them on the side.
//
// Each consumer, the recorder and the capture, has a queue of its own (feed.go). The recorder
// is shown the lines (record.go), and one that fails is replaced and caught up (catchup.go)
// from what the proxy has kept of each thread (threads.go).
package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver/internal/capturing"
	"github.com/steno/steno/appserver/internal/child"
	"github.com/steno/steno/internal/capture/lines"
)

const (
	defaultStall = 30 * time.Second
	chunkSize    = 64 << 10
)

// Options are appserver.ProxyOptions, which documents them.
type Options struct {
	Capture      io.Writer
	Reopen       func(context.Context) (*steno.Recorder, error)
	Check        func(context.Context) error
	Strict       bool
	Signals      <-chan os.Signal
	OnWarning    func(error)
	StallTimeout time.Duration
	MaxLine      int
}

// Run is appserver.Proxy.
func Run(ctx context.Context, rec *steno.Recorder, cmd *exec.Cmd, opts Options) error {
	switch {
	case rec == nil:
		return errors.New("starting Codex: the recorder is nil")
	case cmd == nil || cmd.Stdin == nil || cmd.Stdout == nil:
		return errors.New("starting Codex: the command needs the client's side as its Stdin and Stdout")
	case ctx.Err() != nil:
		return fmt.Errorf("starting Codex: %w", ctx.Err())
	}
	p := &proxy{Options: opts}
	if p.StallTimeout <= 0 {
		p.StallTimeout = defaultStall
	}
	if p.MaxLine <= 0 {
		p.MaxLine = lines.DefaultMax
	}
	if p.Check == nil {
		p.Check = func(context.Context) error { return nil }
	}
	if p.Strict {
		p.Reopen = nil
	}
	fromClient, toClient := cmd.Stdin, cmd.Stdout
	cmd.Stdin = nil
	codex, err := child.Start(cmd)
	if err != nil {
		return fmt.Errorf("starting Codex: %w", err)
	}
	defer codex.CloseOutput()
	session, end := context.WithCancel(ctx)
	defer end()
	p.end = end

	finish := func() {}
	if rec.Emitting() || p.Reopen != nil {
		finish = p.record(ctx, rec)
	}
	if p.Capture != nil {
		p.openFeed(ctx, "the capture", captureTo(capturing.NewWriter(p.Capture, rec.Redactor())))
	}
	go func() {
		p.pass(send, codex.Stdin, fromClient)
		codex.HangUp()
	}()
	passed := make(chan struct{})
	go func() {
		defer close(passed)
		p.pass(recv, toClient, codex)
	}()
	p.supervise(session, codex, cmd.Process, passed)

	for _, f := range p.feeds {
		f.close()
	}
	finish()
	return errors.Join(p.err(), ctx.Err())
}

// captureTo returns the consumer of the capture's feed.
func captureTo(w *capturing.Writer) func(context.Context, passedLine) error {
	return func(_ context.Context, line passedLine) error {
		switch {
		case line.tooLong != nil:
			return w.Skipped(line.dir, line.tooLong)
		case line.last:
			return w.End(line.dir)
		}
		return w.Line(line.dir, line.text)
	}
}

type proxy struct {
	Options
	end func() // ends the session

	order sync.Mutex // gives all feeds the same order
	feeds []*feed

	mu     sync.Mutex // held during a call of OnWarning
	faults []error
}

// pass copies one direction to the end of src. A chunk takes its place in the feeds
// before it is written, so that no reply can get ahead of it, but they are woken
// only afterwards. If the client hangs up, the session ends and the rest is recorded.
func (p *proxy) pass(dir direction, dst io.Writer, src io.Reader) {
	buffer := make([]byte, chunkSize)
	for {
		n, err := src.Read(buffer)
		c := chunk{dir: dir, data: slices.Clone(buffer[:n]), last: err != nil, time: time.Now()}
		p.order.Lock()
		for _, f := range p.feeds {
			f.put(c)
		}
		p.order.Unlock()
		if n > 0 {
			if _, err := dst.Write(buffer[:n]); err != nil {
				if dir == send {
					return // Codex has gone, and what follows is said to no one
				}
				dst = io.Discard
				p.end()
			}
		}
		for _, f := range p.feeds {
			f.woken.Send()
		}
		for _, f := range p.feeds {
			f.awaitRoom(dir)
		}
		if c.last {
			return
		}
	}
}

// supervise passes signals on until Codex has exited and its output has passed. A
// client that has stopped reading cannot keep alive a session that was told to end.
func (p *proxy) supervise(session context.Context, codex *child.Process, process *os.Process, passed <-chan struct{}) {
	exited := codex.Exited
	ended := session.Done()
	signals := p.Signals
	told := false // to end
	var giveUp <-chan time.Time
	for exited != nil || passed != nil {
		select {
		case signal, open := <-signals:
			if !open {
				signals = nil
				break
			}
			told = true
			if process.Signal(signal) != nil && exited != nil {
				p.end() // Windows cannot send one
			}
		case <-ended:
			ended = nil
			told = true
			codex.Abort()
		case <-exited:
			exited = nil
		case <-passed:
			passed = nil
		case <-giveUp:
			p.fault(errors.New("the last of Codex's output was neither read by the client nor recorded"))
			return
		}
		if told && exited == nil && giveUp == nil {
			giveUp = time.After(child.StrayDelay + child.KillDelay)
		}
	}
}

func (p *proxy) warn(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.OnWarning != nil {
		p.OnWarning(err)
	}
}

func (p *proxy) fault(err error) {
	p.mu.Lock()
	p.faults = append(p.faults, err)
	p.mu.Unlock()
	if p.Strict {
		p.end()
	}
	p.warn(err)
}

func (p *proxy) err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return errors.Join(p.faults...)
}
