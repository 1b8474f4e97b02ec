package capture

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// How much may pass with no sound message before a file is given up. A small
// archive can unpack without end, and skipping all of it would never finish.
const (
	maxBadInRow = 100_000
	maxDryLines = 4_000_000 // far more, since one pretty-printed message has many
	maxDryBytes = 1 << 30   // or twice the longest line allowed, if that is more
)

var errDrought = errors.New("gave up")

// A drought is a reader that counts what has passed since the last sound message.
type drought struct {
	in       io.Reader
	maxBytes int

	bad, lines, bytes int
}

func newDrought(in io.Reader, maxLine int) *drought {
	return &drought{in: in, maxBytes: max(maxDryBytes, 2*maxLine)}
}

func (d *drought) Read(p []byte) (int, error) {
	switch {
	case d.bad > maxBadInRow:
		return 0, fmt.Errorf("%w after more than %d bad lines in a row", errDrought, maxBadInRow)
	case d.lines > maxDryLines:
		return 0, fmt.Errorf("%w after more than %d lines without a message", errDrought, maxDryLines)
	case d.bytes > d.maxBytes:
		return 0, fmt.Errorf("%w after more than %d MiB without a message", errDrought, d.maxBytes>>20)
	}
	n, err := d.in.Read(p)
	d.lines, d.bytes = d.lines+bytes.Count(p[:n], []byte("\n")), d.bytes+n
	return n, err
}

// saw takes account of one frame.
func (d *drought) saw(sound bool) {
	if d.bad++; sound {
		d.bad, d.lines, d.bytes = 0, 0, 0
	}
}
