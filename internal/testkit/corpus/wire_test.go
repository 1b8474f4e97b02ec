package corpus

import (
	"strings"
	"testing"
	"time"

	"github.com/steno/steno/envelope"
)

func TestLayoutFaultsAreFound(t *testing.T) {
	e := envelope.Envelope{Kind: envelope.Plan, Time: time.Unix(1, 0)}
	line, err := e.MarshalJSON()
	if err != nil || checkLayout(string(line)) != nil {
		t.Fatalf("%s is not accepted", line)
	}
	for old, damaged := range map[string]string{
		`"contract_version":1`: `"contract_version":2`, `"text":null,`: "", `+00:00`: "Z", `,"usage_reasoning_tokens":null`: "",
	} {
		if checkLayout(strings.Replace(string(line), old, damaged, 1)) == nil {
			t.Errorf("%q in place of %q is accepted", damaged, old)
		}
	}
}
