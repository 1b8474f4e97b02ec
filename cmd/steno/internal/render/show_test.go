package render

import (
	"io"
	"iter"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/steno/steno/envelope"
)

func TestShowHasOnlyWhatStands(t *testing.T) {
	var text, markdown strings.Builder
	for out, view := range map[*strings.Builder]interface {
		Show(*Outline) error
		io.Closer
	}{&text: NewText(&text, Options{}), &markdown: NewMarkdown(&markdown)} {
		var envs []envelope.Envelope
		for seq, e := range []envelope.Envelope{
			{Kind: envelope.SessionStarted, Model: "<b>"},
			{Kind: envelope.UserMessage, TurnID: "1", Text: "regretted"},
			{Kind: envelope.TurnReverted, TurnID: "1"},
			{Kind: envelope.AssistantText, TurnID: "2", Key: "k", Text: "draft", Partial: true},
			{Kind: envelope.ToolCall, TurnID: "2", ToolName: "<b>", ToolCallID: "c"},
			{Kind: envelope.ToolResult, TurnID: "2", ToolCallID: "c", ToolResult: "output\x1b"},
			{Kind: envelope.AssistantText, TurnID: "2", Key: "k", Text: "final <b>", Recovered: true},
		} {
			e.ThreadID, e.Seq = "t", int64(seq)
			envs = append(envs, e)
		}
		if view.Show(outlineOf(t, envs)) != nil || view.Close() != nil {
			t.Fatal("a builder failed")
		}
		for part, want := range map[string]bool{"regretted": false, "draft": false, "final": true, `output\x1b`: true, "<b>": out == &text} {
			if strings.Contains(out.String(), part) != want {
				t.Errorf("has %q: want %t in\n%s", part, want, out)
			}
		}
	}
}

func TestMarkupKeepsTextAsText(t *testing.T) {
	for text, want := range map[string]string{
		"":                        "",
		"<img src=x> ![a](b) &lt": `> &lt;img src=x&gt; !\[a\](b) &amp;lt`,
		"# a\r\n===\n\n1. b\n  c": "> \\# a  \n> \\===\n> \n> 1\\. b  \n> &nbsp;&nbsp;c",
		"a\r# b":                  `> a\\r\# b`,
		"```go\n<b>\n````\nopen":  "> `````go\n> <b>\n> ````\n> open\n> `````",
		"```\na\n```\n<b>":        "> ```\n> a\n> ```\n> \n> &lt;b&gt;",
		"~~~\n``` <b>":            "> \\~\\~\\~  \n> \\`\\`\\` &lt;b&gt;",
	} {
		if got := prose(text); got != want {
			t.Errorf("%q:\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestATableFitsAndIsHarmless(t *testing.T) {
	got := strings.Join(table(23, []column{{"N", right}, {"DIR", cutStart}, {"TEXT", cutEnd}},
		[][]string{{"10", "/a/long/way/down", "日本語のとても長い題"}, {"2", "/", "\x1b\n"}}), "\n")
	if want := " N  DIR       TEXT\n10  …ay/down  日本語の…\n 2  /         \\x1b\\n"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func outlineOf(t rapid.TB, envs []envelope.Envelope) *Outline {
	t.Helper()
	o, err := ReadOutline("t", func(from int64) iter.Seq2[envelope.Envelope, error] {
		return func(yield func(envelope.Envelope, error) bool) {
			for _, e := range envs[from:] {
				if !yield(e, nil) {
					return
				}
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return o
}
