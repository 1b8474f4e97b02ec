package capture

import (
	"bytes"
	"errors"
	"unicode"

	"github.com/steno/steno/internal/capture/lines"
)

// A frame is a stretch of the input that ought to be one message.
type frame struct {
	text []byte
	line int
	// plain is set where text is a server's notification in Codex's own layout.
	plain bool
}

// A framer cuts text into frames: a line each, but for an object that is spread
// over lines and for the elements of an array. It does not validate them.
type framer struct {
	lines *lines.Reader
	max   int
	// plain returns the frame in a line whose two ends vouch for it, and else nil.
	plain func(line []byte) []byte

	rest   []byte // what is left of the current line
	indent int    // of the current line
	held   error  // of a line that was read ahead

	inArray bool
	noArray bool // an object has stood outside an array, so a later array is a bad line
	joined  []byte
}

// next returns the next frame, valid until the next call. With a
// [*lines.TooLongError] the frame has a line and no text, and reading may go on.
func (f *framer) next() (frame, error) {
	for {
		if len(f.rest) == 0 {
			line, err := f.readLine()
			if err != nil {
				return frame{line: f.lines.Number()}, err
			}
			if text := f.plain(line); text != nil && !f.inArray {
				f.noArray = true
				return frame{text: text, line: f.lines.Number(), plain: true}, nil
			}
			f.begin(line)
		}
		f.skipPunctuation()
		if len(f.rest) == 0 {
			continue
		}
		if f.rest[0] == '{' {
			return f.object()
		}
		end := len(f.rest)
		if i := bytes.Index(f.rest, []byte(",{")); f.inArray && i >= 0 {
			end = i
		}
		return f.take(end), nil
	}
}

func (f *framer) readLine() ([]byte, error) {
	if err := f.held; err != nil {
		f.held = nil
		return nil, err
	}
	return f.lines.Next()
}

// begin makes line the current one. Any line may have a byte-order mark, since
// files get concatenated.
func (f *framer) begin(line []byte) {
	line = bytes.TrimRightFunc(bytes.TrimPrefix(line, []byte("\uFEFF")), unicode.IsSpace)
	f.rest = bytes.TrimSpace(line)
	f.indent = len(line) - len(f.rest)
}

// skipPunctuation passes over the brackets and commas of an array of messages.
func (f *framer) skipPunctuation() {
	for len(f.rest) > 0 {
		switch c, after := f.rest[0], bytes.TrimSpace(f.rest[1:]); {
		case c == '[' && !f.inArray && !f.noArray && (len(after) == 0 || after[0] == '{'):
			f.inArray = true
			f.rest = after
		case f.inArray && (c == ',' || c == ']'):
			f.inArray = c == ','
			f.rest = after
		default:
			return
		}
	}
}

// take returns the next n bytes of the current line as a frame.
func (f *framer) take(n int) frame {
	text := f.rest[:n]
	f.rest = bytes.TrimSpace(f.rest[n:])
	return frame{text: text, line: f.lines.Number()}
}

// object returns the frame of the object that opens the rest of the line.
func (f *framer) object() (frame, error) {
	f.noArray = !f.inArray
	var b braces
	switch end, state := b.scan(f.rest); {
	case state == closed && f.inArray:
		return f.take(end), nil
	case state == open:
		return f.spread(b)
	default:
		return f.take(len(f.rest)), nil
	}
}

// spread joins the lines of an object that its first line leaves open. A torn
// line looks the same, so the frame ends early, broken, before any line that
// does not belong to it.
func (f *framer) spread(b braces) (frame, error) {
	first := f.take(len(f.rest))
	f.joined = append(f.joined[:0], first.text...)
	size := len(first.text)
	shape := layout{indent: f.indent, last: first.text[size-1]}
	for state := open; state != closed; {
		line, err := f.lines.Next()
		if long := new(lines.TooLongError); errors.As(err, &long) && shape.indented {
			size += long.Size
			continue
		} else if err != nil {
			f.held = err
			break
		}
		f.begin(line)
		if len(f.rest) == 0 {
			continue
		}
		if !shape.admits(f.rest, f.indent) {
			break
		}
		var end int
		end, state = b.scan(f.rest)
		part := f.take(end).text
		size += len("\n") + len(part)
		if size <= f.max {
			f.joined = append(append(f.joined, '\n'), part...)
		}
	}
	if size > f.max {
		return frame{line: first.line}, &lines.TooLongError{Size: size, Max: f.max}
	}
	return frame{text: f.joined, line: first.line}, nil
}
