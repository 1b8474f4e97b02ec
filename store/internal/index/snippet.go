package index

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A snippet has about this many bytes before its first match, and in all.
const snippetLead, snippetSize = 50, 200

// A match is where a phrase stands in a text.
type match struct{ start, end, phrase int }

// snippet returns the line of text that shows most of the phrases, and where they
// are in it. It returns "" unless text has them all.
func snippet(text string, phrases []phrase) (string, [][2]int) {
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	matches := find(text, phrases)
	if distinct(matches) < len(phrases) {
		return "", nil
	}
	shown := densest(matches)
	from := max(shown[0].start-snippetLead, 0)
	if space := strings.IndexByte(text[from:shown[0].start], ' '); from > 0 && space >= 0 {
		from += space + 1
	}
	for !utf8.RuneStart(text[from]) {
		from++
	}
	to := min(max(from+snippetSize, shown[0].end), len(text))
	for to < len(text) && !utf8.RuneStart(text[to]) {
		to++
	}

	var before, after string
	if from > 0 {
		before = "…"
	}
	if to < len(text) {
		after = "…"
	}
	var spans [][2]int
	covered := from
	for _, m := range matches {
		start := max(m.start, covered)
		end := min(m.end, to)
		if start < end {
			spans = append(spans, [2]int{len(before) + start - from, len(before) + end - from})
			covered = end
		}
	}
	return before + text[from:to] + after, spans
}

// find returns each match of each phrase, in order of their starts.
func find(text string, phrases []phrase) (matches []match) {
	var words []string
	var starts []int
	for start, end := range wordsIn(text) {
		word := string(appendFolded(nil, text[start:end]))
		if word == "" {
			continue
		}
		words = append(words, word)
		starts = append(starts, start)
		for i, p := range phrases {
			if first := len(words) - len(p); first >= 0 && slices.Equal(words[first:], p) {
				matches = append(matches, match{starts[first], end, i})
			}
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return a.start - b.start })
	return matches
}

// densest returns the first run of matches that fits a snippet and has the most phrases.
func densest(matches []match) (best []match) {
	most := 0
	for i, first := range matches {
		end := i + 1
		for end < len(matches) && matches[end].end <= first.start+snippetSize-snippetLead {
			end++
		}
		if n := distinct(matches[i:end]); n > most {
			most = n
			best = matches[i:end]
		}
	}
	return best
}

func distinct(matches []match) int {
	seen := map[int]bool{}
	for _, m := range matches {
		seen[m.phrase] = true
	}
	return len(seen)
}
