package proxy

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver/internal/capturing"
	"github.com/steno/steno/appserver/internal/wakeup"
	"github.com/steno/steno/internal/capture/lines"
)

const (
	// feedBytes is how far a feed may fall behind before it holds up Codex's output.
	// The client gets as much again, so that an interrupt still goes out.
	feedBytes = 16 << 20
	// chunkOverhead makes tiny chunks count for the memory that they take.
	chunkOverhead = 128
)

type direction = capturing.Direction

const (
	send = capturing.Send
	recv = capturing.Recv
)

// A chunk is what one read gave.
type chunk struct {
	dir  direction
	data []byte
	last bool // its direction has ended
	time time.Time
}

// A passedLine is a line without its LF or CRLF, valid until the next.
type passedLine struct {
	dir     direction
	text    []byte
	tooLong error     // if set, there is no text
	last    bool      // it is no line, but the end of its direction
	time    time.Time // before its end was passed on
}

// A feed gives the lines of both directions to one consumer, in order, on a goroutine
// of its own. After its first failure it takes and holds up nothing.
type feed struct {
	proxy   *proxy
	name    string
	consume func(context.Context, passedLine) error
	// giveUp is called when the consumer has held up the session for patience. It must
	// make the consumer return. Both may be changed before the first chunk.
	giveUp   func(cause error)
	patience time.Duration
	ctx      context.Context // ends when the feed has failed or is closed
	cancel   func()
	once     sync.Once
	woken    wakeup.Signal

	mu       sync.Mutex
	queue    []chunk
	size     int           // of the queue and the chunks in hand
	progress chan struct{} // if someone waits, closed at the next
}

func (p *proxy) openFeed(ctx context.Context, name string, consume func(context.Context, passedLine) error) *feed {
	f := &feed{proxy: p, name: name, consume: consume, woken: wakeup.New()}
	f.ctx, f.cancel = context.WithCancel(context.WithoutCancel(ctx))
	f.giveUp = f.fail
	f.patience = p.StallTimeout
	p.feeds = append(p.feeds, f)
	go f.run()
	return f
}

// put never waits.
func (f *feed) put(c chunk) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx.Err() == nil {
		f.queue = append(f.queue, c)
		f.size = f.size + len(c.data) + chunkOverhead
	}
}

func (f *feed) run() {
	partial := [...]splitter{send: {max: f.proxy.MaxLine}, recv: {max: f.proxy.MaxLine}}
	for {
		select {
		case <-f.woken:
		case <-f.ctx.Done():
			return
		}
		f.mu.Lock()
		chunks := f.queue
		f.queue = nil
		f.mu.Unlock()
		for i, c := range chunks {
			for line := range partial[c.dir].split(c) {
				if f.ctx.Err() != nil {
					return
				}
				if err := f.consume(f.ctx, line); err != nil {
					f.fail(err)
					return
				}
				f.advance(0)
			}
			chunks[i] = chunk{}
			f.advance(len(c.data) + chunkOverhead)
		}
	}
}

func (f *feed) advance(freed int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.size -= freed
	if f.progress != nil {
		close(f.progress)
		f.progress = nil
	}
}

// step reports whether the feed was more than limit behind, and if so first waits
// for it to advance. One that has not within patience has stalled.
func (f *feed) step(limit int, patience time.Duration) (behind bool) {
	f.mu.Lock()
	behind = f.size > limit && f.ctx.Err() == nil
	if behind && f.progress == nil {
		f.progress = make(chan struct{})
	}
	progress := f.progress
	f.mu.Unlock()
	if behind {
		select {
		case <-progress:
		case <-f.ctx.Done():
		case <-time.After(patience):
			f.giveUp(fmt.Errorf("%w: the proxy waited for %v", steno.ErrStalled, patience))
		}
	}
	return behind
}

func (f *feed) awaitRoom(dir direction) {
	limit := feedBytes
	if dir == send {
		limit *= 2
	}
	for f.step(limit, f.patience) {
	}
}

// close waits for what is queued, for as long as the consumer makes progress.
func (f *feed) close() {
	f.woken.Send()
	for f.step(0, f.proxy.StallTimeout) {
	}
	f.once.Do(f.cancel)
}

func (f *feed) fail(err error) {
	f.once.Do(func() {
		f.cancel()
		f.proxy.fault(fmt.Errorf("%s has failed: %w", f.name, err))
	})
}

// A splitter is [lines.Reader] for input that is pushed.
type splitter struct {
	max  int
	held []byte // the unfinished line, unless it is too long
	size int    // of the unfinished line
}

// split yields the lines that c ends, and then the end of its direction if it is the last.
func (s *splitter) split(c chunk) iter.Seq[passedLine] {
	return func(yield func(passedLine) bool) {
		for rest, ended := c.data, true; ended; {
			var text []byte
			text, rest, ended = bytes.Cut(rest, []byte("\n"))
			s.size += len(text)
			if s.size > s.max+len("\r") {
				s.held = nil
				text = nil
			} else if !ended || len(s.held) > 0 {
				s.held = append(s.held, text...)
				text = s.held
			}
			if !ended && (!c.last || s.size == 0) {
				break
			}
			line := passedLine{dir: c.dir, text: bytes.TrimSuffix(text, []byte("\r")), time: c.time}
			if size := s.size - len(text) + len(line.text); size > s.max {
				line.text = nil
				line.tooLong = &lines.TooLongError{Size: size, Max: s.max}
			}
			s.held = nil
			s.size = 0
			if !yield(line) {
				return
			}
		}
		if c.last {
			yield(passedLine{dir: c.dir, last: true})
		}
	}
}
