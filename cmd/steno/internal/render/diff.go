package render

import (
	"cmp"
	"fmt"
	"strings"
)

// A change is one file of a patch.
type change struct {
	Path, Kind, Diff string
	MovePath         string `json:"move_path"`
}

// signs marks the lines of the changes whose Diff is a file's plain content.
var signs = map[string]string{"add": "+", "delete": "-"}

var diffStyles = map[byte]style{'+': green, '-': red, '@': cyan, '\\': dim}

// diff prints c, with paths relative to cwd where they lie under it.
func (p *page) diff(c change, cwd string) {
	sign := signs[c.Kind]
	if c.MovePath != "" {
		// Codex ends the diff of a move with a sentence that says so.
		c.Diff = strings.TrimSuffix(c.Diff, "\n\nMoved to: "+c.MovePath)
	}
	lines := map[byte]int{}
	inHunk := sign != ""
	for line := range strings.Lines(c.Diff) {
		header := !inHunk && (strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ "))
		if inHunk = !header; inHunk {
			lines[cmp.Or(sign, line)[0]]++
		}
	}
	size := when(lines['+'] > 0, fmt.Sprintf("+%d ", lines['+'])) + when(lines['-'] > 0, fmt.Sprintf("-%d", lines['-']))
	p.line(bold, "├ "+dotted(c.title(cwd), strings.TrimSpace(size)))

	p.shortened(c.Diff, diffHead, func(s string) {
		for line := range strings.Lines(s) {
			p.lines(quoted, diffStyles[cmp.Or(sign, line)[0]], sign+line)
		}
	})
}

func (c change) title(cwd string) string {
	return cmp.Or(c.Kind, "change") + " " + relative(c.Path, cwd) + when(c.MovePath != "", " → "+relative(c.MovePath, cwd))
}

func relative(path, cwd string) string {
	if rest, ok := strings.CutPrefix(path, cwd); ok && cwd != "" && len(rest) > 1 && (rest[0] == '/' || rest[0] == '\\') {
		return rest[1:]
	}
	return path
}
