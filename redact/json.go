package redact

import (
	"strings"

	"github.com/steno/steno/internal/jsontext"
)

// JSON is [Redactor.Text] for each string of a JSON document, which stays valid and
// otherwise unchanged. It also takes out the value of a member that is named like a
// credential, such as "apiKey". From where s is not JSON, it is treated as text.
func (r *Redactor) JSON(s string) string {
	return r.eachString(s, r.Text)
}

// SnapshotJSON is [Redactor.JSON] for a document whose strings may go on, as in
// [Redactor.Snapshot].
func (r *Redactor) SnapshotJSON(s string) string {
	return r.eachString(s, r.Snapshot)
}

func (r *Redactor) eachString(s string, clean func(string) string) string {
	var out []byte
	var name string // of the member whose value may be next
	done, at := 0, 0
	for {
		gap := strings.IndexByte(s[at:], '"')
		if gap < 0 {
			break
		}
		isValue := strings.TrimSpace(s[at:at+gap]) == ":"
		start := at + gap
		length := jsontext.StringLen(s[start:])
		if length == 0 {
			break
		}
		at = start + length
		text := jsontext.Text(s[start:at])
		var cleaned string
		switch {
		case strings.HasPrefix(strings.TrimLeft(s[at:], " \t\r\n"), ":"):
			name = text
			cleaned = r.Text(text)
		case isValue && r.rules && isCredential(name) && text != "" && !isPlaceholder(text):
			cleaned = Mark("credential")
		default:
			cleaned = clean(text)
		}
		if cleaned != text {
			out = jsontext.AppendQuote(append(out, s[done:start]...), cleaned)
			done = at
		}
	}
	rest := s[at:]
	if strings.Trim(rest, "{}[],:0123456789.+-eEtrufalsn \t\r\n") != "" {
		rest = r.Text(rest)
	}
	if out == nil && rest == s[at:] {
		return s
	}
	return string(out) + s[done:at] + rest
}

func isCredential(name string) bool {
	folded := make([]byte, 0, 32) // on the stack
	for _, c := range []byte(strings.ToLower(name)) {
		if c != '_' && c != '-' {
			folded = append(folded, c)
		}
	}
	return credentials[string(folded)]
}
