package claude

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/steno/steno/internal/capture/lines"
)

// openRegular opens a file that cannot keep a reader waiting.
func openRegular(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.Open(path)
}

// decode returns the text of what may be under gzip or in UTF-16, and whether it was neither.
func decode(r io.Reader) (text io.Reader, plain bool, err error) {
	in := bufio.NewReader(r)
	magic, _ := in.Peek(2) // the next read has the error
	switch string(magic) {
	case "\x1f\x8b":
		r, err = gzip.NewReader(in)
	case "\xff\xfe", "\xfe\xff":
		r = in
	default:
		return in, true, nil
	}
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop)), false, err
}

// linesOf yields the lines that can be read of a file beside a session's. Whoever reads that
// file for its own sake reports the others.
func linesOf(path string) iter.Seq[line] { return linesWith(path, "") }

// linesWith is [linesOf] for only the lines that hold a word.
func linesWith(path, word string) iter.Seq[line] {
	return func(yield func(line) bool) {
		file, err := openRegular(path)
		if err != nil {
			return
		}
		defer file.Close()
		text, _, err := decode(file)
		if err != nil {
			return
		}
		in := lines.NewReader(text, 0)
		defer in.Close()
		for data, err := in.Next(); err == nil || tooLong(err); data, err = in.Next() {
			if !bytes.Contains(data, []byte(word)) {
				continue
			}
			if l, _ := parseLine(data); l != nil && !yield(l) {
				return
			}
		}
	}
}

func tooLong(err error) bool {
	_, ok := errors.AsType[*lines.TooLongError](err)
	return ok
}

// readSmall reads a regular file of up to limit bytes.
func readSmall(path string, limit int64) (string, error) {
	file, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return "", errors.New("it is too large")
	}
	return string(data), err
}
