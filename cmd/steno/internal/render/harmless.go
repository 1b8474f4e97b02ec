package render

import (
	"fmt"
	"strings"
	"unicode"
)

// Harmless returns s with everything that a terminal would obey spelled out as
// an escape such as \x1b, but for tabs and newlines. Invalid UTF-8 becomes U+FFFD.
func Harmless(s string) string {
	var b strings.Builder
	b.Grow(len(s))
	for _, r := range s {
		switch {
		case !obeyed(r):
			b.WriteRune(r)
		case r == '\r':
			b.WriteString(`\r`)
		case r <= 0xff:
			fmt.Fprintf(&b, `\x%02x`, r)
		default:
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	return b.String()
}

func obeyed(r rune) bool {
	if ' ' <= r && r <= '~' || r == '\n' || r == '\t' {
		return false
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// oneLine is Harmless for what must stay on its line, such as a name or a path.
func oneLine(s string) string { return lineBreaks.Replace(Harmless(s)) }

var lineBreaks = strings.NewReplacer("\n", `\n`, "\t", `\t`)
