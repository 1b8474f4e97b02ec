package feed

import (
	"cmp"
	"strings"

	"github.com/steno/steno/envelope"
)

// minIDPrefix is how much of its id finds a thread. Less would match numbers by chance.
const minIDPrefix = 8

// hasWords reports whether each of words, which are in lower case, is in what the viewer
// shows of t or begins its id.
func (t *thread) hasWords(words []string) bool {
	shown := append([]string{cmp.Or(t.Title, t.Prompt, t.Name), t.Project, t.Agent, t.Model, t.shownState()}, t.Models...)
	for key, value := range t.Labels {
		shown = append(shown, key+"="+value)
	}
	text := strings.ToLower(strings.Join(shown, "\n"))
	id := strings.ToLower(t.ID)
	for _, word := range words {
		byID := word == id || len(word) >= minIDPrefix && strings.HasPrefix(id, word)
		if !byID && !strings.Contains(text, word) {
			return false
		}
	}
	return true
}

func (t *thread) shownName() string { return cmp.Or(t.Title, t.Prompt, t.Name, t.ID) }

// shownState is "" for a thread at rest, as in the viewer's list.
func (t *thread) shownState() string {
	switch {
	case t.Unrecorded:
		return "unrecorded"
	case t.InFlight:
		return "running"
	case t.TurnEnd == envelope.Completed:
		return ""
	}
	return string(t.TurnEnd)
}
