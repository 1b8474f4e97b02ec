package golden

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/jsontext"
)

const (
	maxString = 4 << 10 // bytes of a string that a line holds whole
	keptEnd   = 200     // bytes that it keeps of each end of a longer one
	maxListed = 5       // differences that are spelt out
)

// Line appends e to dst as a line of JSON that is fit for review. The members
// that the contract spells out as null or false are left out, and a string over
// 4 KiB is reduced to its ends, its length and a checksum.
func Line(dst []byte, e *envelope.Envelope) ([]byte, error) {
	whole, err := e.AppendJSON(nil)
	if err != nil {
		return dst, err
	}
	unknown := map[string]bool{}
	if len(e.Unknown) > 0 {
		for name := range jsontext.Members(string(e.Unknown)) {
			unknown[name] = true
		}
	}
	separator := byte('{')
	for name, value := range jsontext.Members(string(whole)) {
		if (value == "null" || value == "false") && !unknown[name] {
			continue
		}
		dst = append(append(append(dst, separator), name...), ':')
		if separator = ','; value[0] == '"' {
			dst = jsontext.AppendQuote(dst, clip(jsontext.Unquote(value)))
		} else {
			dst = append(dst, value...)
		}
	}
	return append(dst, "}\n"...), nil
}

func clip(s string) string {
	if len(s) <= maxString {
		return s
	}
	sum := sha256.Sum256([]byte(s))
	return fmt.Sprintf("%s…(%d bytes, sha256 %x)…%s",
		strings.ToValidUTF8(s[:keptEnd], ""), len(s), sum[:8], strings.ToValidUTF8(s[len(s)-keptEnd:], ""))
}

// An entry is one line of a transcript.
type entry struct {
	line    int
	id      string // the same for the same fact, wherever it stands
	members map[string]any
}

func (e entry) String() string {
	place := fmt.Sprint("seq ", e.members["seq"])
	if e.members["ephemeral"] == true {
		place = "ephemeral"
	}
	if item, ok := e.members["item_id"]; ok {
		place += fmt.Sprint(", item ", item)
	}
	return fmt.Sprintf("line %d: %v (thread %v, %s)", e.line, e.members["kind"], e.members["thread_id"], place)
}

func parse(transcript string) ([]entry, error) {
	var entries []entry
	repeats := map[string]int{}
	for line := range strings.Lines(transcript) {
		e := entry{line: len(entries) + 1}
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		if !json.Valid([]byte(line)) || decoder.Decode(&e.members) != nil {
			return nil, fmt.Errorf("line %d is not a JSON object", e.line)
		}
		m := e.members
		id := fmt.Sprintf("%#v", []any{m["thread_id"], m["turn_id"], m["item_id"], m["kind"], m["ephemeral"]})
		repeats[id]++
		e.id = fmt.Sprint(id, repeats[id])
		entries = append(entries, e)
	}
	return entries, nil
}

// Diff says how two transcripts in JSON lines differ, envelope by envelope and
// member by member. It returns "" if they hold the same values in the same order.
func Diff(want, got string) string {
	wanted, err := parse(want)
	if err != nil {
		return "want: " + err.Error()
	}
	found, err := parse(got)
	if err != nil {
		return "got: " + err.Error()
	}
	unmatched := map[string]entry{}
	for _, e := range found {
		unmatched[e.id] = e
	}
	// What is missing or new comes first, because it renumbers all that follows.
	var presence, changes []string
	for _, w := range wanted {
		g, ok := unmatched[w.id]
		delete(unmatched, w.id)
		if !ok {
			presence = append(presence, fmt.Sprintf("%v is missing:\n%s", w, cmp.Diff(w.members, map[string]any{})))
		} else if diff := cmp.Diff(w.members, g.members); diff != "" {
			changes = append(changes, fmt.Sprintf("%v has changed:\n%s", w, diff))
		}
	}
	for _, g := range found {
		if _, ok := unmatched[g.id]; ok {
			presence = append(presence, fmt.Sprintf("%v is new:\n%s", g, cmp.Diff(map[string]any{}, g.members)))
		}
	}
	all := append(presence, changes...)
	if len(all) > maxListed {
		all = append(all[:maxListed], fmt.Sprintf("and %d more envelopes differ\n", len(all)-maxListed))
	}
	if len(all) > 0 {
		return strings.Join(all, "")
	}
	for i, w := range wanted {
		if found[i].id != w.id {
			return fmt.Sprintf("the order has changed:\n- %v\n+ %v\n", w, found[i])
		}
	}
	return ""
}
