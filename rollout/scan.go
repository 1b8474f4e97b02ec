package rollout

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/steno/steno/internal/capture"
)

// ErrNotRollout is wrapped by the error for input of another kind, which says
// what it looks like.
var ErrNotRollout = errors.New("not a Codex rollout")

// errTorn ends the scan of a file whose last line may be completed yet.
var errTorn = errors.New("the last line is torn")

const (
	// maxPreamble is how many lines of another kind may precede the first row.
	maxPreamble = 100
	// maxWindow is the most memory that zstd data may ask for, as with zstd's own program.
	maxWindow = 128 << 20
	zstdMagic = "\x28\xb5\x2f\xfd"
)

// A scanner cuts a file into rows.
type scanner struct {
	// visit takes each row, of which the first is a session_meta. An error ends the scan.
	visit func(*row) error
	// onBadLine takes each line that cannot be read.
	onBadLine func(line int, cause error)
	// finished says that a torn last line is a bad one. Otherwise it is [errTorn].
	finished bool
	// from, unless it is zero, is where in its file the input begins, past the header.
	from position

	row row
}

// A position is the start of a line.
type position struct {
	Offset int64 `json:"offset"`
	Line   int   `json:"line"`
}

func (s *scanner) scan(in io.Reader) error {
	buffered := bufio.NewReaderSize(in, len(zstdMagic))
	in = buffered
	if magic, _ := buffered.Peek(len(zstdMagic)); string(magic) == zstdMagic { // a failed read fails again below
		unpacked, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return err
		}
		defer unpacked.Close()
		in = unpacked
	}
	lines, err := capture.NewObjects(in, rowOpening)
	if err != nil {
		return err
	}
	defer lines.Close()
	if s.from == (position{}) {
		if err := s.header(lines); err != nil {
			return err
		}
	}
	return s.rows(lines)
}

// header reads up to the session_meta, or says what the file is instead.
func (s *scanner) header(lines *capture.Objects) error {
	looksLike := "it is empty (" + capture.HowToRollout + ")"
	var skipped []int
	for n := range maxPreamble + 1 {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		r := &s.row
		isRow := r.readHead(line) && r.validate() || r.parse(line) == nil
		switch {
		case isRow && r.kind == sessionMeta && r.peek("id") != "":
			for _, number := range skipped {
				s.onBadLine(number, errNoRow)
			}
			return s.visit(r)
		case isRow && !r.bare:
			return errors.New("the rollout does not begin with a session_meta that names its thread")
		case n == 0:
			looksLike = line.LooksLike()
		}
		if !line.Prose() { // a banner hides no row
			skipped = append(skipped, line.Line)
		}
	}
	return fmt.Errorf("%w: %s", ErrNotRollout, looksLike)
}

func (s *scanner) rows(lines *capture.Objects) error {
	var torn error // of the line before
	var tornLine int
	for {
		line, err := lines.Next()
		if torn != nil && (err == nil || s.finished) {
			s.onBadLine(tornLine, torn)
			torn = nil
		}
		switch {
		case errors.Is(err, io.EOF) && torn != nil:
			return errTorn
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		line.Offset += s.from.Offset
		line.Line += max(s.from.Line-1, 0)
		line, err = s.separate(line)
		if err == nil {
			err = s.take(line)
		}
		switch fault := s.row.fault; {
		case err != nil:
			return err
		case fault != nil && line.CutShort():
			torn = fault
			tornLine = line.Line
		case fault != nil:
			s.onBadLine(line.Line, fault)
		}
	}
}

// take visits the row in a line. It leaves in s.row why that cannot be read, if it cannot.
func (s *scanner) take(line capture.Object) error {
	r := &s.row
	if !r.readHead(line) || !strings.HasSuffix(line.Text, "}") {
		r.fault = r.parse(line)
	}
	if r.fault != nil {
		return nil
	}
	return s.visit(r)
}

// separate takes all but the last of the rows that are run together in a line, and returns
// that. When a write fails midway, Codex writes the row again straight after the torn part.
func (s *scanner) separate(line capture.Object) (capture.Object, error) {
	next := nextRow(line.Text)
	if next < 0 || line.Validate() == nil {
		return line, nil
	}
	for ; next >= 0; next = nextRow(line.Text) {
		part := line
		part.Text = line.Text[:next]
		line.Text = line.Text[next:]
		line.Offset += int64(next)
		switch err := part.Validate(); {
		case err == nil:
			if err := s.take(part); err != nil {
				return line, err
			}
			if s.row.fault != nil {
				s.onBadLine(line.Line, s.row.fault)
			}
		case !begins(line.Text, part.Text):
			s.onBadLine(line.Line, err)
		}
	}
	return line, nil
}

// nextRow returns where in text a second row begins, or -1.
func nextRow(text string) int {
	for from := 1; from < len(text); from++ {
		i := strings.Index(text[from:], rowOpening)
		if i < 0 {
			break
		}
		from += i
		if strings.Contains(text[from:min(from+maxHead, len(text))], `","payload":`) {
			return from
		}
	}
	return -1
}

// begins reports whether a row begins with a torn part, their times aside.
func begins(whole, part string) bool {
	_, wholeAfterTime, _ := strings.Cut(whole, `Z",`)
	_, partAfterTime, _ := strings.Cut(part, `Z",`)
	return strings.HasPrefix(whole, part) || partAfterTime != "" && strings.HasPrefix(wholeAfterTime, partAfterTime)
}
