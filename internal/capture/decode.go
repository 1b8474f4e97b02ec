package capture

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decode returns the text of r, which may be under gzip, as UTF-8. UTF-16 is known by its
// byte-order mark. It waits for no more than the first bytes of r.
func decode(r io.Reader) (*textReader, error) {
	in := buffers.Get().(*bufio.Reader)
	in.Reset(r)
	magic, err := in.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(magic) > 0 && magic[0] == '{' { // the decoder would only copy it twice
		return &textReader{buffer: in, file: in, plain: true}, nil
	}
	r = in
	if string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, gzipError(err)
		}
		r = gunzip{unzipped}
	}
	return &textReader{buffer: in, file: r}, nil
}

// A textReader decodes a file, and goes on past its end if it has grown.
type textReader struct {
	buffer     *bufio.Reader
	file, text io.Reader
	plain      bool // it needs no decoding
}

// buffers are under the decoder, which asks for 4 KiB at a time.
var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 64<<10) }}

func (t *textReader) close() {
	t.buffer.Reset(nil)
	buffers.Put(t.buffer)
}

func (t *textReader) Read(p []byte) (int, error) {
	if t.plain {
		return t.file.Read(p)
	}
	if t.text == nil {
		t.text = transform.NewReader(t.file, unicode.BOMOverride(transform.Nop))
	}
	n, err := t.text.Read(p)
	if errors.Is(err, io.EOF) {
		t.text = nil
	}
	return n, err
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
