package rollout

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/steno/steno/internal/codex/fact"
	"github.com/steno/steno/internal/jsontext/lenient"
)

// An output is what the model was told of a command.
type output struct {
	text       string
	exitCode   *int64
	durationMs *int64
	session    string // if the command goes on
	truncated  bool
	aborted    bool
}

var (
	cutMark = regexp.MustCompile(`…\d+ (tokens|chars|bytes) truncated…|\[\.\.\. omitted \d+ of \d+ lines \.\.\.\]`)
	aborted = regexp.MustCompile(`^(Wall time: [^\n]*\n)?aborted( by user( after \S+)?)?$`)
)

// parseOutput takes apart lines of headers, "Output:" and the output. Any other
// text is why the command did not run.
func parseOutput(text string) (o output) {
	if strings.HasPrefix(text, `{"output":`) && isJSON(text) {
		meta := lenient.Raw(text).Get("metadata")
		return output{
			text: lenient.Raw(text).Get("output").Text(), exitCode: new(int64(meta.Get("exit_code").Float())),
			durationMs: new(int64(meta.Get("duration_seconds").Float() * 1000)),
		}
	}
	head, body, found := strings.Cut(text, "\nOutput:")
	if !found {
		return output{text: text, aborted: len(text) < 100 && aborted.MatchString(text)}
	}
	o.text = strings.TrimPrefix(body, "\n")
	for line := range strings.SplitSeq(head, "\n") {
		line = strings.TrimSuffix(line, " seconds")
		i := strings.LastIndexByte(line, ' ')
		n, err := strconv.ParseFloat(line[i+1:], 64)
		if i < 0 || err != nil {
			continue
		}
		switch line[:i] {
		case "Process exited with code", "Exit code:":
			o.exitCode = new(int64(n))
		case "Process running with session ID":
			o.session = line[i+1:]
		case "Wall time:", "Duration:":
			o.durationMs = new(int64(n * 1000))
		case "Total output lines:":
			o.truncated = true
		}
	}
	o.truncated = o.truncated || isCut(o.text)
	return o
}

// isCut looks for the marks that Codex leaves where it cuts output for the model.
func isCut(text string) bool {
	return (strings.Contains(text, " truncated…") || strings.Contains(text, "[... omitted ")) && cutMark.MatchString(text)
}

// status is that of the command, or the patch, that gave the output.
func (o output) status() string {
	if o.exitCode == nil && (strings.Contains(o.text, "rejected by user") || strings.Contains(o.text, "action was rejected")) {
		return "declined"
	}
	return outcome(o.exitCode != nil && *o.exitCode == 0)
}

func (o output) fill(command *fact.CommandExecution) *fact.CommandExecution {
	command.Status = o.status()
	command.Output = o.text
	command.ExitCode = o.exitCode
	command.DurationMs = o.durationMs
	return command
}

// commandLine returns a command that is a string, or joins a list of words.
func commandLine(command lenient.Raw) string {
	if !command.IsArray() {
		return command.Text()
	}
	var words []string
	for _, word := range command.Elements() {
		words = append(words, shellQuote(word.Name()))
	}
	return strings.Join(words, " ")
}

var doubleQuoted = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// shellQuote quotes a word as the app-server does: in the longest runs that one
// sort of quotes can hold.
func shellQuote(word string) string {
	if word == "" {
		return "''"
	}
	var b strings.Builder
	for word != "" {
		from := 0
		if word[0] == '^' {
			from = 1
		}
		single := from + span(word[from:], `'\^`)
		double := span(word, "`$!^")
		run := word[:max(single, double)]
		switch {
		case strings.Trim(run, "+-./:@]_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") == "":
			b.WriteString(run)
		case single >= double:
			b.WriteString("'" + run + "'")
		default:
			b.WriteString(`"` + doubleQuoted.Replace(run) + `"`)
		}
		word = word[len(run):]
	}
	return b.String()
}

// span returns how long s goes on without any of chars.
func span(s, chars string) int {
	if i := strings.IndexAny(s, chars); i >= 0 {
		return i
	}
	return len(s)
}
