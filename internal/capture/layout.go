package capture

import (
	"bytes"
	"strings"
)

// plainNotification returns the message in line if its two ends show it to be a
// server's notification, bare or in a proxy's wrapper, and else nil. It looks at
// a few dozen bytes, so what lies between the ends may still be broken.
func plainNotification(line []byte) []byte {
	if inner, ok := bytes.CutPrefix(line, []byte(`{"dir":"recv","msg":`)); ok {
		line, ok = bytes.CutSuffix(inner, []byte("}"))
		if !ok {
			return nil
		}
	}
	rest, ok := bytes.CutPrefix(line, []byte(`{"method":"`))
	end := bytes.IndexByte(rest, '"')
	if !ok || end < 0 || string(rest[:end]) == initialized || !bytes.HasPrefix(rest[end:], []byte(`","params":{`)) {
		return nil
	}
	// A request could have its id last.
	rest, ok = bytes.CutSuffix(rest, []byte("}"))
	end = len(rest)
	for '0' <= rest[end-1] && rest[end-1] <= '9' {
		end--
	}
	if ok && (rest[len(rest)-1] == '}' || bytes.HasSuffix(rest[:end], []byte(`},"emittedAtMs":`))) {
		return line
	}
	return nil
}

// Where a line leaves an object.
type state int

const (
	open   state = iota
	closed       // the object ends on the line
	torn         // the line ends inside a string
)

// braces follows the nesting of one object from line to line.
type braces struct{ depth int }

// scan returns how much of line belongs to the object.
func (b *braces) scan(line []byte) (int, state) {
	quoted := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{':
			b.depth++
		case c == '}':
			b.depth--
			if b.depth == 0 {
				return i + 1, closed
			}
		}
	}
	if quoted {
		return len(line), torn
	}
	return len(line), open
}

// A layout is how the lines of an open object have been set so far.
type layout struct {
	indent   int  // of its first line
	last     byte // of its latest line
	members  bool // a line has begun with a member's name
	indented bool // a line has been set deeper than the first
}

// admits reports whether a line, trimmed of its indent, goes on with the object,
// and if so adds it.
func (l *layout) admits(text []byte, indent int) bool {
	deeper := indent > l.indent
	if text[0] == '{' {
		// Printed without indentation, a nested object opens on a line of its own.
		nested := l.members && deeper || l.members && !l.indented && len(text) == 1
		if !nested || !strings.ContainsRune("[,:", rune(l.last)) {
			return false
		}
	} else if !deeper && !strings.ContainsRune(`"}]`, rune(text[0])) && (l.indented || !l.members) {
		return false
	}
	l.last = text[len(text)-1]
	l.members = l.members || text[0] == '"'
	l.indented = l.indented || deeper && l.members
	return true
}
