package feed_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/steno/steno/envelope"
)

// leftOf is how far from the left a word of an element is drawn.
func leftOf(selector, word string) string {
	return fmt.Sprintf(`((text, range) => {
		range.setStart(text, text.data.indexOf(%[2]q));
		range.setEnd(text, text.data.indexOf(%[2]q) + 1);
		return range.getBoundingClientRect().left;
	})([...$(%[1]q).childNodes].find(node => node.data?.includes(%[2]q)), new Range())`, selector, word)
}

func TestBrowserShowsTextAsItWasMeant(t *testing.T) {
	const (
		hebrew  = "README הוא קובץ של git ועוד"
		arabic  = "افتح main.go الآن"
		family  = "👩‍👩‍👧"
		command = "mv a \u202egnp.exe"
	)
	heredoc := "cat <<EOF\n" + strings.Repeat("line\n", 198) + "EOF"
	s := newSite(t)
	w := s.begin(t, "text", "")
	w.billed("scripts", "m", 0, 0, slices.Concat(
		[]envelope.Envelope{said(envelope.UserMessage, hebrew), {Kind: envelope.AssistantText, ItemID: "a", Text: arabic + "\n\n**bold**"}},
		called(t, "c", "shell", object{"command": command}, "\x1b[1mmoved\x1b[m"))...)
	w.billed("heredoc", "m", 0, 0, called(t, "c", "shell", object{"command": heredoc}, "")...)
	w.billed("emoji", "m", 0, 0, said(envelope.UserMessage, strings.Repeat("x", 3997)+family+"more"))
	w.billed("mcp", "m", 0, 0, called(t, "c", "docs.find", object{},
		`{"content":[{"type":"text","text":"\u001b[31mred\u001b[0m"}],"structuredContent":{"lines":["\u001b[32mgreen\u001b[0m"]}}`)...)
	w.billed("terse", "m", 0, 0, append(called(t, "c", "TodoWrite", object{"todos": []object{{}, {}}}, ""),
		said(envelope.AssistantThinking, "**Look** first"), envelope.Envelope{Kind: envelope.SystemNote, Note: envelope.NoteLabels, Text: "Labels: a=b"})...)
	w.billed("healed", "m", 0, 0, envelope.Envelope{Kind: envelope.AssistantText, ItemID: "h", Recovered: true})
	w.write("imported", envelope.Envelope{Kind: envelope.TurnStarted, Recovered: true}, envelope.Envelope{Kind: envelope.TurnEnded, Recovered: true})
	b := newTab(t, nil)
	b.open(s, "thread=text")

	b.shows(".prose strong", "bold", "Look")
	b.is(leftOf(".user_message p", "README")+">"+leftOf(".user_message p", "הוא")+"&&"+leftOf(".user_message p", "הוא")+">"+leftOf(".user_message p", "ועוד"), true)
	b.is(leftOf(".prose p", "افتح")+">"+leftOf(".prose p", "الآن"), true)
	b.shows("[data-turn=scripts] .subject", "mv a ⟨U+202E⟩gnp.exe")
	b.shows("[data-turn=emoji] .plain", strings.Repeat("x", 3997))
	b.shows("[data-turn=mcp] .output", "red\nlines: [\"green\"]")
	b.shows(".output .ansi1", "red")
	b.shows("[data-turn=heredoc] .expand", "Show all 200 lines")
	b.shows("[data-turn=healed] footer, [data-turn=imported] footer", "partly read from history", "read from history")
	b.shows("[data-turn=terse] :is(.subject, .input, .gist, .note)", "2 steps", "Look first", "Labels a=b")
	b.capture("text")
	b.click("[data-turn=heredoc] .expand")
	b.shows("[data-turn=heredoc] .subject", heredoc)

	for output, want := range map[string]string{
		"\x1b(B\x1b[mplain": "plain",
		"\x1b]8;;https://a.example\x1b\\link\x1b]8;;\x07 after": "link after",
		"N\bNA\bAME _\bx":                           "NAME x",
		" 10%\r 55%\r100%\r\ndone\r\n":              "100%\ndone\n",
		"a long line\r\x1b[Kshort":                  "short",
		"one\ntwo\n\x1b[2A\x1b[2Kuno\n\x1b[2Kdos\n": "uno\ndos\n",
		"\x1b[?25l\x1b[38;2;1;2;3ma\tb\x07\x1b[3":   "a\tb",
	} {
		b.is(`(await import(new URL("assets/terminal.js", location.href))).play(`+jsLiteral(t, output)+`).text`, want)
	}

	b.run(`navigator.clipboard.writeText = async text => { window.copied = text }`)
	for part, want := range map[string]string{"answer": arabic + "\n\n**bold**", "command": command, "output": "moved"} {
		b.click("[data-copy=" + part + "]")
		b.is("window.copied", want)
		b.says("[data-copy="+part+"]", "Copied")
	}
	b.click("[data-source]")
	b.shows(".source", arabic+"\n\n**bold**")
	b.is(`$(".prose").checkVisibility()`, false)

	b.open(s, "thread="+s.replay(t, "stream-cut-failed"))
	b.says(".turn footer", "Failed")
	b.is(`$(".pane").textContent.split("stream disconnected").length - 1`, 1.0)

	b.open(s, "thread="+s.replay(t, "subagent-v2"))
	b.click("a.mark")
	b.shows("h1, [data-depth='1'] .name", "survey", "survey")
}
