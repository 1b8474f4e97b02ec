package index

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// weights has the kinds that are searched, with how much a match counts in each. What
// people asked and were told says more of a session than the output of its tools.
var weights = map[envelope.Kind]int{
	envelope.SessionTitle:      4,
	envelope.UserMessage:       4,
	envelope.AssistantText:     3,
	envelope.Plan:              2,
	envelope.AssistantThinking: 2,
	envelope.ToolCall:          2,
	envelope.ToolResult:        1,
	envelope.SystemNote:        1,
	envelope.TurnEnded:         1,
	envelope.SessionStarted:    1,
}

// colours matches a terminal's escape sequences, whose last letter would join the next word.
var colours = regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]")

// textOf returns what can be found in e.
func textOf(e *envelope.Envelope) string {
	var text strings.Builder
	add := func(part string) {
		if part != "" && part != store.RemovedText {
			text.WriteString(part)
			text.WriteByte('\n')
		}
	}
	add(e.Text)
	add(e.Cwd)
	switch e.Kind {
	case envelope.AssistantThinking:
		add(e.Detail().Summary)
	case envelope.ToolCall:
		add(e.ToolName)
		addDecoded(add, e.ToolInputJSON, false)
	case envelope.ToolResult:
		addDecoded(add, e.ToolResult, true)
	default:
	}
	if !strings.Contains(text.String(), "\x1b") {
		return text.String()
	}
	return colours.ReplaceAllString(text.String(), "")
}

// addDecoded adds a text or, if it is a JSON document, the values in it, since an
// escape such as \n would join the next word.
func addDecoded(add func(string), text string, withNames bool) {
	isDocument := (strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) && json.Valid([]byte(text))
	if !isDocument {
		add(text)
		return
	}
	var visit func(name, value gjson.Result) bool
	visit = func(name, value gjson.Result) bool {
		if withNames {
			add(name.Str)
		}
		if value.Type == gjson.JSON {
			value.ForEach(visit)
		} else {
			add(value.String())
		}
		return true
	}
	gjson.Parse(text).ForEach(visit)
}
