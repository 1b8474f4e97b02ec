package jsontext

import (
	"errors"
	"fmt"
	"math/bits"
	"strings"
)

// MaxDepth is the deepest nesting that steno reads.
const MaxDepth = 1000

// The errors of [Check].
var (
	ErrBroken  = errors.New("broken JSON")
	ErrTooDeep = fmt.Errorf("nested deeper than %d levels", MaxDepth)
)

// Check returns nil if text is one JSON value, nested no deeper than depth. It
// accepts what encoding/json does, and so bytes that are not UTF-8 in a string.
func Check(text string, depth int) error {
	end := checkValue(text, skipSpace(text, 0), depth)
	switch {
	case end == tooDeep:
		return ErrTooDeep
	case end == broken || skipSpace(text, end) < len(text):
		return ErrBroken
	}
	return nil
}

// The check functions return the index after what starts at i, or one of these.
const (
	broken  = -1
	tooDeep = -2
)

func checkValue(s string, i, depth int) int {
	switch at(s, i) {
	case '"':
		return checkString(s, i)
	case '{':
		return checkList(s, i, depth, '}')
	case '[':
		return checkList(s, i, depth, ']')
	case 'n':
		return checkWord(s, i, "null")
	case 't':
		return checkWord(s, i, "true")
	case 'f':
		return checkWord(s, i, "false")
	}
	return checkNumber(s, i)
}

// checkList checks an object or an array.
func checkList(s string, i, depth int, closer byte) int {
	if depth == 0 {
		return tooDeep
	}
	i = skipSpace(s, i+1)
	if at(s, i) == closer {
		return i + 1
	}
	for ; ; i = skipSpace(s, i+1) {
		if closer == '}' {
			i = checkString(s, i)
			if i < 0 {
				return broken
			}
			i = skipSpace(s, i)
			if at(s, i) != ':' {
				return broken
			}
			i = skipSpace(s, i+1)
		}
		i = checkValue(s, i, depth-1)
		if i < 0 {
			return i
		}
		i = skipSpace(s, i)
		if at(s, i) == closer {
			return i + 1
		} else if at(s, i) != ',' {
			return broken
		}
	}
}

// StringLen returns the length of the JSON string that s begins with, quotes
// included, or 0 if s does not begin with a valid one.
func StringLen(s string) int { return max(checkString(s, 0), 0) }

func checkString(s string, i int) int {
	if at(s, i) != '"' {
		return broken
	}
	for i++; ; {
		i = skipOrdinary(s, i, 0)
		switch {
		case at(s, i) == '"':
			return i + 1
		case at(s, i) != '\\':
			return broken
		case unescaped[at(s, i+1)] != 0:
			i += 2
		case i+5 < len(s) && s[i+1] == 'u' && strings.Trim(s[i+2:i+6], hexDigits+"ABCDEF") == "":
			i += 6
		default:
			return broken
		}
	}
}

func checkWord(s string, i int, word string) int {
	if !strings.HasPrefix(s[i:], word) {
		return broken
	}
	return i + len(word)
}

func checkNumber(s string, i int) int {
	if at(s, i) == '-' {
		i++
	}
	if at(s, i) == '0' {
		i++
	} else {
		i = checkDigits(s, i)
	}
	if at(s, i) == '.' {
		i = checkDigits(s, i+1)
	}
	if at(s, i) != 'e' && at(s, i) != 'E' {
		return i
	}
	i++
	if at(s, i) == '+' || at(s, i) == '-' {
		i++
	}
	return checkDigits(s, i)
}

func checkDigits(s string, i int) int {
	end := broken
	for ; '0' <= at(s, i) && at(s, i) <= '9'; i++ {
		end = i + 1
	}
	return end
}

// at returns s[i], or 0 outside s.
func at(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

func skipSpace(s string, i int) int {
	for ; i < len(s) && s[i] <= ' ' && (s[i] == ' ' || s[i] == '\n' || s[i] == '\r' || s[i] == '\t'); i++ {
	}
	return i
}

// Each byte of these has its lowest or its highest bit set.
const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// skipOrdinary returns the index of the first quote, backslash or control character
// from i on, or len(s). With highBits for also, it stops outside ASCII too.
//
// Most of any message is strings, so it tests eight bytes at a time: subtracting n
// from each borrows into the high bit of the first that is less than n.
func skipOrdinary(s string, i int, also uint64) int {
	for ; i+8 <= len(s); i += 8 {
		b := s[i : i+8]
		word := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		borrows := (word - ' '*lowBits) | ((word ^ '"'*lowBits) - lowBits) | ((word ^ '\\'*lowBits) - lowBits)
		if found := borrows&^word&highBits | word&also; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for ; i < len(s) && s[i] >= ' ' && s[i] != '"' && s[i] != '\\' && s[i]&byte(also) == 0; i++ {
	}
	return i
}
