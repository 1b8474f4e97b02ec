package appserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/internal/capture/lines"
)

const (
	defaultProxyStall = 30 * time.Second
	chunkSize         = 64 << 10
)

// ProxyOptions configures [Proxy]. Nil, like the zero value, means the defaults.
type ProxyOptions struct {
	// Capture gets both directions in the order in which the recorder sees them, as
	// {"dir":"send"|"recv","msg":…} with one line to each Write. It and the recorder
	// each go on if the other fails.
	Capture io.Writer
	// NoRedact and Secrets are for the capture what those of [steno.Options] are for the
	// transcript. By default the capture has no secret of a known shape, even one that is
	// split over deltas or is in base64, and no credential of a login.
	NoRedact bool
	Secrets  []*regexp.Regexp
	// Reopen, if set, is called when the recorder has failed or holds up the session,
	// and again every few seconds until it returns one that works. Proxy has detached the
	// last by then, and appends to the new one what the session's threads have done, from
	// their rollouts. The sink must be a [steno.Historian]. If the first recorder's gate is
	// closed, Reopen is called at once. Calls do not overlap.
	Reopen func(context.Context) (*steno.Recorder, error)
	// Strict ends the session at the first fault of recording. It turns Reopen off.
	Strict bool
	// Signals are passed on to Codex, which has a process group of its own.
	Signals <-chan os.Signal
	// OnWarning is told at once of each fault of recording, and of what makes the
	// transcript poorer without failing it. Calls do not overlap.
	OnWarning func(error)
	// StallTimeout is how long the recorder or the capture may hold up the session
	// before it is given up. The default is 30 s. With Reopen, a recorder has at most 2 s.
	StallTimeout time.Duration
	// MaxLine is the size in bytes of the longest message that is recorded; the
	// default is 256 MiB. A longer one passes, and leaves a gap note.
	MaxLine int
}

// Proxy runs cmd, an app-server on stdio, and records what passes through it. Set
// cmd.Stdin and cmd.Stdout to the client's side, and do not start cmd; Proxy replaces
// those two, SysProcAttr and WaitDelay. Bytes pass unchanged as they come, and
// recording follows up to 16 MiB behind.
//
// Proxy returns once Codex and its process group are gone and the recorder has been
// given everything; it does not close the last recorder. If ctx ends first, it ends
// Codex. A Read of cmd.Stdin, or a Write that was given up, may still be waiting.
//
// How Codex ended is no error, and is in cmd.ProcessState. The error says that it
// did not start, or joins ctx's error and the faults of recording: a capture that
// failed or stalled, a recorder that did and was not replaced, or a client that opted out of notifications that a
// transcript needs.
func Proxy(ctx context.Context, rec *steno.Recorder, cmd *exec.Cmd, opts *ProxyOptions) error {
	switch {
	case rec == nil:
		return errors.New("starting Codex: the recorder is nil")
	case cmd == nil || cmd.Stdin == nil || cmd.Stdout == nil:
		return errors.New("starting Codex: the command needs the client's side as its Stdin and Stdout")
	case ctx.Err() != nil:
		return fmt.Errorf("starting Codex: %w", ctx.Err())
	}
	p := &proxy{ProxyOptions: orZero(opts)}
	if p.StallTimeout <= 0 {
		p.StallTimeout = defaultProxyStall
	}
	if p.MaxLine <= 0 {
		p.MaxLine = lines.DefaultMax
	}
	if p.Strict {
		p.Reopen = nil
	}
	fromClient, toClient := cmd.Stdin, cmd.Stdout
	cmd.Stdin = nil
	codex := new(process)
	if err := codex.start(cmd); err != nil {
		return fmt.Errorf("starting Codex: %w", err)
	}
	defer func() { _ = codex.stdout.Close() }()
	session, end := context.WithCancel(ctx)
	defer end()
	p.end = end

	finish := func() {}
	if rec.Emitting() || p.Reopen != nil {
		finish = p.record(ctx, rec)
	}
	if p.Capture != nil {
		p.openFeed(ctx, "the capture", newCaptureWriter(&p.ProxyOptions).take)
	}
	go func() {
		p.pass(send, codex.out, fromClient)
		codex.hangUp()
	}()
	passed := make(chan struct{})
	go func() {
		defer close(passed)
		p.pass(recv, toClient, output{codex})
	}()
	p.supervise(session, codex, cmd.Process, passed)

	for _, f := range p.feeds {
		f.close()
	}
	finish()
	return errors.Join(p.err(), ctx.Err())
}

type proxy struct {
	ProxyOptions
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
			stir(f.woken)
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
func (p *proxy) supervise(session context.Context, codex *process, child *os.Process, passed <-chan struct{}) {
	var (
		exited, ended, signals = codex.exited, session.Done(), p.Signals
		told                   bool
		giveUp                 <-chan time.Time
	)
	for exited != nil || passed != nil {
		select {
		case signal, open := <-signals:
			if !open {
				signals = nil
			} else if told = true; child.Signal(signal) != nil && exited != nil {
				p.end() // Windows cannot send one
			}
		case <-ended:
			ended, told = nil, true
			codex.abort()
		case <-exited:
			exited = nil
		case <-passed:
			passed = nil
		case <-giveUp:
			p.fault(errors.New("the last of Codex's output was neither read by the client nor recorded"))
			return
		}
		if told && exited == nil && giveUp == nil {
			giveUp = time.After(strayDelay + killDelay)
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
