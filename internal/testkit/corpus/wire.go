package corpus

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/jsontext"
)

// The members that every line begins with. They are spelled out here, apart from
// the encoder, so that a change there cannot vouch for itself.
var version1 = strings.Fields(`contract_version seq kind text thinking_encrypted
	tool_call_id tool_name tool_input_json tool_result tool_is_error
	model cwd raw_session_id session_mode end_reason
	context_used_tokens context_window_tokens timestamp_iso ephemeral item_id
	usage_input_tokens usage_cached_input_tokens usage_cache_write_input_tokens
	usage_output_tokens usage_reasoning_tokens`)

var timestamp = regexp.MustCompile(`^(null|"\d{4}(-\d\d){2}T\d\d(:\d\d){2}\.\d{7}\+00:00")$`)

// Decode reads a transcript in JSON lines. It ends the test at a line that does
// not have the contract's version, members, order and time layout.
func Decode(t testing.TB, jsonl []byte) []envelope.Envelope {
	t.Helper()
	var envs []envelope.Envelope
	for line := range bytes.Lines(jsonl) {
		var e envelope.Envelope
		err := e.UnmarshalJSON(line)
		if err == nil {
			err = checkLayout(string(line))
		}
		if err != nil {
			t.Fatalf("line %d of the transcript: %v\n%.500s", len(envs)+1, err, line)
		}
		envs = append(envs, e)
	}
	return envs
}

func checkLayout(line string) error {
	if !json.Valid([]byte(line)) {
		return errors.New("not valid JSON")
	}
	rest := version1
	for name, value := range jsontext.Members(line) {
		switch want := rest[0]; {
		case name != `"`+want+`"`:
			return fmt.Errorf("member %s stands where %q belongs", name, want)
		case want == "contract_version" && value != "1", want == "timestamp_iso" && !timestamp.MatchString(value):
			return fmt.Errorf("%s is %s", want, value)
		}
		if rest = rest[1:]; len(rest) == 0 {
			return nil
		}
	}
	return fmt.Errorf("member %q is missing", rest[0])
}
