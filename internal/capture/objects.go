package capture

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/steno/steno/internal/capture/lines"
	"github.com/steno/steno/internal/jsontext"
)

// Objects reads a file of JSON objects that need not be messages, in any of the
// forms that a [Reader] takes.
type Objects struct {
	text   *textReader
	frames framer
	guard  *junkGuard
}

// An Object is one object of such a file, or what stood in the place of one.
type Object struct {
	// Text is valid until the next call of [Objects.Next]. It is empty for what was
	// too long to read, and has not been validated.
	Text string
	// Line is where it begins, from 1.
	Line int
	// Offset is how many bytes of text precede the line that it ends on.
	Offset int64

	tooLong error
}

// NewObjects returns a reader of r, of which it reads the first bytes. A line that
// starts with opening and ends two objects is taken as one object unread.
func NewObjects(r io.Reader, opening string) (*Objects, error) {
	text, err := decode(r)
	if err != nil {
		return nil, err
	}
	prefix := []byte(opening)
	guard := newJunkGuard(text, lines.DefaultMax)
	return &Objects{text: text, guard: guard, frames: framer{lines: lines.NewReader(guard, 0), max: lines.DefaultMax, plain: func(line []byte) []byte {
		if bytes.HasPrefix(line, prefix) && bytes.HasSuffix(line, []byte("}}")) {
			return line
		}
		return nil
	}}}, nil
}

// Next returns the next object, or [io.EOF].
func (o *Objects) Next() (Object, error) {
	f, err := o.frames.next()
	if err != nil && errors.As(err, new(*lines.TooLongError)) {
		return Object{Line: f.line, tooLong: err}, nil
	}
	object := Object{Text: jsontext.String(f.text), Line: f.line, Offset: o.frames.lines.Offset()}
	o.guard.saw(f.plain || err == nil && object.Validate() == nil)
	return object, err
}

// Close frees the memory of the objects. It does not close the input.
func (o *Objects) Close() {
	o.frames.lines.Close()
	o.text.close()
}

// Validate says why o is no valid JSON object, if it is not.
func (o Object) Validate() error {
	switch {
	case o.tooLong != nil:
		return o.tooLong
	case o.Text[0] != '{':
		return errNotObject
	}
	return jsontext.Check(o.Text, jsontext.MaxDepth)
}

// CutShort reports whether o opens an object and does not close it.
func (o Object) CutShort() bool {
	_, state := new(braces).scan([]byte(o.Text))
	return strings.HasPrefix(o.Text, "{") && state != closed
}

// HowToRollout is the advice for a file that should have been a rollout.
const HowToRollout = "give the session file; a rollout is what Codex keeps under ~/.codex/sessions"

// Prose reports whether o has nothing of a JSON object, as the lines of a banner have not.
func (o Object) Prose() bool { return o.Text != "" && !strings.ContainsAny(o.Text, "{}") }

// LooksLike says what a file that begins with o seems to be.
func (o Object) LooksLike() string {
	m := Message{Line: o.Line, Err: o.Validate()}
	if o.tooLong == nil {
		m.Text = []byte(o.Text)
	}
	if m.Err == nil {
		if h := readHead(m.Text); h.kind() != Invalid || h.dir != "" && h.msg != "" {
			return "it looks like a capture of app-server traffic (use `steno replay --store`)"
		}
		m.Err = errNotMessage
	}
	what, advice, _ := strings.Cut(guess(m), " (")
	if guess(m) == execOutput {
		return what + " (" + advice
	}
	return what + " (" + HowToRollout + ")" // the other advice is about captures
}
