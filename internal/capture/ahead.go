package capture

import (
	"context"
	"io"
)

// The bounds of what is read ahead: how many batches, and what one holds.
const (
	batchesAhead  = 16
	batchBytes    = 256 << 10
	batchMessages = 4096
)

// An ahead reads messages on a goroutine of its own, so that reading and unpacking
// a file keep one core busy and mapping it another. Its owner takes each batch from
// full, and gives it back to free.
type ahead struct {
	full, free chan *batch
	stopped    chan struct{}

	file io.Reader
	next *batch // being filled
}

type batch struct {
	messages []Message
	text     []byte // holds theirs
	err      error  // why no batch follows
}

// readAhead reads file until that fails, ctx ends or stop is called. A read of the
// file cannot be cancelled, so stop does not wait: the goroutine ends with that read.
func readAhead(ctx context.Context, file io.Reader, maxLine int) (_ *ahead, stop func()) {
	a := &ahead{
		full: make(chan *batch, batchesAhead), free: make(chan *batch, batchesAhead), stopped: make(chan struct{}),
		file: file, next: &batch{},
	}
	for range batchesAhead - 1 {
		a.free <- &batch{}
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		err := a.collect(ctx, maxLine)
		a.next.err = err
		a.send()
	}()
	return a, func() {
		cancel()
		close(a.stopped)
	}
}

func (a *ahead) collect(ctx context.Context, maxLine int) error {
	in, err := NewReader(a, maxLine)
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		m, err := in.Next()
		if err != nil {
			return err
		}
		a.add(m)
	}
	return ctx.Err()
}

// Read reads the file, after sending what has collected, since it may wait for long.
func (a *ahead) Read(p []byte) (int, error) {
	if len(a.next.messages) > 0 {
		a.send()
	}
	select {
	case <-a.stopped:
		return 0, io.ErrClosedPipe // the file is its owner's again
	default:
		return a.file.Read(p)
	}
}

// add takes m, whose text may change once it returns.
func (a *ahead) add(m Message) {
	if len(a.next.text)+len(m.Text) > batchBytes || len(a.next.messages) == batchMessages {
		a.send()
		if len(m.Text) > batchBytes {
			a.lend(m)
			return
		}
	}
	b := a.next
	if m.Text != nil {
		b.text = append(b.text, m.Text...)
		m.Text = b.text[len(b.text)-len(m.Text):]
	}
	b.messages = append(b.messages, m)
}

// lend sends a long message uncopied, and waits until its batch has come round again.
func (a *ahead) lend(m Message) {
	a.next.messages = append(a.next.messages, m)
	for range batchesAhead {
		a.send()
	}
	*a.next = batch{}
}

func (a *ahead) send() {
	select {
	case a.full <- a.next:
	case <-a.stopped:
	}
	select {
	case b := <-a.free:
		b.messages = b.messages[:0]
		b.text = b.text[:0]
		a.next = b
	case <-a.stopped:
		a.next = &batch{}
	}
}
