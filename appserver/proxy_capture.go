package appserver

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	"github.com/steno/steno/internal/jsontext"
)

// A captureWriter writes lines as a replay reads them. Each is JSON, whatever came.
type captureWriter struct{ out io.Writer }

var capturePrefix = [...]string{send: `{"dir":"send","msg":`, recv: `{"dir":"recv","msg":`}

func (w *captureWriter) take(_ context.Context, line passedLine) error {
	msg := bytes.Trim(line.text, " \t\r")
	switch text := jsontext.String(msg); {
	case line.tooLong != nil:
		msg = lostMessage(line.tooLong.Error())
	case text == "": // as at the end
		return nil
	case text[0] == '{' && jsontext.Check(text, jsontext.MaxDepth) == nil:
	case line.dir == recv && (text[0] == '{' || text[len(text)-1] == '}' || bytes.Contains(msg, []byte(`{"`))):
		msg = lostMessage(text)
	default:
		msg = quoted(text)
	}
	_, err := w.out.Write(bytes.Join([][]byte{[]byte(capturePrefix[line.dir]), msg, []byte("}\n")}, nil))
	return err
}

// lostMessage stands for what may have been a message. A method that is no string
// makes a replay leave the gap note that the recorder left.
func lostMessage(text string) []byte {
	return append(append([]byte(`{"method":false,"unreadable":`), quoted(text)...), '}')
}

func quoted(text string) []byte {
	data, _ := json.Marshal(text) // a string always can be
	return data
}
