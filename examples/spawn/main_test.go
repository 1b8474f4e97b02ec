package main

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/stenotest"
)

func TestServeOutlivesAFailedTurn(t *testing.T) {
	testenv.EachCodex(t, func(t *testing.T, _, bin string) {
		codex := stenotest.NewCodex(t, bin, stenotest.Script(
			stenotest.Reply{stenotest.Fail(400, "Not now.")},
			stenotest.Reply{stenotest.Say("Hello.")},
		))
		prompts := make(chan string, 2)
		prompts <- "Hi."
		prompts <- "Hi again."
		close(prompts)

		var out bytes.Buffer
		opts := &appserver.Options{Binary: codex.Binary, Env: codex.Env, Dir: codex.Workspace}
		if err := serve(t.Context(), opts, prompts, &out); err != nil {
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
			case envelope.TurnEnded:
				got = append(got, string(e.EndReason))
			}
		}
		if diff := cmp.Diff([]string{"Hi.", "failed", "Hi again.", "Hello.", "completed"}, got); diff != "" {
			t.Errorf("transcript (-want +got):\n%s", diff)
		}
	})
}

func TestABlankLineIsNoPrompt(t *testing.T) {
	prompts := make(chan string)
	go readPrompts(strings.NewReader("One.\r\n\n \nTwo."), prompts)
	var got []string
	for prompt := range prompts {
		got = append(got, prompt)
	}
	if diff := cmp.Diff([]string{"One.", "Two."}, got); diff != "" {
		t.Errorf("prompts (-want +got):\n%s", diff)
	}
}
