package jsontext

import (
	"iter"
	"strings"
	"unsafe"
)

// String returns b as a string without copying. The string is good only while b
// does not change.
func String(b []byte) string {
	return unsafe.String(unsafe.SliceData(b), len(b))
}

// Members yields the name, still quoted, and the value of each member of object,
// which must be a valid JSON object.
func Members(object string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for i := skipFiller(object, strings.IndexByte(object, '{')+1); object[i] == '"'; {
			nameEnd := stringEnd(object, i)
			start := skipFiller(object, nameEnd)
			end := valueEnd(object, start)
			if !yield(object[i:nameEnd], object[start:end]) {
				return
			}
			i = skipFiller(object, end)
		}
	}
}

// Elements yields the elements of array, which must be a valid JSON array.
func Elements(array string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := skipFiller(array, strings.IndexByte(array, '[')+1); array[i] != ']'; {
			end := valueEnd(array, i)
			if !yield(array[i:end]) {
				return
			}
			i = skipFiller(array, end)
		}
	}
}

func skipFiller(s string, i int) int {
	for s[i] <= ' ' || s[i] == ',' || s[i] == ':' {
		i++
	}
	return i
}

// stringEnd returns the index after the valid string that opens at i.
func stringEnd(s string, i int) int {
	for {
		i += strings.IndexByte(s[i+1:], '"') + 1
		escapes := 0
		for s[i-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i + 1
		}
	}
}

func valueEnd(s string, i int) int {
	if s[i] == '"' {
		return stringEnd(s, i)
	}
	for depth := 0; ; i++ {
		switch s[i] {
		case '"':
			i = stringEnd(s, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth == 0 {
				return i
			}
			depth--
		case ',', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return i
			}
		}
	}
}

// AppendCompact appends value, which must be valid JSON, without the white space
// between its tokens and as valid UTF-8.
func AppendCompact(dst []byte, value string) []byte {
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case c == '"':
			end := stringEnd(value, i)
			dst = AppendValid(dst, value[i:end])
			i = end - 1
		case c > ' ':
			dst = append(dst, c)
		}
	}
	return dst
}
