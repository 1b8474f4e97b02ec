package codex

import (
	"regexp"
	"strings"
)

var (
	// wrapper is what Codex puts before the command that the model wrote.
	wrapper = regexp.MustCompile(`^(?:/usr)?/bin/(?:ba|z)?sh -l?c `)
	// literal is a part of a shell word in which nothing is expanded.
	literal  = regexp.MustCompile("^(?:'[^']*'|\"(?:[^\"\\\\$`]|\\\\.)*\"|[\\w./,:=+@%-]+)")
	unescape = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`")
)

// Unwrapped returns the script of a command that does nothing but hand one to
// the system's shell, and any other command as it is.
func Unwrapped(command string) string {
	start := len(wrapper.FindString(command))
	if start == 0 {
		return command
	}
	var script strings.Builder
	for rest := command[start:]; rest != ""; {
		part := literal.FindString(rest)
		switch {
		case part == "":
			return command
		case part[0] == '\'':
			script.WriteString(part[1 : len(part)-1])
		case part[0] == '"':
			script.WriteString(unescape.Replace(part[1 : len(part)-1]))
		default:
			script.WriteString(part)
		}
		rest = rest[len(part):]
	}
	return script.String()
}
