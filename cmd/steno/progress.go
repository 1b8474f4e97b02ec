package main

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// A progressBar shows how many files are done, on a terminal. It is not safe for concurrent use.
type progressBar struct {
	stderr io.Writer
	title  string
	drawn  time.Time // zero if it is not on screen
}

func (b *progressBar) draw(done, total int) {
	const width = 24
	switch {
	case done == total:
		b.clear()
	case time.Since(b.drawn) > 100*time.Millisecond && isTerminal(b.stderr):
		b.drawn = time.Now()
		full := width * done / total
		bar := strings.Repeat("█", full) + strings.Repeat("░", width-full)
		_, _ = fmt.Fprintf(b.stderr, "\r%s: %s %d of %d files", b.title, bar, done, total) // it is only progress
	}
}

func (b *progressBar) clear() {
	if !b.drawn.IsZero() {
		b.drawn = time.Time{}
		_, _ = fmt.Fprint(b.stderr, "\r\x1b[K") // it is only progress
	}
}

// warn writes a message above the bar.
func (b *progressBar) warn(err error) {
	b.clear()
	warnf(b.stderr, "%v", err)
}
