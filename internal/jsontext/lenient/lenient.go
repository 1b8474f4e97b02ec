// Package lenient decodes valid JSON into structs, one pass per object, and
// carries on past a member of the wrong type.
//
// A field is named by its json tag, matched exactly; embedded structs are
// flattened. Fields may be strings, bools, int64s, [Raw], [json.RawMessage], and
// structs, slices and pointers of those. Null and missing members leave a field
// as it was.
package lenient

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/steno/steno/internal/jsontext"
)

// Decode fills the struct that v points to from r, which must be valid JSON
// without space around it. It returns the paths of the members that had another
// type, where "" is r itself.
func Decode(r Raw, v any) (mistyped []string) {
	if r == "" {
		return nil
	}
	value := reflect.ValueOf(v).Elem()
	return decoderOf(value.Type())(string(r), value)
}

// A Field is a struct field that [Decode] fills.
type Field struct {
	Name string
	reflect.StructField
}

// Fields lists the fields of the struct type t.
func Fields(t reflect.Type) (fields []Field) {
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			fields = append(fields, Field{name, f})
		}
	}
	return fields
}

type decoder func(raw string, v reflect.Value) (mistyped []string)

var (
	decoders  sync.Map // reflect.Type to decoder
	wrongType = []string{""}
)

func decoderOf(t reflect.Type) decoder {
	d, ok := decoders.Load(t)
	if !ok {
		d, _ = decoders.LoadOrStore(t, newDecoder(t))
	}
	return d.(decoder)
}

func newDecoder(t reflect.Type) decoder {
	switch t {
	case reflect.TypeFor[Raw]():
		return func(raw string, v reflect.Value) []string {
			v.SetString(raw)
			return nil
		}
	case reflect.TypeFor[json.RawMessage]():
		return func(raw string, v reflect.Value) []string {
			v.SetBytes([]byte(raw))
			return nil
		}
	}
	switch t.Kind() {
	case reflect.String:
		return decodeString
	case reflect.Bool:
		return decodeBool
	case reflect.Int64:
		return decodeInt
	case reflect.Pointer:
		return pointerDecoder(t.Elem())
	case reflect.Slice:
		return sliceDecoder(t.Elem())
	case reflect.Map:
		return mapDecoder(t)
	case reflect.Struct:
		return structDecoder(t)
	}
	panic("lenient: cannot decode into " + t.String())
}

func decodeString(raw string, v reflect.Value) []string {
	if raw[0] != '"' {
		return wrongType
	}
	v.SetString(jsontext.Unquote(raw))
	return nil
}

func decodeBool(raw string, v reflect.Value) []string {
	if raw != "true" && raw != "false" {
		return wrongType
	}
	v.SetBool(raw == "true")
	return nil
}

func decodeInt(raw string, v reflect.Value) []string {
	n, err := strconv.ParseInt(raw, 10, 64)
	if err != nil {
		// A tool that rewrites JSON may spell an integer as 12.0 or 1.2e1.
		f, err := strconv.ParseFloat(raw, 64)
		if err != nil || f != math.Trunc(f) || math.Abs(f) > 1<<53 {
			return wrongType
		}
		n = int64(f)
	}
	v.SetInt(n)
	return nil
}

func pointerDecoder(elem reflect.Type) decoder {
	decode := decoderOf(elem)
	return func(raw string, v reflect.Value) []string {
		p := reflect.New(elem)
		mistyped := decode(raw, p.Elem())
		if len(mistyped) == 0 || mistyped[0] != "" {
			v.Set(p)
		}
		return mistyped
	}
}

func sliceDecoder(elem reflect.Type) decoder {
	decode := decoderOf(elem)
	return func(raw string, v reflect.Value) (mistyped []string) {
		if raw[0] != '[' {
			return wrongType
		}
		for element := range jsontext.Elements(raw) {
			if element != "null" {
				n := v.Len()
				v.Grow(1)
				v.SetLen(n + 1)
				if paths := decode(element, v.Index(n)); mistyped == nil {
					mistyped = under("[]", paths)
				}
			}
		}
		return mistyped
	}
}

func mapDecoder(t reflect.Type) decoder {
	decode := decoderOf(t.Elem())
	return func(raw string, v reflect.Value) (mistyped []string) {
		if raw[0] != '{' {
			return wrongType
		}
		v.Set(reflect.MakeMap(t))
		for quoted, value := range jsontext.Members(raw) {
			element := reflect.New(t.Elem()).Elem()
			if paths := decode(value, element); paths != nil {
				mistyped = under("{}", paths)
				continue
			}
			v.SetMapIndex(reflect.ValueOf(jsontext.Unquote(quoted)), element)
		}
		return mistyped
	}
}

func structDecoder(t reflect.Type) decoder {
	fields := Fields(t)
	names := make([]string, len(fields))
	decode := make([]decoder, len(fields))
	for i, f := range fields {
		names[i] = f.Name
		decode[i] = decoderOf(f.Type)
	}
	return func(raw string, v reflect.Value) (mistyped []string) {
		if raw[0] != '{' {
			return wrongType
		}
		var seen uint64
		for quoted, value := range jsontext.Members(raw) {
			if value == "null" {
				continue
			}
			i := slices.Index(names, quoted[1:len(quoted)-1])
			if i < 0 && strings.Contains(quoted, `\`) {
				i = slices.Index(names, jsontext.Unquote(quoted))
			}
			if i < 0 {
				continue
			}
			if paths := decode[i](value, v.FieldByIndex(fields[i].Index)); paths != nil {
				mistyped = append(mistyped, under("."+names[i], paths)...)
			}
			seen |= 1 << i
			if seen == 1<<len(fields)-1 {
				break
			}
		}
		return mistyped
	}
}

func under(parent string, paths []string) (nested []string) {
	for _, path := range paths {
		nested = append(nested, parent+path)
	}
	return nested
}
