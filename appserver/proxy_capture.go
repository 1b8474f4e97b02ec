package appserver

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"strings"

	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/redact"
)

// A captureWriter writes lines as a replay reads them. Each is JSON, whatever came.
type captureWriter struct {
	out      io.Writer
	redactor *messageRedactor // nil if secrets are kept
}

func newCaptureWriter(opts *ProxyOptions) *captureWriter {
	w := &captureWriter{out: opts.Capture}
	if !opts.NoRedact {
		w.redactor = &messageRedactor{Redactor: redact.New(opts.Secrets...), secretQuestions: map[string]bool{}}
	}
	return w
}

var capturePrefix = [...]string{send: `{"dir":"send","msg":`, recv: `{"dir":"recv","msg":`}

func (w *captureWriter) take(_ context.Context, line passedLine) error {
	for _, m := range w.messages(line) {
		if _, err := w.out.Write([]byte(capturePrefix[m.dir] + m.text + "}\n")); err != nil {
			return err
		}
	}
	return nil
}

// messages returns what is written for a line.
func (w *captureWriter) messages(line passedLine) []capturedMessage {
	text := string(bytes.Trim(line.text, " \t\r"))
	switch {
	case line.tooLong != nil:
		return []capturedMessage{{line.dir, lostMessage(line.tooLong.Error())}}
	case line.last && w.redactor != nil:
		return w.redactor.end(func(s *deltaStream) bool { return s.last.dir == line.dir })
	case text == "":
		return nil
	}
	whole := text[0] == '{' && jsontext.Check(text, jsontext.MaxDepth) == nil
	torn := line.dir == recv && (text[0] == '{' || text[len(text)-1] == '}' || strings.Contains(text, `{"`))
	if w.redactor != nil {
		if whole {
			return w.redactor.clean(capturedMessage{line.dir, text})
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
	return []capturedMessage{{line.dir, text}}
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
