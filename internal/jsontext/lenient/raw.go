package lenient

import (
	"iter"
	"strconv"
	"strings"

	"github.com/steno/steno/internal/jsontext"
)

// Raw is a valid JSON value of any type, undecoded; "" for null. Unlike a string field
// it shares memory with the input. A method for another type than r's finds nothing.
type Raw string

// Quote returns text as a JSON string.
func Quote(text string) Raw {
	return Raw(jsontext.String(jsontext.AppendQuote(make([]byte, 0, len(text)+len(`""`)), text)))
}

// IsString reports whether r is a JSON string.
func (r Raw) IsString() bool { return r != "" && r[0] == '"' }

// IsObject reports whether r is a JSON object.
func (r Raw) IsObject() bool { return r != "" && r[0] == '{' }

// IsArray reports whether r is a JSON array.
func (r Raw) IsArray() bool { return r != "" && r[0] == '[' }

// Clone returns r in new memory.
func (r Raw) Clone() Raw { return Raw(strings.Clone(string(r))) }

// Text returns a string's text and any other value as compact JSON, in new memory.
func (r Raw) Text() string {
	if r.IsString() {
		return jsontext.Unquote(string(r))
	}
	return r.JSON()
}

// Name returns the text of a short string, sharing r's memory where it can.
func (r Raw) Name() string {
	if !r.IsString() {
		return ""
	}
	return jsontext.Text(string(r))
}

// Float returns a number's value.
func (r Raw) Float() float64 {
	f, _ := strconv.ParseFloat(string(r), 64) // what is no number counts as 0
	return f
}

// JSON returns r as compact JSON, in new memory.
func (r Raw) JSON() string {
	return jsontext.String(jsontext.AppendCompact(make([]byte, 0, len(r)), string(r)))
}

// Get returns the value that a path of members' names leads to.
func (r Raw) Get(path ...string) Raw {
	if len(path) == 0 {
		return r
	}
	for name, value := range r.Members() {
		if name == path[0] && value != "null" {
			return value.Get(path[1:]...)
		}
	}
	return ""
}

// Members yields an object's members. A null is spelt out.
func (r Raw) Members() iter.Seq2[string, Raw] {
	return func(yield func(string, Raw) bool) {
		if !r.IsObject() {
			return
		}
		for name, value := range jsontext.Members(string(r)) {
			if !yield(jsontext.Text(name), Raw(value)) {
				return
			}
		}
	}
}

// Elements returns an array's elements.
func (r Raw) Elements() (elements []Raw) {
	if r.IsArray() {
		for element := range jsontext.Elements(string(r)) {
			elements = append(elements, Raw(element))
		}
	}
	return elements
}
