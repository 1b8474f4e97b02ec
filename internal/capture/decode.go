package capture

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decode returns the text of r as UTF-8, whether it was saved so, as UTF-16, or
// either under gzip. It waits for no more than the first bytes of r.
func decode(r io.Reader) (io.Reader, error) {
	in, head, err := peek(r)
	if err == nil && bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		var unzipped *gzip.Reader
		if unzipped, err = gzip.NewReader(in); err != nil {
			return nil, gzipError(err)
		}
		in, head, err = peek(gunzip{unzipped})
	}
	if err != nil || len(head) < 2 {
		return in, err
	}
	order := unicode.LittleEndian
	switch string(head) { // a byte-order mark, or the start of JSON without one
	case "\xff\xfe", "{\x00", "[\x00":
	case "\xfe\xff", "\x00{", "\x00[":
		order = unicode.BigEndian
	default:
		return in, nil
	}
	return transform.NewReader(in, unicode.UTF16(order, unicode.UseBOM).NewDecoder()), nil
}

// peek returns a reader of all of r, and up to two bytes that it begins with.
func peek(r io.Reader) (io.Reader, []byte, error) {
	in := bufio.NewReader(r) // larger reads bypass its buffer
	head, err := in.Peek(2)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return in, head, err
}

// gunzip says of an error in the compressed data that it is one.
type gunzip struct{ *gzip.Reader }

func (g gunzip) Read(p []byte) (int, error) {
	n, err := g.Reader.Read(p)
	return n, gzipError(err)
}

func gzipError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, gzip.ErrHeader) ||
		errors.As(err, new(flate.CorruptInputError)) {
		return fmt.Errorf("the gzip data is cut short or damaged: %w", err)
	}
	return err
}
