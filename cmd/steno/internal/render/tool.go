package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/internal/jsontext"
	"github.com/steno/steno/transcript"
)

const shell = "shell"

// A call is a tool call as the reader sees it.
type call struct {
	title   string // starts with words of steno's own
	input   string // what the title does not say
	cwd     string
	changes []change
}

// arguments are those members of a tool's input that have a place in a call.
type arguments struct {
	Command, Cwd, Query, Path string
	DurationMs                *int64 `json:"duration_ms"`
	Changes                   []change
}

// tools describes the tools that have a look of their own. One whose arguments
// are not as expected returns no title, and is shown like any other.
var tools = map[string]func(arguments) call{
	shell: func(a arguments) call {
		first, more, _ := strings.Cut(trimmed(codex.Unwrapped(a.Command)), "\n")
		return call{title: titled("$", first), input: more, cwd: a.Cwd}
	},
	"apply_patch": func(a arguments) call {
		return call{title: when(len(a.Changes) > 0, "Patch · "+count(len(a.Changes), "file")), changes: a.Changes}
	},
	"web_search": func(a arguments) call { return call{title: titled("Web search ·", a.Query)} },
	"view_image": func(a arguments) call { return call{title: titled("View image ·", a.Path)} },
	"sleep":      func(a arguments) call { return call{title: titled("Sleep ·", duration(a.DurationMs))} },
}

func titled(label, subject string) string { return when(subject != "", label+" "+subject) }

func describe(item *transcript.Item) call {
	if known := tools[item.Envelope.ToolName]; known != nil {
		var a arguments
		if json.Unmarshal([]byte(item.Envelope.ToolInputJSON), &a) == nil {
			if c := known(a); c.title != "" {
				return c
			}
		}
	}
	return call{title: "Tool " + cmp.Or(item.Envelope.ToolName, item.Envelope.ToolCallID, item.Envelope.ItemID), input: listed(item.Envelope.ToolInputJSON)}
}

// listed returns a JSON object as a line for each member that says something,
// and anything else as it is.
func listed(object string) string {
	if !strings.HasPrefix(object, "{") || !json.Valid([]byte(object)) {
		return object
	}
	var b strings.Builder
	for name, value := range jsontext.Members(object) {
		if value == "null" {
			continue
		}
		if value[0] == '"' {
			value = strings.ReplaceAll(strings.TrimRight(jsontext.Unquote(value), "\n"), "\n", "\n  ")
		}
		fmt.Fprintf(&b, "%s: %s\n", jsontext.Unquote(name), value)
	}
	return b.String()
}

func (t *Text) call(th *thread, c transcript.Change) {
	item := c.Item
	d := describe(item)
	t.heading(th, bold, dotted(d.title, origin(&item.Envelope, c)))
	if item.Envelope.ToolName == shell {
		t.lines("> ", bold, d.input) // what was run is never shortened
	} else {
		t.shortened(d.input, outputHead, func(s string) { t.lines(speech, dim, s) })
	}
	if d.cwd != "" && d.cwd != th.Cwd {
		t.lines(speech, dim, "in "+d.cwd)
	}
	for _, change := range d.changes {
		t.diff(change, th.Cwd)
	}
	if cut := flaws(&item.Envelope); cut != "" {
		t.line(yellow, "┆ "+cut)
	}
	t.floor = item
}

func (t *Text) result(th *thread, c transcript.Change) {
	item := c.Item
	e := c.Item.Result
	detail := e.Detail()
	output := body(item)
	shown := t.endStream(item)
	if (item.Envelope.ToolName == "apply_patch" || item.Envelope.ToolName == "subagent") && !strings.ContainsAny(output, " \n") {
		detail.Status = cmp.Or(detail.Status, output) // their result is a word of status
	}
	if item.Envelope.ToolName != shell {
		if output = readable(output); output == detail.Status {
			output = ""
		}
	}

	t.resume(th, item, true)
	rest, goesOn := remainder(output, shown)
	if !goesOn {
		t.line(yellow, "├ final output, in place of what streamed")
		rest = output
		shown = ""
	}
	t.shortened(rest, outputHead.after(shown), func(s string) { t.content(quoted, plain, s) })

	st := green
	if e.ToolIsError {
		st = red
	}
	if e.Partial || e.Truncated && !e.ToolIsError {
		st = yellow
	}
	t.line(st, "└ "+dotted(outcome(e, detail), duration(detail.DurationMs), flaws(e), origin(e, c)))
	t.floor = nil
}

func outcome(e *envelope.Envelope, d envelope.Detail) string {
	switch {
	case d.ExitCode != nil && (*d.ExitCode != 0 || !e.ToolIsError):
		return fmt.Sprintf("exit %d", *d.ExitCode)
	case e.Partial:
		return ""
	case !e.ToolIsError:
		return "done"
	case d.Status == "" || d.Status == "completed":
		return "failed"
	}
	return d.Status
}

// readable returns the text of an MCP result that holds only text and media, the
// members of any other JSON object, and anything else as it is.
func readable(result string) string {
	var mcp struct {
		Content           []struct{ Type, Text, MimeType string }
		StructuredContent any
	}
	if json.Unmarshal([]byte(result), &mcp) != nil || len(mcp.Content) == 0 || mcp.StructuredContent != nil {
		return listed(result)
	}
	var texts []string
	for _, part := range mcp.Content {
		switch part.Type {
		case "text":
			texts = append(texts, part.Text)
		case "image", "audio":
			texts = append(texts, "["+dotted(part.Type, part.MimeType)+"]")
		default:
			return listed(result)
		}
	}
	return trimmed(strings.Join(texts, "\n"))
}
