package viewer

import (
	"fmt"
	"strings"

	"github.com/steno/steno/envelope"
)

// Trees are envelopes' parsed Markdown by seq, for a page that cannot ask [Markdown].
type Trees map[int64][]any

// Add parses the text of e that proseOf in assets/item.js shows, if it has any.
func (t Trees) Add(e *envelope.Envelope) {
	if e.Kind != envelope.AssistantText && e.Kind != envelope.AssistantThinking && e.Kind != envelope.Plan {
		return
	}
	text := e.Text
	switch d := e.Detail(); {
	case len(d.Steps) > 0:
		text, _, _ = strings.Cut(text, fmt.Sprintf("- [%s] %s", d.Steps[0].Status, d.Steps[0].Step))
	case d.Summary != "":
		text = d.Summary + "\n\n" + text
	}
	t[e.Seq] = tree(text)
}
