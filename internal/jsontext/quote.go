// Package jsontext holds the few operations on JSON text that steno needs
// without allocating: quoting, unquoting, and walking a valid object.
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

// plain marks the bytes that stand for themselves inside a JSON string.
var plain = func() (table [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

// AppendQuote appends s as a JSON string.
func AppendQuote(dst []byte, s string) []byte {
	dst = append(dst, '"')
	start := 0
	for i := 0; i < len(s); {
		if plain[s[i]] {
			i++
			continue
		}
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
	body := quoted[1 : len(quoted)-1]
	if strings.IndexByte(body, '\\') < 0 && utf8.ValidString(body) {
		return strings.Clone(body)
	}
	return String(AppendUnquote(make([]byte, 0, len(body)), quoted))
}

// Text is [Unquote] for a short string, whose memory the result may share.
func Text(quoted string) string {
	body := quoted[1 : len(quoted)-1]
	for i := range len(body) {
		if !plain[body[i]] {
			return Unquote(quoted)
		}
	}
	return body
}

// AppendUnquote appends the text of quoted, which must be a valid JSON string.
func AppendUnquote(dst []byte, quoted string) []byte {
	rest := quoted[1 : len(quoted)-1]
	if !utf8.ValidString(rest) {
		rest = String(AppendValid(nil, rest))
	}
	for {
		i := strings.IndexByte(rest, '\\')
		if i < 0 {
			return append(dst, rest...)
		}
		r, size := unescape(rest[i:])
		dst = utf8.AppendRune(append(dst, rest[:i]...), r)
		rest = rest[i+size:]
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

// unescape reads the escape sequence, or the surrogate pair, that s starts with.
func unescape(s string) (r rune, size int) {
	if i := strings.IndexByte("bfnrt", s[1]); i >= 0 {
		return rune("\b\f\n\r\t"[i]), 2
	}
	if s[1] != 'u' {
		return rune(s[1]), 2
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

// StringLen returns the length of the JSON string that s begins with, quotes
// included, or 0 if s does not begin with a valid one.
func StringLen(s string) int {
	if s == "" || s[0] != '"' {
		return 0
	}
	for i := 1; i < len(s); i++ {
		switch c := s[i]; {
		case c == '"':
			return i + 1
		case c < ' ':
			return 0
		case c != '\\':
		case i+1 < len(s) && strings.IndexByte(`"\/bfnrt`, s[i+1]) >= 0:
			i++
		case i+5 < len(s) && s[i+1] == 'u' && strings.Trim(s[i+2:i+6], hexDigits+"ABCDEF") == "":
			i += 5
		default:
			return 0
		}
	}
	return 0
}
