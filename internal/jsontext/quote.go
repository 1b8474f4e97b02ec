// Package jsontext holds the few operations on JSON text that steno needs
// without allocating: validating, quoting, unquoting, and walking a valid object.
//
// Text that is not valid Unicode becomes U+FFFD in both directions, so a string
// that went through either reads back the same ever after.
package jsontext

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const hexDigits = "0123456789abcdef"

// unescaped has what each short escape stands for, by the byte after its backslash.
var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// AppendQuote appends s as a JSON string.
func AppendQuote(dst []byte, s string) []byte {
	dst = append(dst, '"')
	start := 0
	for i := skipOrdinary(s, 0, highBits); i < len(s); i = skipOrdinary(s, i, highBits) {
		r, size := utf8.DecodeRuneInString(s[i:])
		// Some readers end a line at U+2028 and U+2029.
		if size == 1 || r == '\u2028' || r == '\u2029' {
			dst = appendEscape(append(dst, s[start:i]...), r)
			start = i + size
		}
		i += size
	}
	return append(append(dst, s[start:]...), '"')
}

func appendEscape(dst []byte, r rune) []byte {
	switch r {
	case '"', '\\':
		return append(dst, '\\', byte(r))
	case '\n':
		return append(dst, `\n`...)
	case '\r':
		return append(dst, `\r`...)
	case '\t':
		return append(dst, `\t`...)
	case utf8.RuneError:
		return utf8.AppendRune(dst, r)
	}
	return append(dst, '\\', 'u', hexDigits[r>>12&15], hexDigits[r>>8&15], hexDigits[r>>4&15], hexDigits[r&15])
}

// Unquote returns the text of quoted, which must be a valid JSON string. The
// result shares no memory with quoted.
func Unquote(quoted string) string {
	return String(AppendUnquote(make([]byte, 0, len(quoted)-len(`""`)), quoted))
}

// Text is [Unquote] for a short string, whose memory the result may share.
func Text(quoted string) string {
	if skipOrdinary(quoted, 1, highBits) < len(quoted)-1 {
		return Unquote(quoted)
	}
	return quoted[1 : len(quoted)-1]
}

// AppendUnquote appends the text of quoted, which must be a valid JSON string.
func AppendUnquote(dst []byte, quoted string) []byte {
	for i := 1; ; {
		end := skipOrdinary(quoted, i, highBits)
		dst = append(dst, quoted[i:end]...)
		if quoted[end] == '"' {
			return dst
		}
		if c := unescaped[quoted[end+1]]; quoted[end] == '\\' && c != 0 {
			dst = append(dst, c)
			i = end + 2
			continue
		}
		r, size := nextRune(quoted[end:])
		dst = utf8.AppendRune(dst, r)
		i = end + size
	}
}

// AppendValid appends s with U+FFFD for each byte that is not UTF-8.
func AppendValid(dst []byte, s string) []byte {
	if utf8.ValidString(s) {
		return append(dst, s...)
	}
	for _, r := range s {
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}

// nextRune reads the character, \u escape or surrogate pair that s starts with.
func nextRune(s string) (r rune, size int) {
	if s[0] != '\\' {
		return utf8.DecodeRuneInString(s)
	}
	r = hex4(s[2:6])
	if utf16.IsSurrogate(r) && strings.HasPrefix(s[6:], `\u`) {
		if pair := utf16.DecodeRune(r, hex4(s[8:12])); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return r, 6
}

func hex4(s string) rune {
	n, _ := strconv.ParseUint(s, 16, 16) // the caller validated the digits
	return rune(n)
}
