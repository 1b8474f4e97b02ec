// Package render writes transcripts for people to read.
//
// The text format only ever appends, so it suits a pipe as well as a terminal.
// What is later reverted or superseded is marked where that becomes known.
// [Text.Show] and [Markdown] start from an [Outline], in which that is already gone.
package render

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/transcript"
)

// Options configure a [Text].
type Options struct {
	// Color allows escape sequences for colour and weight.
	Color bool
	// Live writes text and output as it streams. Without it, ephemerals are ignored.
	Live bool
}

// Text is a sink that writes the text format, for any number of threads. It
// keeps no content of finished items, and is safe for concurrent use.
type Text struct {
	mu sync.Mutex
	page
	live   bool
	closed bool
	stored func(context.Context, string, int64) iter.Seq2[envelope.Envelope, error]

	threads []*thread
	byID    map[string]*thread

	// floor is the item whose block the page ends in, if more of it may follow.
	floor   *transcript.Item
	streams map[*transcript.Item]*stream
	waiting []*stream // have more to show once the floor is free
}

// A thread is a fold, with the numbers that the reader knows it and its turns by.
type thread struct {
	*transcript.Thread
	number int
	next   int64 // the seq after the last one written
	turns  map[*transcript.Turn]int
}

// NewText returns a Text that writes to w.
func NewText(w io.Writer, opts Options) *Text {
	return &Text{
		page:    page{out: bufio.NewWriter(w), color: opts.Color},
		live:    opts.Live,
		byID:    map[string]*thread{},
		streams: map[*transcript.Item]*stream{},
	}
}

// Follow says that t is given only what is new to a store. The rest of a thread is
// then folded in from its history, without being printed. Call it before Write.
func (t *Text) Follow(history func(ctx context.Context, threadID string, from int64) iter.Seq2[envelope.Envelope, error]) {
	t.stored = history
}

// Write prints batch, and holds nothing back in a buffer. After an error of the
// writer, every call returns that error.
func (t *Text) Write(ctx context.Context, batch []envelope.Envelope) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return errors.New("render: write after Close")
	}
	for i := range batch {
		if e := &batch[i]; t.live || !e.Ephemeral {
			t.foldStored(ctx, e)
			t.add(e)
			t.catchUp()
		}
	}
	return t.out.Flush()
}

// Close prints the bill and what the transcript lacks, once, and nothing if no
// envelope came. It does not close the writer.
func (t *Text) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.closed && len(t.threads) > 0 {
		t.bill()
		t.verdict()
	}
	t.closed = true
	return t.out.Flush()
}

// foldStored folds in what lies between e and the envelope before it. What cannot
// be read is then reported as missing.
func (t *Text) foldStored(ctx context.Context, e *envelope.Envelope) {
	if t.stored == nil || e.Ephemeral {
		return
	}
	th := t.thread(e.ThreadID)
	if e.Seq > th.next {
		for earlier, err := range t.stored(ctx, e.ThreadID, th.next) {
			if err != nil || earlier.Seq >= e.Seq {
				break
			}
			c := th.Add(earlier)
			if earlier.Kind == envelope.TurnStarted && !c.Skipped {
				th.numberTurn(c.Turn)
			}
			for _, item := range c.Vanished {
				t.withdraw(th, item, c.Superseded)
			}
		}
	}
	th.next = e.Seq + 1
}

func (t *Text) add(e *envelope.Envelope) {
	th := t.thread(e.ThreadID)
	c := th.Add(*e)
	for _, f := range c.Findings {
		t.heading(th, alarm, problem(f))
	}
	for _, item := range c.Vanished {
		t.withdraw(th, item, c.Superseded)
	}
	t.print(th, e, c)
}

func (t *Text) print(th *thread, e *envelope.Envelope, c transcript.Change) {
	switch {
	case c.Skipped:
	case c.Item == nil:
		t.event(th, e, c)
	case c.Turn.Reverted:
		t.endStream(c.Item)
	case e.Ephemeral:
		t.snapshot(th, c.Item, e)
	case e.Kind == envelope.ToolCall:
		t.call(th, c)
	case e.Kind == envelope.ToolResult:
		t.result(th, c)
	case e.Kind == envelope.SystemNote:
		t.note(th, e)
	default:
		t.message(th, c)
	}
}

func (t *Text) thread(id string) *thread {
	th := t.byID[id]
	if th == nil {
		th = t.adopt(id, new(transcript.Thread))
		th.Outline = true
	}
	return th
}

func (t *Text) adopt(id string, fold *transcript.Thread) *thread {
	th := newThread(fold, len(t.threads)+1)
	t.threads = append(t.threads, th)
	t.byID[id] = th
	return th
}

func newThread(fold *transcript.Thread, number int) *thread {
	return &thread{Thread: fold, number: number, turns: map[*transcript.Turn]int{}}
}

// heading starts a block. Once there are several threads, it says whose.
func (t *Text) heading(th *thread, st style, s string) {
	t.floor = nil
	t.paragraph()
	if th != nil && len(t.threads) > 1 {
		t.styled(threadStyles[(th.number-1)%len(threadStyles)], fmt.Sprintf("[%d]", th.number))
		t.put(" ")
	}
	t.line(st, s)
}

var threadStyles = []style{dim, yellow, green, cyan}

// threadName returns what the reader knows a thread by.
func (t *Text) threadName(id string) string {
	if th := t.byID[id]; th != nil {
		return fmt.Sprintf("[%d]", th.number)
	}
	return id
}
