package lines_test

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/steno/steno/internal/capture/lines"
)

// The input is head, a run of filler and tail, so that a small one can put any
// byte at the edge of the reader's buffer.
func FuzzReaderAgreesWithSplitting(f *testing.F) {
	const buffer = 128 << 10
	f.Add([]byte("a\r\n\nlong line\n"), uint32(0), []byte("last\r"), uint32(4))
	f.Add([]byte(""), uint32(buffer-1), []byte("\r\nnext\n"), uint32(buffer-1))
	f.Add([]byte("a\n"), uint32(2*buffer), []byte(""), uint32(buffer))
	f.Fuzz(func(t *testing.T, head []byte, filler uint32, tail []byte, bound uint32) {
		input := bytes.Join([][]byte{head, bytes.Repeat([]byte("x"), int(filler%(3*buffer))), tail}, nil)
		limit := max(1, int(bound%(3*buffer)))
		r, number := lines.NewReader(bytes.NewReader(input), limit), 0
		for want := range bytes.Lines(input) {
			want = bytes.TrimSuffix(bytes.TrimSuffix(want, []byte("\n")), []byte("\r"))
			got, err := r.Next()
			long, skipped := errors.AsType[*lines.TooLongError](err)
			switch number++; {
			case r.Number() != number:
				t.Fatalf("line %d has the number %d", number, r.Number())
			case len(want) > limit && (!skipped || long.Max != limit || long.Size <= limit):
				t.Fatalf("line %d has %d bytes for a limit of %d, and gave %v", number, len(want), limit, err)
			case len(want) <= limit && (err != nil || !bytes.Equal(got, want)):
				t.Fatalf("line %d has %d bytes, and gave %d and %v", number, len(want), len(got), err)
			}
		}
		if _, err := r.Next(); !errors.Is(err, io.EOF) {
			t.Fatalf("the end gave %v", err)
		}
	})
}
