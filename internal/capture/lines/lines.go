// Package lines reads lines of any length in bounded memory.
package lines

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
)

// DefaultMax is the longest line that is read unless another limit is given.
const DefaultMax = 256 << 20

const bufferSize = 128 << 10

// A TooLongError reports a line that was skipped. Reading may go on after it.
type TooLongError struct {
	Size, Max int
}

func (e *TooLongError) Error() string {
	return fmt.Sprintf("line is %s, over the %s limit", size(e.Size), size(e.Max))
}

func size(n int) string {
	if n >= 1<<20 {
		return fmt.Sprintf("%.4g MiB", float64(n)/(1<<20))
	}
	return fmt.Sprintf("%d bytes", n)
}

// A Reader splits its input at newlines.
type Reader struct {
	in     *bufio.Reader
	max    int
	number int
	// start and end are the offsets of the last line.
	start, end int64
	terminated bool
}

// buffers spares a program that reads thousands of small files a buffer for each.
var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, bufferSize) }}

// NewReader returns a Reader of lines up to limit bytes, or [DefaultMax] if
// limit is not positive.
func NewReader(r io.Reader, limit int) *Reader {
	if limit <= 0 {
		limit = DefaultMax
	}
	in := buffers.Get().(*bufio.Reader)
	in.Reset(r)
	return &Reader{in: in, max: limit}
}

// Close lets another Reader have r's buffer. Calling it is optional, and ends the use of r and its lines.
func (r *Reader) Close() {
	r.in.Reset(nil)
	buffers.Put(r.in)
	r.in = nil
}

// Offset returns how many bytes precede the line that Next last read or skipped.
func (r *Reader) Offset() int64 { return r.start }

// End returns how many bytes Next has read, and whether a newline is the last of them.
func (r *Reader) End() (offset int64, terminated bool) { return r.end, r.terminated }

// Number returns the number, from 1, of the line that Next last read or skipped.
func (r *Reader) Number() int { return r.number }

// Next returns the next line without its LF or CRLF. The line is valid until the
// next call. A last line needs no newline; after it comes [io.EOF]. A line over
// the limit gives a [*TooLongError], and no more than the limit of it is held.
func (r *Reader) Next() ([]byte, error) {
	var parts [][]byte
	length := 0
	for {
		part, err := r.in.ReadSlice('\n')
		length += len(part)
		if errors.Is(err, bufio.ErrBufferFull) {
			if length <= r.max+len("\r") {
				parts = append(parts, bytes.Clone(part))
			} else {
				parts = nil
			}
			continue
		}
		if err != nil && (length == 0 || !errors.Is(err, io.EOF)) {
			return nil, err
		}
		r.number++
		r.start = r.end
		r.end += int64(length)
		r.terminated = err == nil
		if parts != nil {
			part = bytes.Join(append(parts, part), nil)
		}
		line := bytes.TrimSuffix(bytes.TrimSuffix(part, []byte("\n")), []byte("\r"))
		length -= len(part) - len(line)
		if length > r.max {
			return nil, &TooLongError{Size: length, Max: r.max}
		}
		return line, nil
	}
}
