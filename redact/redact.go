// Package redact takes secrets out of text, and leaves a mark that names their kind.
//
// It knows vendors' tokens by their shape, private keys, bearer tokens and the
// passwords in URLs. It does not guess by entropy, so a commit id or a UUID stays.
//
// Use [Redactor.Text] for whole text and [Redactor.JSON] for a JSON document. For
// text that is still growing, use [Redactor.Snapshot] or a [Stream], and
// [Redactor.Cut] if it never gets its end.
package redact

import (
	"regexp"
	"strings"
)

// markPrefix begins every mark.
const markPrefix = "[REDACTED:"

// Mark returns what stands in the place of a secret, such as "[REDACTED:github]".
func Mark(kind string) string { return markPrefix + kind + "]" }

// BeforeMark returns s up to its first mark: the part that is as it was written.
func BeforeMark(s string) string {
	before, _, _ := strings.Cut(s, markPrefix)
	return before
}

// A Redactor finds secrets. It is safe for concurrent use. What it returns is
// unchanged by a second pass, and is its input itself if that holds no secret.
type Redactor struct {
	rules  bool // whether the built-in rules apply
	custom []*pattern
}

// New returns a Redactor for the built-in kinds and for patterns, whose mark is
// "custom". Of a pattern with a group named "secret", only that group is taken out.
func New(patterns ...*regexp.Regexp) *Redactor {
	r := Only(patterns...)
	r.rules = true
	return r
}

// Only is [New] without the built-in kinds.
func Only(patterns ...*regexp.Regexp) *Redactor {
	r := &Redactor{}
	for _, whole := range patterns {
		r.custom = append(r.custom, newPattern("custom", whole))
	}
	return r
}

// Text returns s with a mark in the place of each secret.
func (r *Redactor) Text(s string) string {
	if r.rules {
		s = replace(s, knownSecrets(s))
	}
	for _, p := range r.custom {
		s = replace(s, p.all(s))
	}
	return s
}

// Snapshot is [Redactor.Text] for text that may go on. It leaves off an end that
// may be the beginning of a secret, so that no secret ever shows in part.
func (r *Redactor) Snapshot(s string) string {
	open := r.openEnd(s, 0)
	return r.Text(s[:open.start])
}

// Cut is [Redactor.Text] for text that was cut off. It also marks an end that is
// far enough into a secret to give some of it away.
func (r *Redactor) Cut(s string) string {
	const harmless = 8 // bytes: hardly more than a vendor's prefix
	open := r.openEnd(s, 0)
	if rest := s[open.start:]; len(rest) <= harmless || isPlaceholder(rest) || !hasDigit(rest) {
		return r.Text(s)
	}
	return r.Text(s[:open.start]) + Mark(open.kind)
}

// openEnd returns the earliest match in s[from:] that more text could complete or
// extend. If there is none, it is an empty one at the end of s.
func (r *Redactor) openEnd(s string, from int) match {
	open := match{context: len(s), start: len(s), end: len(s)}
	take := func(m match, found bool) {
		if !found || m.context < from {
			return
		}
		open.context = min(open.context, m.context)
		if m.start < open.start {
			open.start = m.start
			open.kind = m.kind
		}
	}
	if r.rules {
		for at, p := range candidates(s, true) {
			take(p.openAt(s, at))
		}
	}
	for _, p := range r.custom {
		take(p.openAt(s, from))
	}
	return open
}

// replace puts marks in the place of matches, which are in order and apart.
func replace(s string, matches []match) string {
	if len(matches) == 0 {
		return s
	}
	var b strings.Builder
	done := 0
	for _, m := range matches {
		b.WriteString(s[done:m.start])
		b.WriteString(Mark(m.kind))
		done = m.end
	}
	b.WriteString(s[done:])
	return b.String()
}

// A Stream redacts text that comes in pieces. It is not safe for concurrent use.
type Stream struct {
	redactor *Redactor
	// passed is the end of the text that has been returned, which says whether held
	// begins a word.
	passed, held string
}

// Stream returns an empty Stream.
func (r *Redactor) Stream() *Stream { return &Stream{redactor: r} }

// Add takes the next piece, and returns as much of the text as is safe to show.
func (s *Stream) Add(delta string) string {
	from := len(s.passed)
	text := s.passed + s.held + delta
	safe := s.redactor.openEnd(text, from).context
	s.passed = text[max(safe-longestEscape, 0):safe]
	s.held = text[safe:]
	return s.redactor.Text(text[from:safe])
}

// Flush ends the text, and returns what was held back.
func (s *Stream) Flush() string {
	rest := s.held
	s.passed = ""
	s.held = ""
	return s.redactor.Cut(rest)
}
