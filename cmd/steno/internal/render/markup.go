package render

import (
	"regexp"
	"strings"
)

var (
	markupEscapes = strings.NewReplacer(
		"<", "&lt;", ">", "&gt;", "&", "&amp;", `\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`,
		"[", `\[`, "]", `\]`, "#", `\#`, "|", `\|`, "~", `\~`, "$", `\$`,
	)
	// blockMark is what would make a line a list item, a rule or an underline.
	blockMark = regexp.MustCompile(`^(\d*)([-+=.):])`)
	// codeFence is a line that opens a block of code in what somebody wrote.
	codeFence = regexp.MustCompile("^(`{3,})([\\w+-]*)\\s*$")
	backticks = regexp.MustCompile("`+")
)

// inline returns s as Markdown that reads as s, on one line.
func inline(s string) string {
	return blockMark.ReplaceAllString(markupEscapes.Replace(oneLine(strings.TrimSpace(s))), `$1\$2`)
}

// fenced returns s as a block of code, within fences longer than any in it.
func fenced(language, s string) string {
	if s == "" {
		return ""
	}
	fence := "```"
	for _, run := range backticks.FindAllString(s, -1) {
		if len(run) >= len(fence) {
			fence = run + "`"
		}
	}
	s = Harmless(strings.ReplaceAll(s, "\r\n", "\n"))
	return fence + language + "\n" + strings.TrimSuffix(s, "\n") + "\n" + fence
}

// prose returns s as a quotation that reads as s, line for line. Of the markup
// in s, only its blocks of code stay what they are.
func prose(s string) string {
	var blocks, lines []string
	var open []string // the match of codeFence, within a block of code
	flush := func() {
		if open != nil {
			blocks = append(blocks, fenced(open[2], strings.Join(lines, "\n")))
		} else if lines != nil {
			blocks = append(blocks, strings.Join(lines, "  \n"))
		}
		lines = nil
	}
	for line := range strings.SplitSeq(strings.ReplaceAll(s, "\r\n", "\n"), "\n") {
		switch fence := codeFence.FindStringSubmatch(line); {
		case open != nil && strings.TrimSpace(line) == open[1]:
			flush()
			open = nil
		case open != nil:
			lines = append(lines, line)
		case fence != nil:
			flush()
			open = fence
		case strings.TrimSpace(line) == "":
			flush()
		default:
			line = strings.ReplaceAll(line, "\t", "    ")
			lines = append(lines, strings.Repeat("&nbsp;", len(line)-len(strings.TrimLeft(line, " ")))+inline(line))
		}
	}
	if flush(); blocks == nil {
		return ""
	}
	return "> " + strings.ReplaceAll(strings.Join(blocks, "\n\n"), "\n", "\n> ")
}
