package lines_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/internal/capture/lines"
)

func TestReader(t *testing.T) {
	long := strings.Repeat("x", 300_000)
	for name, tc := range map[string]struct {
		in   string
		max  int
		want []string
	}{
		"line ends":            {"a\r\n\nb", 0, []string{"a", "", "b"}},
		"longer than a buffer": {long + "\r\nb\n", len(long), []string{long, "b"}},
		"over the limit":       {"abcd\nabc\n", 3, []string{"line is 4 bytes, over the 3 bytes limit", "abc"}},
		"far over, and last":   {"a\n" + strings.Repeat(long, 7), 1 << 20, []string{"a", "line is 2.003 MiB, over the 1 MiB limit"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := lines.NewReader(iotest.HalfReader(strings.NewReader(tc.in)), tc.max)
			var got []string
			for line, err := r.Next(); !errors.Is(err, io.EOF); line, err = r.Next() {
				if err != nil {
					line = []byte(err.Error())
				}
				got = append(got, string(line))
			}
			if diff := cmp.Diff(tc.want, got); diff != "" || r.Number() != len(tc.want) {
				t.Errorf("at line %d: %.500s", r.Number(), diff)
			}
		})
	}
}
