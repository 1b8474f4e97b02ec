package redact

import (
	"cmp"
	"iter"
	"math"
	"regexp"
	"strings"
	"sync"
)

// A regular expression costs too much to run over every byte of a transcript, so the
// built-in rules are tried only where one of their prefixes stands.

type prefix struct {
	text    string
	pattern func() *pattern
}

type prefixIndex struct {
	// groups has the prefixes by the hash of their first three bytes, and groupOf the index
	// of each hash's group. Group 0, for the hashes of no prefix, is empty.
	groups  [][]prefix
	groupOf [1 << hashBits]uint8
	byFirst [256][]prefix
}

var prefixes = sync.OnceValue(func() *prefixIndex {
	index := &prefixIndex{groups: [][]prefix{nil}}
	for _, r := range rules {
		for text := range strings.FieldsSeq(r.prefixes) {
			index.add(prefix{text, sync.OnceValue(func() *pattern {
				return newPattern(r.kind, regexp.MustCompile(`\A`+regexp.QuoteMeta(text)+`(?:`+r.rest+`)`))
			})})
		}
	}
	return index
})

func (x *prefixIndex) add(p prefix) {
	group := &x.groupOf[hash(uint32(p.text[0])<<16|uint32(p.text[1])<<8|uint32(p.text[2]))]
	if *group == 0 && len(x.groups) <= math.MaxUint8 {
		x.groups = append(x.groups, nil)
	}
	*group = cmp.Or(*group, uint8(len(x.groups)-1)) // once the numbers run out, the last is shared
	x.groups[*group] = append(x.groups[*group], p)
	x.byFirst[p.text[0]] = append(x.byFirst[p.text[0]], p)
}

const hashBits = 15

// hash spreads the low three bytes of window, by Fibonacci hashing.
func hash(window uint32) uint32 { return window << 8 * 0x9e3779b1 >> (32 - hashBits) }

// next returns the first place from at on where a whole prefix may begin, with those that
// may. Without one, it returns len(s).
func (x *prefixIndex) next(s string, at int) (int, []prefix) {
	if at+2 >= len(s) {
		return len(s), nil
	}
	window := uint32(s[at])<<8 | uint32(s[at+1])
	for i, c := range []byte(s[at+2:]) {
		window = window<<8 | uint32(c)
		if group := x.groupOf[hash(window)]; group != 0 {
			return at + i, x.groups[group]
		}
	}
	return len(s), nil
}

// candidates yields each place in s where a rule's prefix begins a word, with the
// rule's pattern. With open, a prefix may be cut by the end of s.
func candidates(s string, open bool) iter.Seq2[int, *pattern] {
	return func(yield func(int, *pattern) bool) {
		try := func(at int, group []prefix) bool {
			for _, p := range group {
				begins := strings.HasPrefix(s[at:], p.text) || open && strings.HasPrefix(p.text, s[at:])
				if begins && beginsWord(s, at) && !yield(at, p.pattern()) {
					return false
				}
			}
			return true
		}
		index := prefixes()
		for at, group := index.next(s, 0); at < len(s); at, group = index.next(s, at+1) {
			if !try(at, group) {
				return
			}
		}
		for at := max(len(s)-2, 0); open && at < len(s); at++ { // too short for a hash
			if !try(at, index.byFirst[s[at]]) {
				return
			}
		}
	}
}

// escapeEnd matches what ends in a letter or a digit and is no part of the next word:
// an escape of JSON, of a URL or of a terminal.
var escapeEnd = regexp.MustCompile(`(\\[nrt]|\\u[0-9a-fA-F]{4}|%[0-9A-Fa-f]{2}|\[[0-9;]*[mK])\z`)

const longestEscape = 24

// beginsWord tells "sk-" from the end of "task-".
func beginsWord(s string, at int) bool {
	return at == 0 || !isAlphanumeric(s[at]) || !isAlphanumeric(s[at-1]) || escapeEnd.MatchString(s[max(at-longestEscape, 0):at])
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

func hasDigit(s string) bool { return strings.ContainsAny(s, "0123456789") }

// knownSecrets returns what the built-in rules find in s.
func knownSecrets(s string) []match {
	var found []match
	done := 0
	for at, p := range candidates(s, false) {
		if at < done || p.kind == "url-password" && !hasUserInfo(s[at:]) {
			continue
		}
		m, ok := p.wholeAt(s, at)
		if ok && !isPlaceholder(s[m.start:m.end]) {
			found = append(found, m)
			done = m.end
		}
	}
	return found
}

// hasUserInfo spares the many URLs without a password their rule's regular expression.
func hasUserInfo(url string) bool {
	rest := url[len("://"):]
	end := strings.IndexAny(rest, "@/ \n")
	return end >= 0 && rest[end] == '@'
}

// placeholder matches what documentation and programs put where a secret would go:
// a variable, a template, a mask, a mark, or several plain words.
var placeholder = regexp.MustCompile(`\A(?:` +
	`\$\{?[A-Za-z_]+\}?|\$\(.*\)|\{.*\}|<.*>|%[sv]|\*+|\[REDACTED:.*` +
	`|[A-Z]+(?:_[A-Z]+)+|[A-Z]?[a-z]{1,14}(?:[-_][a-z]{1,14}){3,}` +
	`)\z`)

func isPlaceholder(s string) bool { return placeholder.MatchString(s) }
