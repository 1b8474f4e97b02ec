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
	maxBadInRow  = 100_000
	maxJunkLines = 4_000_000 // far more, since one pretty-printed message has many
	maxJunkBytes = 1 << 30   // or twice the longest line allowed, if that is more
)

var errGaveUp = errors.New("gave up")

// A junkGuard is a reader that fails once too much has passed since the last sound message.
type junkGuard struct {
	in       io.Reader
	maxBytes int
	junk     struct{ frames, lines, bytes int }
}

func newJunkGuard(in io.Reader, maxLine int) *junkGuard {
	return &junkGuard{in: in, maxBytes: max(maxJunkBytes, 2*maxLine)}
}

func (g *junkGuard) Read(p []byte) (int, error) {
	switch {
	case g.junk.frames > maxBadInRow:
		return 0, fmt.Errorf("%w after more than %d bad lines in a row", errGaveUp, maxBadInRow)
	case g.junk.lines > maxJunkLines:
		return 0, fmt.Errorf("%w after more than %d lines without a message", errGaveUp, maxJunkLines)
	case g.junk.bytes > g.maxBytes:
		return 0, fmt.Errorf("%w after more than %d MiB without a message", errGaveUp, g.maxBytes>>20)
	}
	n, err := g.in.Read(p)
	g.junk.lines += bytes.Count(p[:n], []byte("\n"))
	g.junk.bytes += n
	return n, err
}

// saw takes account of one frame.
func (g *junkGuard) saw(sound bool) {
	g.junk.frames++
	if sound {
		*g = junkGuard{in: g.in, maxBytes: g.maxBytes}
	}
}
