package capture

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func counterpart(t *testing.T, c *clientFile, server string) string {
	t.Helper()
	r, err := NewReader(strings.NewReader(server), 0)
	if err != nil {
		t.Fatal(err)
	}
	m, err := r.Next()
	if err != nil {
		t.Fatal(err)
	}
	text, err := c.counterpart(m)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestCounterpartsMatchByDirectionAndID(t *testing.T) {
	sent := []string{
		`{"id":2,"method":"thread/start"}`, `{"id":"2","method":"turn/start"}`,
		`{"id":2,"result":{"decision":"accept"}}`, `{"id":2,"method":"thread/resume"}`,
	}
	file := bytes.NewBufferString(strings.Join(sent, "\n") + "\n")
	c, err := openClient(file, 0, func(m Message) { t.Errorf("line %d: %v", m.Line, m.Err) })
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range [][2]string{
		{`{"method":"item/tool/call","id":2}`, sent[2]},
		{`{"method":"item/tool/call","id":"2"}`, ""},
		{`{"id":"\u0032","result":{}}`, sent[1]},
		{`{"id":2,"result":{}}`, sent[0]},
		{`{"id":2,"error":{}}`, sent[3]},
		{`{"id":2,"result":{}}`, ""},
	} {
		if got := counterpart(t, c, step[0]); got != step[1] {
			t.Errorf("%s: got %q, want %q", step[0], got, step[1])
		}
	}
	const late = `{"id":3,"method":"turn/start"}`
	file.WriteString(late + "\n")
	if got := counterpart(t, c, `{"id":3,"result":{}}`); got != late {
		t.Errorf("after the file grew: got %q, want %q", got, late)
	}
}

func TestReadingAheadIsBoundedAndLoud(t *testing.T) {
	var file strings.Builder
	for id := range 10 {
		fmt.Fprintf(&file, `{"id":%d,"method":"turn/start"}`+"\n", id)
	}
	dropped := 0
	c, err := openClient(strings.NewReader(file.String()), 0, func(m Message) {
		if dropped++; m.Line != dropped || !errors.Is(m.Err, errUnplaced) {
			t.Errorf("line %d: %v", m.Line, m.Err)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	c.max = 4 * c.size
	if got := counterpart(t, c, `{"method":"item/tool/call","id":0}`); got != "" || dropped > 0 || c.ahead.Len() != 4 {
		t.Errorf("an unanswered request got %q, dropped %d and holds %d", got, dropped, c.ahead.Len())
	}
	if got := counterpart(t, c, `{"id":9,"result":{}}`); got == "" || dropped != 6 {
		t.Errorf("the last response got %q and dropped %d, want its request and 6", got, dropped)
	}
}
