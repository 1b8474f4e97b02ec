package viewer

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/transcript"
)

// A Plain is a transcript for a reader that runs no script, such as a mail preview.
type Plain struct{ root element }

// NewPlain lays out a thread under a name. trees are those of its envelopes.
func NewPlain(name string, thread *transcript.Thread, trees Trees) Plain {
	root := tag("article", "", tag("h1", "", name))
	for _, turn := range thread.Turns() {
		section := tag("section", "turn")
		if !turn.Time.IsZero() {
			section.add(tag("h2", "muted", turn.Time.UTC().Format("2006-01-02 15:04 UTC")))
		}
		for _, item := range turn.Items() {
			section.add(plainItem(item, trees))
		}
		if end := turn.End; end != nil && end.EndReason != envelope.Completed {
			section.add(tag("p", "item note bad plain", fmt.Sprintf("Turn %s. %s", end.EndReason, end.Text)))
		}
		root.add(section)
	}
	return Plain{root}
}

func plainItem(item *transcript.Item, trees Trees) element {
	e := &item.Envelope
	block := tag("div", "item "+string(e.Kind))
	prose := tag("div", "prose", trees[e.Seq]...)
	switch e.Kind {
	case envelope.UserMessage:
		block.add(tag("div", "caption", "Prompt"), tag("p", "plain", e.Text))
		for _, attachment := range e.Detail().Attachments {
			block.add(tag("p", "muted", "Attached: "+gjson.GetBytes(attachment, "type").String()))
		}
	case envelope.AssistantText:
		block.add(prose)
	case envelope.AssistantThinking:
		block.add(tag("div", "caption", "Thinking"), prose)
	case envelope.Plan:
		block.add(tag("div", "caption", "Plan"), prose, tag("p", "plain", envelope.Checklist("", e.Detail().Steps)))
	case envelope.ToolCall:
		block.add(plainTool(e, item.Result))
	default:
		block.add(tag("p", "note quiet plain", e.Text))
	}
	result := cmp.Or(item.Result, e)
	if e.Partial || result.Partial {
		block.add(tag("p", "note warn", "Partial: never completed"))
	}
	if e.Truncated || result.Truncated {
		block.add(tag("p", "note warn", "Truncated: the record holds only a part"))
	}
	return block
}

// plainTool takes a nil result for a call that has none.
func plainTool(call, result *envelope.Envelope) element {
	outcome := tag("span", "outcome good", "done")
	if result == nil {
		outcome = tag("span", "outcome warn", "unfinished")
	} else if result.ToolIsError {
		outcome = tag("span", "outcome bad", "failed")
	}
	card := tag("div", "tool", tag("div", "call", tag("code", "subject", call.ToolName), " ", outcome))
	for name, value := range gjson.Parse(call.ToolInputJSON).ForEach {
		if call.ToolName == "apply_patch" && name.Str == "changes" {
			for _, change := range value.Array() {
				card.add(plainChange(change))
			}
		} else if value.Type != gjson.Null {
			card.add(tag("pre", "input", name.Str+": "+value.String()))
		}
	}
	if result != nil && result.ToolResult != "" {
		card.add(tag("pre", "output", terminalCodes.ReplaceAllString(result.ToolResult, "")))
	}
	return card
}

// terminalCodes matches colours, moves of the cursor, links' addresses and choices of a character set.
var terminalCodes = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|[()].)`)

var (
	// The diff of these kinds of change is the file's plain content.
	changeSigns = map[string]string{"add": "+", "delete": "-"}
	lineClasses = map[byte]string{'+': "added", '-': "removed", '@': "hunk"}
)

func plainChange(change gjson.Result) element {
	kind := change.Get("kind").Str
	diff := tag("pre", "diff")
	for line := range strings.Lines(change.Get("diff").Str) {
		line = changeSigns[kind] + line
		diff.add(tag("span", lineClasses[line[0]], line))
	}
	return tag("div", "file", tag("div", "path", kind+" ", tag("code", "", change.Get("path").Str)), diff)
}
