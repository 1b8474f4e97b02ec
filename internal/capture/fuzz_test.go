package capture

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/steno/steno/internal/jsontext"
)

// Whatever a file holds, its messages are in order and within the limit. Those
// that are sound read the same in every form, and no bad line before one hides it.
func FuzzReader(f *testing.F) {
	f.Add(`{"method":"a/b","params":{"x":[1,{"y":"}\"{"}],"z":{}},"emittedAtMs":1}` + "\n" + `{"id":"1","result":{"userAgent":"u"}}`)
	f.Add("\uFEFFbanner\r\n[{\"id\":1,\"method\":\"m\"},\n{\n  \"id\": 1,\n  \"error\": {\n    \"code\": []\n  }\n}]")
	f.Add(`{"dir":"recv","msg":{"method":"a/b","params":{}}}` + "\n" + `{"dir":"send","msg":{"method":"initialized"}}` + "\n" + `{"method":"a/b","params":{"torn":[`)
	f.Fuzz(func(t *testing.T, file string) {
		const last = `{"method":"the/end","params":{}}`
		sound, lastLine := []string{}, 0
		for _, m := range fuzzRead(t, file, 512) {
			read := len(m.Text) - 2*bytes.Count(m.Text, []byte("\uFFFD")) // which stands for one bad byte
			if m.Line < lastLine || read > 512 || (m.Kind == Invalid) != (m.Err != nil) {
				t.Fatalf("after line %d came %+v", lastLine, m)
			}
			lastLine = m.Line
			if m.Err == nil && m.Kind != Notification && !json.Valid(m.Text) {
				t.Fatalf("%q passed as valid", m.Text)
			}
			if m.Err == nil && json.Valid(m.Text) && utf8.Valid(m.Text) && readHead(m.Text).dir == "" {
				sound = append(sound, string(jsontext.AppendCompact(nil, string(m.Text))))
			}
		}
		if head := file[:min(2, len(file))]; utf8.ValidString(head) && !strings.ContainsAny(head, "\x00\x1f") { // neither UTF-16 nor gzip
			if all := fuzzRead(t, file+"\n"+last+"\n", 512); len(all) == 0 || string(all[len(all)-1].Text) != last {
				t.Fatalf("a whole line after the input is lost: %+v", all)
			}
		}
		for form, saved := range fuzzForms(t, sound) {
			var got []string
			for _, m := range fuzzRead(t, saved, 0) {
				got = append(got, string(m.Text))
			}
			if !slices.Equal(got, sound) {
				t.Fatalf("%s: got %q, want %q", form, got, sound)
			}
		}
	})
}

// fuzzRead returns the messages before the end, or before damage to gzip data.
func fuzzRead(t *testing.T, file string, limit int) (all []Message) {
	r, err := NewReader(strings.NewReader(file), limit)
	for err == nil {
		var m Message
		if m, err = r.Next(); err == nil {
			m.Text = bytes.Clone(m.Text)
			all = append(all, m)
		}
	}
	if !errors.Is(err, io.EOF) && !strings.HasPrefix(file, "\x1f\x8b") {
		t.Fatal(err)
	}
	return all
}

func fuzzForms(t *testing.T, messages []string) map[string]string {
	indent := func(text string) string {
		var b bytes.Buffer
		if err := json.Indent(&b, []byte(text), "", " "); err != nil {
			t.Fatal(err)
		}
		return b.String()
	}
	var pretty strings.Builder
	for _, m := range messages {
		pretty.WriteString(indent(m) + "\n")
	}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.Join(messages, "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	forms := map[string]string{"pretty": pretty.String(), "UTF-16": wide}
	if array := "[" + strings.Join(messages, ",") + "]"; len(messages) > 0 {
		forms["array"], forms["pretty array"] = array, indent(array)
		forms["array of lines"] = "[\n" + strings.Join(messages, ",\n") + "\n]"
	}
	return forms
}
