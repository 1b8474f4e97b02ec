package capture

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/steno/steno/internal/jsontext/lenient"
)

// A FormatError reports a file that holds none of the messages that it should.
type FormatError struct {
	// Missing is whose messages those are: "app-server" or "client".
	Missing string
	// LooksLike says what the file seems to be, and what to do about it.
	LooksLike string
}

func (e *FormatError) Error() string {
	return "no " + e.Missing + " message found: " + e.LooksLike
}

const (
	howToCapture = "a capture is what `codex app-server` writes to stdout"

	emptyFile    = "it is empty (" + howToCapture + ")"
	clientOutput = "it looks like what a client sent (give it as --client, and the server's output as FILE)"
	serverOutput = "it looks like the server's output (give it as FILE, and what the client sent as --client)"
	rolloutFile  = "it looks like a Codex rollout, the session file that Codex keeps itself (use `steno import`)"
	execOutput   = "it looks like the output of `codex exec --json`, another protocol (record the turn with `steno run`)"
	stenoOutput  = "it looks like steno's own output, which is a transcript already (give the capture that it was made from)"
	archiveFile  = "it looks like a zip, zstd, xz or bzip2 file (unpack it first; only gzip is read as it is)"
	prefixedLog  = "it looks like a log with text before each message (cut each line down to its JSON)"
	bareReturns  = "its lines end in a carriage return alone (change those to newlines)"
	brokenJSON   = "it looks like JSON that is broken or cut short (" + howToCapture + ")"
	otherJSON    = "it looks like JSON of another kind (" + howToCapture + ")"
	longLines    = "its lines are too long (raise the limit with --max-line)"
	binaryFile   = "it looks like a binary file, or UTF-16 without a byte-order mark (" + howToCapture + ")"
	plainText    = "it looks like plain text (" + howToCapture + ")"
)

// guesses has the most telling first.
var guesses = []string{
	archiveFile, clientOutput, stenoOutput, rolloutFile, execOutput,
	bareReturns, prefixedLog, binaryFile, longLines, otherJSON, brokenJSON, plainText,
}

// evidence is what a file looks like, going by what it has held so far.
type evidence struct{ looksLike string }

// add takes account of m, which is not what the file should hold.
func (e *evidence) add(m Message) {
	guess := guess(m)
	if e.looksLike == "" || slices.Index(guesses, guess) < slices.Index(guesses, e.looksLike) {
		e.looksLike = guess
	}
}

func guess(m Message) string {
	begins := func(magic string) bool { return bytes.HasPrefix(m.Text, []byte(magic)) }
	switch {
	case m.Sent:
		return clientOutput
	case m.Text == nil:
		return longLines
	case errors.Is(m.Err, errNotMessage):
		return guessObject(lenient.Raw(m.Text))
	case m.Line == 1 && slices.ContainsFunc([]string{"PK\x03\x04", "\x28\xb5\x2f\xfd", "\xfd7zXZ", "BZh9"}, begins):
		return archiveFile
	case bytes.IndexByte(m.Text, 0) >= 0 || !utf8.Valid(m.Text):
		return binaryFile
	case bytes.Contains(m.Text, []byte("}\r{")):
		return bareReturns
	case begins("{"):
		return brokenJSON
	case bytes.Contains(m.Text, []byte(`{"method":`)):
		return prefixedLog
	case begins("[") && bytes.HasSuffix(m.Text, []byte("]")):
		return otherJSON
	default:
		return plainText
	}
}

func guessObject(object lenient.Raw) string {
	has := func(path ...string) bool { return object.Get(path...) != "" }
	family, _, dotted := strings.Cut(object.Get("type").Name(), ".")
	switch {
	case has("contract_version"):
		return stenoOutput
	case has("type") && has("payload"), has("record_type"):
		return rolloutFile
	case dotted && (family == "thread" || family == "turn" || family == "item"), has("id") && has("msg", "type"):
		return execOutput
	default:
		return otherJSON
	}
}
