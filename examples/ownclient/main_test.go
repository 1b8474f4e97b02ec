package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/stenotest"
)

func TestRunRecordsTheTurnAndItsBill(t *testing.T) {
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		codex := stenotest.NewCodex(t, bin, stenotest.Script(
			stenotest.Reply{stenotest.Say("Hello."), stenotest.Bill{Input: 900, Output: 12}},
		))
		var out bytes.Buffer
		if err := run(t.Context(), codex.AppServer(), "Hi.", &out); err != nil {
			t.Fatal(err)
		}

		var got []string
		for line := range bytes.Lines(out.Bytes()) {
			var e envelope.Envelope
			if err := json.Unmarshal(line, &e); err != nil {
				t.Fatal(err)
			}
			switch e.Kind {
			case envelope.UserMessage, envelope.AssistantText:
				got = append(got, e.Text)
			case envelope.TokenUsage:
				got = append(got, fmt.Sprint(e.Model, " ", e.InputTokens, e.OutputTokens))
			case envelope.TurnEnded:
				got = append(got, string(e.EndReason))
			}
		}
		if diff := cmp.Diff([]string{"Hi.", "Hello.", "gpt-5.5 900 12", "completed"}, got); diff != "" {
			t.Errorf("transcript (-want +got):\n%s", diff)
		}
	})
}
