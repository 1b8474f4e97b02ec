package jsontext_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/internal/jsontext"
)

func FuzzQuoteAgreesWithEncodingJSON(f *testing.F) {
	for _, s := range []string{"", "plain", "\"\\\n\r\t\x00\x1f\x7f", "é\u2028🚀", "eight bytes\"and\x1fmore\xff than\u2029that", "\xff\xc3", "\ufffd"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		quoted := jsontext.AppendQuote(nil, s)
		var got string
		if err := json.Unmarshal(quoted, &got); err != nil || !utf8.Valid(quoted) {
			t.Fatalf("%q is not valid: %v", quoted, err)
		}
		if want := string([]rune(s)); got != want {
			t.Errorf("%q reads back as %q", want, got)
		}
	})
}

func FuzzWalkAgreesWithEncodingJSON(f *testing.F) {
	for _, s := range []string{
		`"\ud83d\ude80 \ud83d\u0041 \ude80\/\b\f"`, "\"\xff\"", `{}`, ` { "a" : 1 , "b\"\\" : [ {"c":"}"} ] , "d":null}`, `{"a":"\\"}`,
		`[ ]`, `[ 1 , "]" ,[null],{"a":[]}, null]`, `[-0.5e+10,1E-2,true,false]`, `"eight bytes\\ and \u00E9 more"`,
		``, `01`, `-`, `-.5`, `-e1`, `1.`, `1.e1`, `1e`, `1e+`, `nul`, `truex`, `[1,]`, `[1 2]`, `[}`, `{"a"}`, `{"a":}`, `{1:2}`, `{"a":1,}`, `{} {}`,
		`"open`, `"\`, `"\x"`, `"\u12"`, `"\u12g4"`, "\"eight bytes\tand a tab\"", "\f1", "[\x00]",
	} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if err := jsontext.Check(s, 10_000); (err == nil) != json.Valid([]byte(s)) {
			t.Fatalf("Check(%q) = %v", s, err)
		}
		var text string
		if s = strings.Trim(s, " \t\r\n"); json.Unmarshal([]byte(s), &text) == nil && s != "null" && jsontext.Unquote(s) != text {
			t.Errorf("Unquote(%s) = %q, want %q", s, jsontext.Unquote(s), text)
		}
		var elements []json.RawMessage
		if json.Unmarshal([]byte(s), &elements) == nil && elements != nil {
			got := slices.Collect(jsontext.Elements(s))
			if !slices.EqualFunc(got, elements, func(a string, b json.RawMessage) bool { return a == string(b) }) {
				t.Errorf("Elements(%s) = %q, want %q", s, got, elements)
			}
		}
		var want map[string]json.RawMessage
		if json.Unmarshal([]byte(s), &want) != nil || want == nil {
			return
		}
		got := map[string]json.RawMessage{}
		for name, value := range jsontext.Members(s) {
			got[jsontext.Unquote(name)] = json.RawMessage(value)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
		var compact bytes.Buffer
		if err := json.Compact(&compact, []byte(s)); err != nil {
			t.Fatal(err)
		}
		if got := string(jsontext.AppendCompact(nil, s)); got != string([]rune(compact.String())) {
			t.Errorf("compacted to %s, want %s", got, &compact)
		}
	})
}

func TestCheckBoundsTheNesting(t *testing.T) {
	for text, want := range map[string]error{
		`[{"a":[]}]`: nil, `[{"a":[{}]}]`: jsontext.ErrTooDeep, `[[[[`: jsontext.ErrTooDeep, `"[[[["`: nil, `[[],[],[],[]]`: nil,
	} {
		if got := jsontext.Check(text, 3); !errors.Is(got, want) {
			t.Errorf("Check(%s, 3) = %v, want %v", text, got, want)
		}
	}
}
