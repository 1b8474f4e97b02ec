package redact

import (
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
		tree, err := syntax.Parse(whole.String(), syntax.Perl)
		if err != nil { // only POSIX syntax that Perl's lacks: the text's end is then not held back
			return regexp.MustCompile(`\z`)
		}
		return regexp.MustCompile(`(?:` + orEnd(tree.Simplify()).String() + `)\z`)
	})
	return &pattern{kind: kind, whole: whole, open: open}
}

// orEnd returns re with the end of the text allowed in the place of any character.
func orEnd(re *syntax.Regexp) *syntax.Regexp {
	either := func(one *syntax.Regexp) *syntax.Regexp {
		return &syntax.Regexp{Op: syntax.OpAlternate, Sub: []*syntax.Regexp{one, {Op: syntax.OpEndText}}}
	}
	switch re.Op {
	case syntax.OpLiteral:
		all := &syntax.Regexp{Op: syntax.OpConcat}
		for _, r := range re.Rune {
			all.Sub = append(all.Sub, either(&syntax.Regexp{Op: syntax.OpLiteral, Flags: re.Flags, Rune: []rune{r}}))
		}
		return all
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return either(re)
	}
	copied := *re
	copied.Sub = nil
	for _, sub := range re.Sub {
		copied.Sub = append(copied.Sub, orEnd(sub))
	}
	return &copied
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
