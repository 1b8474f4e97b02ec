package render

import (
	"strings"
	"unicode/utf8"
)

// An extent is an amount of text: so many lines or bytes, whichever is less.
type extent struct{ lines, bytes int }

var (
	outputHead = extent{15, 2000}
	outputTail = extent{10, 1500}
	diffHead   = extent{150, 15000}
	// liveHead is how much of a command's output is shown while it runs.
	liveHead = extent{200, 20000}
	// trifle is not worth a line that says it was left out.
	trifle = extent{4, 400}
)

// after returns what is left of x once s is written.
func (x extent) after(s string) extent {
	return extent{max(0, x.lines-strings.Count(s, "\n")), max(0, x.bytes-len(s))}
}

// head returns the start of s, and does not part a character or a CRLF.
func (x extent) head(s string) string {
	end := 0
	for range x.lines {
		i := strings.IndexByte(s[end:], '\n')
		if i < 0 {
			end = len(s)
			break
		}
		end += i + 1
	}
	if end > x.bytes {
		for end = x.bytes; end > 0 && (!utf8.RuneStart(s[end]) || s[end-1] == '\r'); {
			end--
		}
	}
	return s[:end]
}

// tail returns the end of s: whole lines, unless the last one alone is too long.
func (x extent) tail(s string) string {
	start := len(s)
	for n := 0; n < x.lines && start > 0; n++ {
		previous := strings.LastIndexByte(s[:start-1], '\n') + 1
		if len(s)-previous > x.bytes {
			break
		}
		start = previous
	}
	if start == len(s) {
		for start = max(0, len(s)-x.bytes); start < len(s) && !utf8.RuneStart(s[start]); {
			start++
		}
	}
	return s[start:]
}

// shortened passes s to write, but for a long middle, of which it tells the size.
func (p *page) shortened(s string, first extent, write func(string)) {
	head := first.head(s)
	tail := outputTail.tail(s[len(head):])
	middle := s[len(head) : len(s)-len(tail)]
	if trifle.head(middle) == middle {
		write(s)
		return
	}
	write(head)
	amount := count(len(middle), "byte")
	if lines := strings.Count(middle, "\n"); lines > 1 {
		amount = count(lines, "line") + " (" + amount + ")"
	}
	p.line(dim, "┆ "+amount+" not shown")
	write(tail)
}

// trimmed returns s without empty lines at either end. What it returns for a
// prefix of s is a prefix of what it returns for s, so it suits a stream.
func trimmed(s string) string {
	s = strings.TrimLeft(s, "\r\n")
	end := len(strings.TrimRight(s, " \t\r\n"))
	if end == 0 {
		return ""
	}
	return s[:end+strings.IndexByte(s[end:], '\n')+1]
}

// abridged returns the start of s's first line, to refer to s by.
func abridged(s string) string {
	s = strings.TrimSpace(s)
	if head := strings.TrimSpace(extent{1, 72}.head(s)); head != s {
		return head + " …"
	}
	return s
}
