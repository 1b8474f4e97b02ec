package rollout

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/internal/jsontext"
)

// An object builds the JSON of an app-server message, member by member. Values
// are copied from the row as they are, without decoding.
type object []byte

func item(kind, id string) object { return object{}.text("type", kind).text("id", id) }

func (o object) name(name string) object {
	separator := byte(',')
	if len(o) == 0 {
		separator = '{'
	}
	return append(jsontext.AppendQuote(append(o, separator), name), ':')
}

func (o object) text(name, value string) object { return jsontext.AppendQuote(o.name(name), value) }

func (o object) number(name string, n int64) object { return strconv.AppendInt(o.name(name), n, 10) }

// raw adds a JSON value, unless there is none.
func (o object) raw(name, value string) object {
	if value == "" {
		return o
	}
	return append(o.name(name), value...)
}

func (o object) with(name string, value object) object {
	return append(o.name(name), value.close()...)
}

func (o object) list(name string, values []string) object {
	return o.raw(name, "["+strings.Join(values, ",")+"]")
}

// copy adds members of from, each under its name in camel case.
func (o object) copy(from gjson.Result, names ...string) object {
	for _, name := range names {
		o = o.raw(camel(name), from.Get(name).Raw)
	}
	return o
}

// close returns the finished JSON. The object cannot be added to afterwards.
func (o object) close() []byte {
	if len(o) == 0 {
		return []byte("{}")
	}
	return append(o, '}')
}

func (o object) String() string { return string(o.close()) }

func quote(s string) string { return string(jsontext.AppendQuote(nil, s)) }

// camel respells a name in snake case or Pascal case as the app-server has it.
func camel(name string) string {
	words := strings.Split(name, "_")
	for i, word := range words {
		switch {
		case word == "":
		case i == 0:
			words[i] = strings.ToLower(word[:1]) + word[1:]
		default:
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

// tagged respells an object's type, and the names of the members listed.
func tagged(from gjson.Result, names ...string) string {
	if !from.IsObject() {
		return from.Raw
	}
	var o object
	for name, value := range from.ForEach {
		switch {
		case name.Str == "type":
			o = o.text("type", camel(value.Str))
		case slices.Contains(names, name.Str):
			o = o.raw(camel(name.Str), value.Raw)
		default:
			o = o.raw(name.Str, value.Raw)
		}
	}
	return o.String()
}

// texts returns the text members of a list of parts.
func texts(parts gjson.Result) (all []string) {
	for _, part := range parts.Array() {
		if text := part.Get("text"); text.Exists() {
			all = append(all, text.Str)
		}
	}
	return all
}

// isJSON reports whether a string of a row holds JSON that is shallow enough to go
// into a message. The row's own check does not look into strings.
func isJSON(text string) bool { return jsontext.Check(text, jsontext.MaxDepth/2) == nil }
