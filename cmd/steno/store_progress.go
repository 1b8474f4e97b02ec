package main

import (
	"fmt"
	"io"
	"time"
)

// A threadMeter shows on a terminal how many threads a long task has done.
type threadMeter struct {
	stderr io.Writer
	task   string
	shown  time.Time // zero while nothing is on screen
}

func (m *threadMeter) update(done, total int) {
	switch {
	case done >= total:
		m.clear()
	case time.Since(m.shown) > 100*time.Millisecond && isTerminal(m.stderr):
		m.shown = time.Now()
		_, _ = fmt.Fprintf(m.stderr, "\r%s: %d of %d threads", m.task, done, total) // it is only progress
	}
}

func (m *threadMeter) clear() {
	if !m.shown.IsZero() {
		m.shown = time.Time{}
		_, _ = fmt.Fprint(m.stderr, "\r\x1b[K") // it is only progress
	}
}
