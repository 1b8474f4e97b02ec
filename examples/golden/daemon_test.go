package golden

import (
	"context"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/testkit/testenv"
	"github.com/steno/steno/stenotest"
)

func TestTranscriptsHaveNotChanged(t *testing.T) {
	stenotest.Golden(t, "testdata", &stenotest.GoldenOptions{Recorder: recording})
}

func TestRealCodexIsRecordedAndBilled(t *testing.T) {
	bin := testenv.Codex(t, testenv.NewCodex) // in your own CI: "codex", or its path
	codex := stenotest.NewCodex(t, bin, stenotest.Script(
		stenotest.Reply{stenotest.Run("echo $((6 * 7))"), stenotest.Bill{Input: 900, Output: 20}},
		stenotest.Reply{stenotest.Say("It is 42."), stenotest.Bill{Input: 1000, Output: 5}},
	))

	var said []string
	var tokens int64
	sink := steno.SinkFunc(func(_ context.Context, batch []envelope.Envelope) error {
		for _, e := range batch {
			switch e.Kind {
			case envelope.UserMessage, envelope.AssistantText:
				said = append(said, e.Text)
			case envelope.ToolResult:
				// A login shell may print something of its own first.
				output := strings.TrimSpace(e.ToolResult)
				said = append(said, output[strings.LastIndex(output, "\n")+1:])
			case envelope.TokenUsage:
				tokens += e.Tokens().Total
			}
		}
		return nil
	})
	opts := &appserver.Options{Binary: codex.Binary, Env: codex.Env, Dir: codex.Workspace}
	if err := ask(t.Context(), opts, sink, "What is six times seven?"); err != nil {
		t.Fatal(err)
	}

	if diff := cmp.Diff([]string{"What is six times seven?", "42", "It is 42."}, said); diff != "" {
		t.Errorf("transcript (-want +got):\n%s", diff)
	}
	if tokens != 1925 {
		t.Errorf("billed %d tokens, want 1925", tokens)
	}
}
