package render_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/steno/steno/cmd/steno/internal/render"
	"github.com/steno/steno/envelope"
)

// everywhere returns envelopes of every kind, in both lanes, with s in every field.
func everywhere(s string) []envelope.Envelope {
	quoted, _ := json.Marshal(s)
	with := func(object string) string { return strings.ReplaceAll(object, "S", string(quoted)) }
	base := envelope.Envelope{
		ThreadID: s, TurnID: s, ItemID: s, ToolCallID: s, ParentThreadID: s + "2", Text: s, ToolResult: s, ToolIsError: true,
		Model: s, Cwd: s, Note: envelope.Note(s), EndReason: envelope.EndReason(s), InputTokens: 1,
		Details: []byte(with(`{"status":S,"summary":S,"steps":[{"step":S,"status":S}],"attachments":[{"type":S,"name":S,"path":S,"url":S}]}`)),
	}
	var envs []envelope.Envelope
	add := func(kinds ...envelope.Kind) {
		for _, base.Kind = range kinds {
			envs = append(envs, live(base), base)
		}
	}
	add(envelope.SessionStarted, envelope.SessionTitle, envelope.UserMessage, envelope.AssistantText,
		envelope.AssistantThinking, envelope.Plan, envelope.SystemNote, envelope.TokenUsage, envelope.ToolResult)
	for _, base.ToolName = range []string{s, "shell", "apply_patch", "web_search", "view_image"} {
		for _, base.ToolInputJSON = range []string{s, with(`{S:S,"command":S,"cwd":S,"query":S,"path":S,"changes":[{"path":S,"kind":S,"diff":S,"move_path":S},{"kind":"add","diff":S}]}`)} {
			add(envelope.ToolCall, envelope.ToolResult)
		}
	}
	add(envelope.ToolCall, envelope.TurnEnded, envelope.TurnReverted, envelope.SessionEnded)
	return script(envs...)
}

func FuzzContentIsHarmless(f *testing.F) {
	for _, s := range []string{"", "\x1b[2J\x1b]0;title\a", "a\rb\b\x00\x7f\v\f", "\u009b31m\u0085\x9b\xff", "\u202e\u2066\u061c\u200f\u2028\u2029", strings.Repeat("é\n", 40)} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		const forged = "Forged"
		envs := everywhere(forged + s + "\n" + forged + "\r\n" + forged + s)
		got := text(t, render.Options{Live: true}, envs)
		if !utf8.ValidString(got) {
			t.Error("the text is not UTF-8")
		}
		for _, r := range got {
			if r < ' ' && r != '\n' && r != '\t' || 0x7f <= r && r <= 0x9f || 0x2028 <= r && r <= 0x202e ||
				0x2066 <= r && r <= 0x2069 || r == 0x200e || r == 0x200f || r == 0x61c {
				t.Fatalf("%U gets through", r)
			}
		}
		if _, after, found := strings.Cut("\n"+got, "\n"+forged); found {
			t.Errorf("content starts a line, before %.40q", after)
		}
		colored := text(t, render.Options{Live: true, Color: true}, envs)
		if colored == got || sgr.ReplaceAllString(colored, "") != got {
			t.Error("Color must add colour, and nothing else")
		}
	})
}
