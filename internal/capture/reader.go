// Package capture reads captured app-server traffic.
//
// Use [Replay] to make a transcript of a capture, and a [Reader] for its bare
// messages. Both stream, in bounded memory, and take a capture as tools and
// people save it: compressed with gzip, in UTF-16, pretty-printed, as one JSON
// array, or with both directions in one file. There a line is either a bare
// message or {"dir":"send"|"recv","msg":…}, with dir from the client's side.
package capture

import (
	"errors"
	"io"
	"strings"

	"github.com/steno/steno/internal/capture/lines"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/internal/jsontext/lenient"
)

// A Kind is a kind of JSON-RPC message.
type Kind int

// The kinds of message.
const (
	Invalid Kind = iota // no message
	Notification
	Request
	Response
)

// A Message is one message of a capture, or what stood in the place of one.
type Message struct {
	Kind Kind
	// Text is valid until the next call of [Reader.Next]. It is nil for what was too
	// long to read. A notification from the server has not been validated.
	Text []byte
	// Line is where it begins, from 1.
	Line int
	// Sent is true if the client wrote it.
	Sent bool
	// Err says why it is Invalid.
	Err error

	id      string // of a request or response: a number as written, a string after a quote
	connect bool   // it is the response to initialize
}

var (
	errNotObject  = errors.New("not a JSON object")
	errNotMessage = errors.New("a JSON object, but no app-server message")
)

// A Reader reads the messages of one file.
type Reader struct {
	frames  framer
	guard   *junkGuard
	sides   sides
	compact []byte
}

// NewReader returns a Reader of messages up to maxLine bytes each, or
// [lines.DefaultMax] if that is not positive. It reads the first bytes of r.
func NewReader(r io.Reader, maxLine int) (*Reader, error) {
	text, err := decode(r)
	if err != nil {
		return nil, err
	}
	if maxLine <= 0 {
		maxLine = lines.DefaultMax
	}
	guard := newJunkGuard(text, maxLine)
	return &Reader{
		guard:  guard,
		frames: framer{lines: lines.NewReader(guard, maxLine), max: maxLine, plain: plainNotification},
		sides:  sides{called: map[string]int{}, asked: map[string]int{}},
	}, nil
}

// Next returns the next message, or [io.EOF]. It skips blank lines. A bad line is
// no error, but a Message that is [Invalid].
func (r *Reader) Next() (Message, error) {
	f, err := r.frames.next()
	switch {
	case f.plain:
		r.sides.server = true
		r.guard.saw(true)
		return Message{Kind: Notification, Text: f.text, Line: f.line}, nil
	case err == nil:
		m := r.parse(f)
		r.guard.saw(m.Err == nil)
		return m, nil
	case errors.As(err, new(*lines.TooLongError)):
		return Message{Line: f.line, Err: err}, nil
	default:
		return Message{}, err
	}
}

func (r *Reader) parse(f frame) Message {
	m := Message{Text: f.text, Line: f.line}
	text := jsontext.String(f.text)
	m.Err = (Object{Text: text}).Validate()
	if m.Err == nil {
		// Tool inputs keep the text of their JSON, which must not depend on the layout.
		r.compact = jsontext.AppendCompact(r.compact[:0], text)
		m.Text = r.compact
		r.classify(&m)
	}
	return m
}

// classify fills in m from its text, a valid object.
func (r *Reader) classify(m *Message) {
	h := readHead(m.Text)
	wrapped := (h.dir == `"send"` || h.dir == `"recv"`) && strings.HasPrefix(h.msg, "{")
	if wrapped {
		m.Sent = h.dir == `"send"`
		m.Text = m.Text[:copy(m.Text, h.msg)]
		h = readHead(m.Text)
	}
	m.Kind = h.kind()
	if m.Kind == Invalid {
		m.Err = errNotMessage
		return
	}
	m.id = strings.Clone(h.id)
	if strings.HasPrefix(h.id, `"`) {
		m.id = `"` + jsontext.Unquote(h.id)
	}
	if !wrapped {
		m.Sent = r.sides.sent(m, h.method, h.result)
	}
	m.connect = !m.Sent && lenient.Raw(h.result).Get("userAgent") != ""
	r.sides.note(m)
}

// A head has the top-level members of a message as JSON text, but for the
// method, which is unquoted.
type head struct {
	method, id, params, result, failure string
	dir, msg                            string // of a wrapper
}

func readHead(object []byte) (h head) {
	for name, value := range jsontext.Members(jsontext.String(object)) {
		switch name {
		case `"method"`:
			if value[0] == '"' {
				h.method = jsontext.Unquote(value)
			}
		case `"id"`:
			h.id = value
		case `"params"`:
			h.params = value
		case `"result"`:
			h.result = value
		case `"error"`:
			h.failure = value
		case `"dir"`:
			h.dir = value
		case `"msg"`:
			h.msg = value
		}
	}
	return h
}

func (h head) kind() Kind {
	switch {
	case h.method != "" && h.id != "" && h.id != "null":
		return Request
	case h.method != "" && h.params != "", h.method == initialized, strings.Contains(h.method, "/"):
		return Notification // and not, say, a web server's log of a GET
	case h.id != "" && (h.result != "" || h.failure != ""):
		return Response
	default:
		return Invalid
	}
}
