package render

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/transcript"
)

// A voice is how a kind of item looks.
type voice struct {
	name        string
	style, text style
	margin      margin
}

var voices = map[envelope.Kind]voice{
	envelope.UserMessage:       {"User", user, plain, speech},
	envelope.AssistantText:     {"Assistant", agent, plain, speech},
	envelope.AssistantThinking: {"Thinking", dim, thought, speech},
	envelope.Plan:              {"Plan", bold, plain, speech},
	envelope.ToolCall:          {"Tool", bold, plain, quoted},
}

func voiceOf(item *transcript.Item) voice { return voices[item.Envelope.Kind] }

// body returns the part of item that streams: its text, or a tool's output.
func body(item *transcript.Item) string {
	if item.Result != nil {
		return trimmed(item.Result.ToolResult)
	}
	if item.Envelope.Kind == envelope.AssistantThinking {
		if summary := item.Envelope.Detail().Summary; summary != "" {
			return trimmed(summary + "\n\n" + item.Envelope.Text)
		}
	}
	return trimmed(item.Envelope.Text)
}

// message prints a final message, thought or plan, but for what has streamed.
func (t *Text) message(th *thread, c transcript.Change) {
	item := c.Item
	v := voiceOf(c.Item)
	detail := c.Item.Envelope.Detail()
	text := body(item)
	shown := t.endStream(item)
	if len(detail.Steps) > 0 {
		text = explanation(item.Envelope.Text, detail.Steps)
	}
	cut := flaws(&item.Envelope)

	rest, goesOn := remainder(text, shown)
	if !goesOn && detail.Summary != "" { // the raw reasoning streamed first
		rest, goesOn = remainder(trimmed(item.Envelope.Text+"\n\n"+detail.Summary), shown)
	}
	switch {
	case shown == "" && text == "" && cut == "" && item.Envelope.Kind == envelope.AssistantThinking:
		if item.Envelope.ThinkingEncrypted {
			t.heading(th, v.style, dotted(v.name, "encrypted", origin(&item.Envelope, c)))
		}
		return
	case shown == "":
		t.heading(th, v.style, dotted(v.name, when(text == "" && item.Envelope.Kind == envelope.AssistantText, "no text"), origin(&item.Envelope, c)))
	case !goesOn:
		t.heading(th, v.style, dotted(v.name, "final text, in place of what streamed", origin(&item.Envelope, c)))
		rest = text
	default:
		if cut = dotted(cut, origin(&item.Envelope, c)); rest == "" && cut == "" && t.floor != item {
			return
		}
		t.resume(th, item, true)
	}
	t.content(v.margin, v.text, rest)
	t.checklist(detail.Steps)
	for _, attachment := range detail.Attachments {
		t.line(dim, "+ "+describeAttachment(attachment))
	}
	if cut != "" {
		t.line(yellow, "└ "+cut)
	}
	t.endLine()
	t.floor = nil
}

// origin says where e came from, if it was not seen in its place. Of a turn that is all
// from history, as every imported one is, the ending says so once.
func origin(e *envelope.Envelope, c transcript.Change) string {
	if c.Superseded {
		return "recovered, in place of the partial one above"
	}
	return when(e.Recovered && !c.Turn.Recovered, "recovered")
}

// flaws says what e lacks.
func flaws(e *envelope.Envelope) string {
	return dotted(when(e.Partial, "partial: never completed"), when(e.Truncated, "truncated: the record holds only a part"))
}

// explanation returns a plan's text without the lines that restate its steps.
func explanation(text string, steps []envelope.Step) string {
	text, _, _ = strings.Cut(text, "- ["+steps[0].Status+"] "+steps[0].Step)
	return trimmed(text)
}

func (t *Text) checklist(steps []envelope.Step) {
	for _, step := range steps {
		box := "[ ] "
		st := plain
		switch step.Status {
		case "completed":
			box = "[x] "
			st = green
		case "inProgress":
			box = "[>] "
			st = bold
		}
		t.lines(speech, st, box+strings.ReplaceAll(step.Step, "\n", "\n    "))
	}
}

func describeAttachment(raw json.RawMessage) string {
	var a struct{ Type, Name, Path, URL string }
	_ = json.Unmarshal(raw, &a) // fills in every member that it can
	return dotted(cmp.Or(a.Type, "attachment"), a.Name, a.Path, abridged(a.URL))
}
