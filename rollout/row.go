package rollout

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/internal/codex"
	"github.com/steno/steno/internal/jsontext/lenient"
)

const rowOpening = `{"timestamp":"`

var errNoRow = errors.New("no row of a rollout")

// A row is one line of a rollout, valid until the next is read. Most of a file's bytes are
// in rows that hold nothing new, so a row is validated only once its payload is needed.
type row struct {
	capture.Object
	kind    kind
	at      time.Time // zero if it has none
	ordinal int64     // -1 if it has none
	// bare is whether the line is the payload alone, as until September 2025.
	bare bool

	// payload may run on to the end of the line. It is valid JSON only after validate.
	payload   lenient.Raw
	validated bool
	fault     error // why it cannot be read
	mistyped  []string
}

// readHead reads the first members of a line in Codex's own layout, and reports whether it is one.
func (r *row) readHead(line capture.Object) bool {
	*r = row{Object: line, ordinal: -1}
	rest, opens := strings.CutPrefix(line.Text, rowOpening)
	head := rest[:min(len(rest), maxHead)]
	head, _, found := strings.Cut(head, `","payload":{`)
	if !opens || !found {
		return false
	}
	r.payload = lenient.Raw(rest[len(head)+len(`","payload":`):])
	stamp, head, _ := strings.Cut(head, `",`)
	if numbered, ok := strings.CutPrefix(head, `"ordinal":`); ok {
		var digits string
		digits, head, _ = strings.Cut(numbered, ",")
		r.ordinal, _ = strconv.ParseInt(digits, 10, 64) // a row can do without
	}
	rowType, typed := strings.CutPrefix(head, `"type":"`)
	if !typed || strings.Contains(rowType, `"`) {
		return false
	}
	r.at = parseTime(stamp)
	r.setKind(rowType)
	return r.fault == nil
}

// maxHead is how far into a line, or a payload, Codex puts the members that say what it is.
const maxHead = 200

// parse reads a line in any layout.
func (r *row) parse(line capture.Object) error {
	*r = row{Object: line, ordinal: -1}
	if !r.validate() {
		return r.fault
	}
	var members struct {
		Timestamp  string      `json:"timestamp"`
		Ordinal    *int64      `json:"ordinal"`
		Type       string      `json:"type"`
		RecordType string      `json:"record_type"`
		Payload    lenient.Raw `json:"payload"`
	}
	whole := lenient.Raw(line.Text)
	lenient.Decode(whole, &members)
	r.at = parseTime(members.Timestamp)
	if members.Ordinal != nil {
		r.ordinal = *members.Ordinal
	}
	r.bare = members.Payload == ""
	r.payload = members.Payload
	if r.bare {
		r.payload = whole
	}
	switch {
	case !r.bare && members.Type != "":
		r.setKind(members.Type)
	case r.bare && members.Type != "" && members.Timestamp == "":
		r.setKind(responses)
	case members.RecordType != "":
		r.kind = kind{name: members.RecordType}
	case isBareHeader(whole):
		r.kind = sessionMeta
	default:
		return errNoRow
	}
	return nil
}

func isBareHeader(object lenient.Raw) bool {
	for name := range object.Members() {
		if !slices.Contains([]string{"id", "timestamp", "instructions", "git", "cwd", "model"}, name) {
			return false
		}
	}
	return codex.IsUUID(object.Get("id").Name()) && object.Get("timestamp").IsString()
}

func (r *row) setKind(rowType string) {
	r.kind = kind{name: rowType}
	if rowType == events || rowType == responses {
		r.kind = kind{rowType, r.peek("type")}
	}
	if r.kind == (kind{responses, "message"}) {
		r.kind.name = r.peek("role") + " message"
	}
}

// peek returns a short string of the payload. Where that stands among the first members,
// ahead of any nested value, the rest of the row is not looked at.
func (r *row) peek(name string) string {
	head := string(r.payload[1:min(len(r.payload), maxHead)])
	before, value, found := strings.Cut(head, `"`+name+`":"`)
	value, _, closed := strings.Cut(value, `"`)
	if found && closed && !strings.Contains(before, "{") && !strings.Contains(value, `\`) {
		return value
	}
	if !r.validate() {
		return ""
	}
	return r.payload.Get(name).Name()
}

func (r *row) validate() bool {
	if !r.validated {
		r.validated = true
		r.fault = r.Validate()
	}
	return r.fault == nil
}

// decode fills v from the payload, and reports whether the row can be used.
func (r *row) decode(v any) bool {
	if !r.validate() {
		return false
	}
	r.mistyped = lenient.Decode(r.payload, v)
	for _, member := range r.mistyped {
		if strings.HasSuffix(member, "_tokens") {
			r.fault = fmt.Errorf("%s is not a whole number", member)
		}
	}
	return r.fault == nil
}

// parseTime returns the zero time for what is none: a row can do without.
func parseTime(text string) time.Time {
	text = strings.Replace(text, " ", "T", 1)
	for _, layout := range [...]string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if at, err := time.Parse(layout, text); err == nil {
			return at.UTC()
		}
	}
	return time.Time{}
}
