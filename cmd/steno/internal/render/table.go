package render

import (
	"io"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

const (
	gutter = 2
	// narrowest is as far as a column is cut.
	narrowest = 8
)

// A layout says how a column is aligned, and whether it gives way.
type layout int

const (
	left layout = iota
	right
	cutEnd
	cutStart
)

type column struct {
	name string
	layout
}

// table returns the lines of a header and rows, made harmless. If room is above 0,
// it cuts the widest of the columns that give way until a line fits in that many cells.
func table(room int, columns []column, rows [][]string) (lines []string) {
	header, widths := make([]string, len(columns)), make([]int, len(columns))
	for i, c := range columns {
		header[i] = c.name
	}
	rows = append([][]string{header}, rows...)
	for _, texts := range rows {
		for i := range texts {
			texts[i] = oneLine(texts[i])
			widths[i] = max(widths[i], cells(texts[i]))
		}
	}
	excess := gutter*(len(widths)-1) - room
	for _, n := range widths {
		excess += n
	}
	for ; room > 0 && excess > 0; excess-- {
		widest := -1
		for i, c := range columns {
			if c.layout >= cutEnd && widths[i] > narrowest && (widest < 0 || widths[i] > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			break
		}
		widths[widest]--
	}
	for _, texts := range rows {
		for i, c := range columns {
			texts[i] = c.fit(texts[i], widths[i])
		}
		lines = append(lines, strings.TrimRight(strings.Join(texts, strings.Repeat(" ", gutter)), " "))
	}
	return lines
}

func writeLines(w io.Writer, lines []string) error {
	_, err := io.WriteString(w, strings.Join(lines, "\n")+"\n")
	return err
}

// fit pads or cuts s to n cells.
func (l layout) fit(s string, n int) string {
	if cells(s) > n {
		runes := []rune(s)
		if l == cutStart {
			slices.Reverse(runes)
		}
		keep := 0
		for used := 1; used+runeCells(runes[keep]) <= n; keep++ {
			used += runeCells(runes[keep])
		}
		runes = append(runes[:keep], '…')
		if l == cutStart {
			slices.Reverse(runes)
		}
		s = string(runes)
	}
	padding := strings.Repeat(" ", n-cells(s))
	if l == right {
		return padding + s
	}
	return s + padding
}

// cells returns how wide s is on a terminal.
func cells(s string) (n int) {
	for _, r := range s {
		n += runeCells(r)
	}
	return n
}

func runeCells(r rune) int {
	switch kind := width.LookupRune(r).Kind(); {
	case r > unicode.MaxASCII && unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		return 0
	case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
		return 2
	}
	return 1
}
