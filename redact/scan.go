package redact

import (
	"iter"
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
	// trigrams has the hash of each prefix's first three bytes.
	trigrams [1 << 16]bool
	byFirst  [256][]prefix
}

var prefixes = sync.OnceValue(func() *prefixIndex {
	index := &prefixIndex{}
	for _, r := range rules {
		for text := range strings.FieldsSeq(r.prefixes) {
			compiled := sync.OnceValue(func() *pattern {
				return newPattern(r.kind, regexp.MustCompile(`\A`+regexp.QuoteMeta(text)+`(?:`+r.rest+`)`))
			})
			index.trigrams[hash(uint32(text[0])<<16|uint32(text[1])<<8|uint32(text[2]))] = true
			index.byFirst[text[0]] = append(index.byFirst[text[0]], prefix{text, compiled})
		}
	}
	return index
})

// hash spreads the low three bytes of window, by Fibonacci hashing.
func hash(window uint32) uint16 { return uint16(window << 8 * 0x9e3779b1 >> 16) }

// candidates yields each place in s where a rule's prefix begins a word, with the
// rule's pattern. With open, a prefix may be cut by the end of s.
func candidates(s string, open bool) iter.Seq2[int, *pattern] {
	return func(yield func(int, *pattern) bool) {
		index := prefixes()
		end := len(s)
		if !open {
			end -= 2 // no whole prefix is that short
		}
		for at := index.next(s, 0); at < end; at = index.next(s, at+1) {
			for _, p := range index.byFirst[s[at]] {
				begins := strings.HasPrefix(s[at:], p.text) || open && strings.HasPrefix(p.text, s[at:])
				if begins && beginsWord(s, at) && !yield(at, p.pattern()) {
					return
				}
			}
		}
	}
}

// next returns the first place from at on where a prefix may begin.
func (x *prefixIndex) next(s string, at int) int {
	if at+2 >= len(s) {
		return at
	}
	window := uint32(s[at])<<8 | uint32(s[at+1])
	for i, c := range []byte(s[at+2:]) {
		window = window<<8 | uint32(c)
		if x.trigrams[hash(window)] {
			return at + i
		}
	}
	return len(s) - 2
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
