package render

import (
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	mdhtml "github.com/yuin/goldmark/renderer/html"
	"pgregory.net/rapid"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/property"
)

var (
	// parser passes HTML through, as the most trusting viewer would.
	parser = goldmark.New(goldmark.WithRendererOptions(mdhtml.WithUnsafe()), goldmark.WithExtensions(
		extension.Table, extension.Strikethrough, extension.TaskList, extension.Footnote, extension.DefinitionList))
	htmlTag = regexp.MustCompile(`<[^>]*>`)
	// quotedTag is all that the lines, paragraphs and code of a quotation may become.
	quotedTag = regexp.MustCompile(`^<(/?p|br|/?pre|/?code|code class="language-[\w+-]+")>$`)

	markup = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
		"\n", "\n", "\n\n", "\r", "\r\n", " ", "    ", "\t", "\u00a0", "\x00", "a", "1", "1. ", "2) ", "- ", "+ ", "* ", ": ", "> ", "# ", "#",
		"---", "===", "***", "*", "_", "~~", "~~~", "`", "```", "````", "```go", `\`, "|", "|-|", ":-", "[x] ", "[^1]", "[^1]: ",
		"[a](b)", "![a](b)", "[a]: b", "<b>", "</pre>", "<!--", "<x:y>", "&", "&lt;", "&#60;",
	}), 0, 12), func(parts []string) string { return strings.Join(parts, "") })
)

func parse(t *rapid.T, markdown string) string {
	var page strings.Builder
	if err := parser.Convert([]byte(markdown), &page); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func TestAParserReadsContentBackAsItWas(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		s := markup.Draw(t, "content")
		check := func(markdown, before, want, after string) {
			inner, opens := strings.CutPrefix(parse(t, markdown), before)
			inner, closes := strings.CutSuffix(inner, after)
			if markdown != "" && (!opens || !closes || strings.Contains(inner, "<") || html.UnescapeString(inner) != want) {
				t.Fatalf("%q reads as %q, want %q", markdown, parse(t, markdown), want)
			}
		}
		check(inline(s), "<p>", oneLine(strings.TrimSpace(s)), "</p>\n")
		code := strings.TrimSuffix(Harmless(strings.ReplaceAll(s, "\r\n", "\n")), "\n") + "\n"
		check(fenced("", s), "<pre><code>", code, "</code></pre>\n")
	})
}

func TestContentCannotChangeTheDocumentsStructure(t *testing.T) {
	structure := func(t *rapid.T, s string) []string {
		var envs []envelope.Envelope
		for seq, e := range []envelope.Envelope{
			{Kind: envelope.SessionStarted, Model: s, Cwd: s},
			{Kind: envelope.SessionTitle, Text: s},
			{Kind: envelope.TurnStarted, TurnID: "1"},
			{Kind: envelope.UserMessage, TurnID: "1", Text: s},
			{Kind: envelope.ToolCall, TurnID: "1", ToolName: s, ToolCallID: "c", ToolInputJSON: s},
			{Kind: envelope.ToolResult, TurnID: "1", ToolCallID: "c", ToolResult: s},
			{Kind: envelope.SystemNote, TurnID: "1", Note: envelope.NoteGap, Text: s},
			{Kind: envelope.TokenUsage, TurnID: "1", Model: s},
			{Kind: envelope.TurnEnded, TurnID: "1", EndReason: envelope.EndReason(s), Text: s},
		} {
			e.ThreadID, e.Seq = "t", int64(seq)
			envs = append(envs, e)
		}
		var document strings.Builder
		if m := NewMarkdown(&document); m.Show(outlineOf(t, envs)) != nil || m.Close() != nil {
			t.Fatal("a builder failed")
		}
		quoted := false
		return slices.DeleteFunc(htmlTag.FindAllString(parse(t, document.String()), -1), func(tag string) bool {
			quoted = tag == "<blockquote>" || quoted && tag != "</blockquote>"
			return quoted && quotedTag.MatchString(tag)
		})
	}
	property.Check(t, func(t *rapid.T) {
		// The word keeps every block from being empty, and so left out.
		s := markup.Draw(t, "before") + "é" + markup.Draw(t, "after")
		if got, want := structure(t, s), structure(t, "é"); !slices.Equal(got, want) {
			t.Fatalf("got  %s\nwant %s", got, want)
		}
	})
}
