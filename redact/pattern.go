package redact

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
)

// A match is the secret s[start:end]. What identifies it begins at context.
type match struct {
	kind                string
	context, start, end int
}

// A pattern finds one kind of secret.
type pattern struct {
	kind  string
	whole *regexp.Regexp
	// open matches an end of the text that is a beginning of what whole matches.
	open func() *regexp.Regexp
}

func newPattern(kind string, whole *regexp.Regexp) *pattern {
	open := sync.OnceValue(func() *regexp.Regexp {
		if tree, err := syntax.Parse(whole.String(), syntax.Perl); err == nil {
			if open, err := regexp.Compile(`(?:` + orEnd(tree) + `)\z`); err == nil {
				return open
			}
		}
		return regexp.MustCompile(`(?s).*`) // for POSIX's own syntax or a huge pattern, all is held back
	})
	return &pattern{kind: kind, whole: whole, open: open}
}

// orEnd spells re with the end of the text allowed in the place of any character. It does
// without re.String, which takes milliseconds for each class like [^"].
func orEnd(re *syntax.Regexp) string {
	var parts []string
	for _, sub := range re.Sub {
		parts = append(parts, "(?:"+orEnd(sub)+")")
	}
	lazy := ""
	if re.Flags&syntax.NonGreedy != 0 {
		lazy = "?"
	}
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			one := syntax.Regexp{Op: syntax.OpLiteral, Flags: re.Flags, Rune: []rune{r}}
			parts = append(parts, "(?:"+one.String()+`|\z)`)
		}
		return strings.Join(parts, "")
	case syntax.OpCharClass:
		for bounds := range slices.Chunk(re.Rune, 2) {
			parts = append(parts, fmt.Sprintf(`[\x{%x}-\x{%x}]`, bounds[0], bounds[1]))
		}
		return strings.Join(append(parts, `\z`), "|")
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return re.String() + `|\z`
	case syntax.OpConcat:
		return strings.Join(parts, "")
	case syntax.OpAlternate:
		return strings.Join(parts, "|")
	case syntax.OpCapture:
		if re.Name == "" {
			return parts[0]
		}
		return "(?P<" + re.Name + ">" + parts[0] + ")"
	case syntax.OpStar:
		return parts[0] + "*" + lazy
	case syntax.OpPlus:
		return parts[0] + "+" + lazy
	case syntax.OpQuest:
		return parts[0] + "?" + lazy
	case syntax.OpRepeat:
		if re.Max < 0 {
			return fmt.Sprintf("%s{%d,}%s", parts[0], re.Min, lazy)
		}
		return fmt.Sprintf("%s{%d,%d}%s", parts[0], re.Min, re.Max, lazy)
	}
	return re.String()
}

// matchOf reads the indexes that re returned for s[offset:].
func (p *pattern) matchOf(re *regexp.Regexp, index []int, offset int) match {
	m := match{kind: p.kind, context: offset + index[0], start: offset + index[0], end: offset + index[1]}
	if group := re.SubexpIndex("secret"); group > 0 && index[2*group] >= 0 {
		m.start = offset + index[2*group]
		m.end = offset + index[2*group+1]
	}
	return m
}

// wholeAt returns the first secret in s[at:].
func (p *pattern) wholeAt(s string, at int) (match, bool) {
	index := p.whole.FindStringSubmatchIndex(s[at:])
	if index == nil {
		return match{}, false
	}
	return p.matchOf(p.whole, index, at), true
}

// openAt returns the first end of s[at:] that may be, or become, a secret.
func (p *pattern) openAt(s string, at int) (match, bool) {
	index := p.open().FindStringSubmatchIndex(s[at:])
	if index == nil {
		return match{}, false
	}
	return p.matchOf(p.open(), index, at), true
}

var marks = regexp.MustCompile(regexp.QuoteMeta(markPrefix) + `[a-z0-9-]+\]`)

// all returns the secrets in s, but for those that lie within a mark.
func (p *pattern) all(s string) []match {
	var found []match
	for _, index := range p.whole.FindAllStringSubmatchIndex(s, -1) {
		if m := p.matchOf(p.whole, index, 0); m.end > m.start {
			found = append(found, m)
		}
	}
	if len(found) == 0 || !strings.Contains(s, markPrefix) {
		return found
	}
	marked := marks.FindAllStringIndex(s, -1)
	return slices.DeleteFunc(found, func(m match) bool {
		return slices.ContainsFunc(marked, func(mark []int) bool { return mark[0] <= m.start && m.end <= mark[1] })
	})
}
