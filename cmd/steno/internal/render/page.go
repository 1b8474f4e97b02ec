package render

import (
	"bufio"
	"strings"
)

// A style is the parameter of an SGR escape sequence.
type style string

const (
	plain   style = ""
	bold    style = "1"
	dim     style = "2"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	cyan    style = "36"
	alarm   style = "1;31"
	user    style = "1;36"
	agent   style = "1;35"
	thought style = "2;3"
)

// A margin is what stands before each line of content. Since no line of content
// is without one, a line that starts with anything else is steno's own.
type margin string

const (
	speech margin = "  "
	quoted margin = "│ "
)

// A page is the only way to the writer, and makes all that passes harmless.
// Write errors stick, and show when out is flushed.
type page struct {
	out     *bufio.Writer
	color   bool
	used    bool
	midLine bool
}

// line writes one line of steno's own. Content may be quoted in s, but not at its start.
func (p *page) line(st style, s string) {
	p.endLine()
	p.styled(st, oneLine(s))
	p.put("\n")
}

// paragraph leaves an empty line, unless at the top.
func (p *page) paragraph() {
	p.endLine()
	if p.used {
		p.put("\n")
	}
}

// content writes s, going on in the line that the last content left open.
func (p *page) content(m margin, st style, s string) {
	for line := range strings.Lines(s) {
		text, ended := strings.CutSuffix(line, "\n")
		if ended {
			text = strings.TrimSuffix(text, "\r")
		}
		switch {
		case p.midLine:
		case m != speech && text == "":
			p.styled(dim, strings.TrimSpace(string(m)))
		case m != speech:
			p.styled(dim, string(m))
		case text != "":
			p.put(string(m))
		}
		p.styled(st, Harmless(text))
		p.midLine = !ended
		if ended {
			p.put("\n")
		}
	}
}

// lines writes s as whole lines of content.
func (p *page) lines(m margin, st style, s string) {
	p.endLine()
	p.content(m, st, s)
	p.endLine()
}

func (p *page) endLine() {
	if p.midLine {
		p.put("\n")
		p.midLine = false
	}
}

func (p *page) styled(st style, s string) {
	if p.color && st != plain && s != "" {
		s = "\x1b[" + string(st) + "m" + s + "\x1b[0m"
	}
	p.put(s)
}

func (p *page) put(s string) {
	p.used = true
	_, _ = p.out.WriteString(s) // reported by Flush
}
