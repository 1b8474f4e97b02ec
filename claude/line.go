package claude

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/internal/jsontext"
)

// A line is one JSON object of a session file or of stream-json, by its members.
type line map[string]gjson.Result

var errNoObject = errors.New("the line is not a whole JSON object")

// parseLine returns nil for a blank line. The result shares no memory with data.
func parseLine(data []byte) (line, error) {
	text := string(bytes.Trim(data, "\ufeff \t\r\n"))
	if text == "" {
		return nil, nil
	}
	if text[0] != '{' || jsontext.Check(text, jsontext.MaxDepth) != nil {
		return nil, errNoObject
	}
	return gjson.Parse(text).Map(), nil
}

func (l line) str(name string) string { return l[name].Str }
func (l line) is(name string) bool    { return l[name].Type == gjson.True }

// time returns when the line was written, or zero.
func (l line) time() time.Time {
	if at := l["timestamp"]; at.Exists() {
		return at.Time()
	}
	return l["written_at"].Time()
}

func (l line) content() gjson.Result { return l["message"].Get("content") }

func (l line) ofVersion1() bool { return strings.HasPrefix(l.str("version"), "1.") }

// synthetic reports whether Claude Code wrote an assistant line itself.
func (l line) synthetic() bool { return l["message"].Get("model").Str == "<synthetic>" }

// A role is what a user line stands for.
type role int

const (
	rolePrompt    role = iota
	roleDirective      // the prompt of a sub-agent that is a fork, which comes as the result of its own spawning
	roleNotification
	roleResults
	roleInterrupt
	roleCommand // a slash command, a shell escape, or the output of one
	roleContext // what Claude Code tells the model, and shows nobody
)

var commandTag = regexp.MustCompile(`^<(command-name|command-message|local-command-std|bash-input|bash-std)`)

// role goes by a user line's text only where no member tells, as in older versions: a user
// can type any text.
func (l line) role() role {
	text := textOf(l.content())
	switch {
	case l.str("promptSource") == "system":
		return roleNotification
	case l.is("isSidechain") && strings.HasPrefix(text, "<fork-boilerplate>"):
		return roleDirective
	case l.content().Get(`#(type=="tool_result")`).Exists():
		return roleResults
	case l.is("isMeta"), l.is("isCompactSummary"), l.is("isSynthetic"):
		return roleContext
	case l.str("promptSource") != "":
		return rolePrompt
	case l.is("interruptedByCancel"):
		return roleInterrupt
	case strings.HasPrefix(text, "<task-notification>"):
		return roleNotification
	case commandTag.MatchString(text):
		return roleCommand
	case strings.HasPrefix(text, "[Request interrupted by user") && !l.is("isReplay") && !l["permissionMode"].Exists():
		return roleInterrupt
	}
	return rolePrompt
}

// opensTurn reports whether the line is a prompt, a notification or the model's.
func (l line) opensTurn() bool {
	if l.str("type") == "user" {
		role := l.role()
		return role == rolePrompt || role == roleDirective || role == roleNotification
	}
	return l.str("type") == "assistant" && !l.synthetic()
}

// textOf returns content that is a string, or else the text among its blocks.
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var texts []string
	for _, text := range content.Get(`#(type=="text")#.text`).Array() {
		texts = append(texts, text.Str)
	}
	return strings.Join(texts, "\n")
}
