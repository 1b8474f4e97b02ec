package rollout

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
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
	cutMark = regexp.MustCompile(`^…\d+ (tokens|chars|bytes) truncated…`)
	aborted = regexp.MustCompile(`^(Wall time: [^\n]*\n)?aborted( by user( after \S+)?)?$`)
)

// parseOutput takes apart lines of headers, "Output:" and the output. Any other
// text is why the command did not run.
func parseOutput(text string) (o output) {
	if strings.HasPrefix(text, `{"output":`) && isJSON(text) {
		meta := gjson.Get(text, "metadata")
		return output{
			text: gjson.Get(text, "output").Str, exitCode: new(meta.Get("exit_code").Int()),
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

// isCut looks for the mark that Codex leaves where it cuts output for the model.
func isCut(text string) bool {
	for {
		i := strings.Index(text, "…")
		if i < 0 {
			return false
		}
		if cutMark.MatchString(text[i:min(i+64, len(text))]) {
			return true
		}
		text = text[i+1:]
	}
}

// fill adds the outcome to a commandExecution.
func (o output) fill(it object) object {
	status := outcome(o.exitCode != nil && *o.exitCode == 0)
	if o.exitCode != nil {
		it = it.number("exitCode", *o.exitCode)
	} else if strings.Contains(o.text, "rejected by user") || strings.Contains(o.text, "action was rejected") {
		status = "declined"
	}
	if o.durationMs != nil {
		it = it.number("durationMs", *o.durationMs)
	}
	return it.text("status", status).text("aggregatedOutput", o.text)
}

// commandLine returns a command that is a string, or joins a list of words.
func commandLine(command gjson.Result) string {
	if !command.IsArray() {
		return command.Str
	}
	var words []string
	for _, word := range command.Array() {
		words = append(words, shellQuote(word.Str))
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
		single, double := from+span(word[from:], `'\^`), span(word, "`$!^")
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
