package index

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxWord is how many bytes of a word count. A longer one is data, such as base64.
const maxWord = 64

// wordsIn yields the start and the end of each word of text: a run of letters and
// digits, or one sign of a script that has no spaces, or one symbol such as an emoji.
func wordsIn(text string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		start := -1
		alone := false // whether the word that began at start is a single sign
		for i, r := range text {
			sort := sortOf(r)
			continues := sort == accent || sort == letter && !alone
			if start >= 0 && !continues {
				if !yield(start, i) {
					return
				}
				start = -1
			}
			if start < 0 && (sort == letter || sort == sign) {
				start = i
				alone = sort == sign
			}
		}
		if start >= 0 {
			yield(start, len(text))
		}
	}
}

// A runeSort is what a rune is to a word.
type runeSort int

const (
	separator runeSort = iota
	letter
	sign
	accent
)

func sortOf(r rune) runeSort {
	switch {
	case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
		return letter
	case r < utf8.RuneSelf, r == utf8.RuneError:
		return separator
	case unicode.IsMark(r):
		return accent
	case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.So), r == 'ー':
		return sign
	case unicode.IsLetter(r), unicode.IsNumber(r):
		return letter
	}
	return separator
}

// appendFolded appends a word as it is compared: in lower case, and without the accents
// of European scripts.
func appendFolded(dst []byte, word string) []byte {
	start := len(dst)
	for _, r := range norm.NFKD.String(word) {
		decoration := 0x300 <= r && r <= 0x36f || unicode.Is(unicode.Variation_Selector, r)
		if len(dst)-start < maxWord && !decoration && sortOf(r) != separator {
			dst = utf8.AppendRune(dst, unicode.ToLower(unicode.ToUpper(r)))
		}
	}
	return dst
}

// appendWords appends the folded words of text, each with a space after it.
func appendWords(dst []byte, text string) []byte {
	for start, end := range wordsIn(text) {
		dst = append(appendFolded(dst, text[start:end]), ' ')
	}
	return dst
}

// A phrase is folded words that must follow each other.
type phrase []string

// parse returns the phrases of what a user typed. A quote that is not closed runs to the end.
func parse(typed string) (phrases []phrase) {
	typed = strings.NewReplacer("“", `"`, "”", `"`, "„", `"`).Replace(typed)
	for i, part := range strings.Split(typed, `"`) {
		texts := strings.Fields(part)
		if quoted := i%2 == 1; quoted {
			texts = []string{part}
		}
		for _, text := range texts {
			if words := strings.Fields(string(appendWords(nil, text))); len(words) > 0 {
				phrases = append(phrases, words)
			}
		}
	}
	return phrases
}

// matchQuery returns FTS5's query for all of phrases. No folded word has a quote in it.
func matchQuery(phrases []phrase) string {
	var query strings.Builder
	for _, p := range phrases {
		query.WriteString(`"` + strings.Join(p, " ") + `" `)
	}
	return query.String()
}
