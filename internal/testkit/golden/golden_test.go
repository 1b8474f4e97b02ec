package golden_test

import (
	"strings"
	"testing"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/golden"
)

func TestLinePinsWhatItCuts(t *testing.T) {
	line := func(middle string) string {
		side := strings.Repeat("世", 5000)
		b, err := golden.Line(nil, &envelope.Envelope{Kind: envelope.AssistantText, Text: side + middle + side})
		if err != nil {
			t.Fatal(err)
		}
		return string(b)
	}
	if n := len(line("a")); n > 600 {
		t.Errorf("the line has %d bytes", n)
	}
	if diff := golden.Diff(line("a"), line("a")); diff != "" {
		t.Errorf("equal lines differ:\n%s", diff)
	}
	if diff := golden.Diff(line("a"), line("b")); !strings.Contains(diff, `"text"`) {
		t.Errorf("a change in the part that is cut gives the diff %q", diff)
	}
}
