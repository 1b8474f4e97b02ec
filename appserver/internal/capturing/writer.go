// Package capturing writes a session's traffic, without its secrets, as a replay reads it.
package capturing

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"sync"

	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/redact"
)

// A Direction is from the client's side.
type Direction int

// The directions.
const (
	Send Direction = iota
	Recv
)

var prefixes = [...]string{Send: `{"dir":"send","msg":`, Recv: `{"dir":"recv","msg":`}

// A Writer writes one line of JSON for each Write, whatever came. It is safe for concurrent use.
type Writer struct {
	mu       sync.Mutex
	out      io.Writer
	redactor *messageRedactor // nil if secrets are kept
}

// NewWriter returns a Writer. With a nil redactor, secrets are kept.
func NewWriter(out io.Writer, redactor *redact.Redactor) *Writer {
	w := &Writer{out: out}
	if redactor != nil {
		w.redactor = &messageRedactor{Redactor: redactor, secretQuestions: map[string]bool{}}
	}
	return w
}

// Line writes a line of the traffic.
func (w *Writer) Line(dir Direction, line []byte) error {
	return w.write(func() []capturedMessage { return w.messages(dir, line) })
}

// Skipped stands in for a line that was too long to read.
func (w *Writer) Skipped(dir Direction, cause error) error {
	return w.write(func() []capturedMessage { return []capturedMessage{{dir, lostMessage(cause.Error())}} })
}

// End writes what was held back of a direction that has ended.
func (w *Writer) End(dir Direction) error {
	if w.redactor == nil {
		return nil
	}
	return w.write(func() []capturedMessage {
		return w.redactor.end(func(s *deltaStream) bool { return s.last.dir == dir })
	})
}

// write calls messages under the lock, and writes them.
func (w *Writer) write(messages func() []capturedMessage) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, m := range messages() {
		if _, err := w.out.Write([]byte(prefixes[m.dir] + m.text + "}\n")); err != nil {
			return err
		}
	}
	return nil
}

// messages returns what is written for a line.
func (w *Writer) messages(dir Direction, line []byte) []capturedMessage {
	text := string(bytes.Trim(line, " \t\r"))
	if text == "" {
		return nil
	}
	whole := text[0] == '{' && jsontext.Check(text, jsontext.MaxDepth) == nil
	torn := dir == Recv && (text[0] == '{' || text[len(text)-1] == '}' || strings.Contains(text, `{"`))
	if w.redactor != nil {
		if whole {
			return w.redactor.clean(capturedMessage{dir, text})
		}
		text = w.redactor.Cut(w.redactor.JSON(text))
	}
	switch {
	case whole:
	case torn:
		text = lostMessage(text)
	default:
		text = quoted(text)
	}
	return []capturedMessage{{dir, text}}
}

// lostMessage stands for what may have been a message. A method that is no string
// makes a replay leave the gap note that the recorder left.
func lostMessage(text string) string {
	return `{"method":false,"unreadable":` + quoted(text) + "}"
}

func quoted(text string) string {
	data, _ := json.Marshal(text) // a string always can be
	return string(data)
}
