package claude_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/steno/steno"
	"github.com/steno/steno/claude"
	"github.com/steno/steno/envelope"
)

func ExampleStream() {
	// A daemon has here the stdout of exec.Command("claude", claude.StreamArgs()...).
	stdout, err := os.Open("../testdata/claude/2.1.358/hello/stream.jsonl")
	if err != nil {
		log.Fatal(err)
	}
	defer stdout.Close()

	ctx := context.Background()
	rec := steno.New(steno.SinkFunc(func(_ context.Context, batch []envelope.Envelope) error {
		for _, e := range batch {
			fmt.Println(e.Seq, e.Kind)
		}
		return nil
	}), &steno.Options{Emit: true, NoEphemeral: true})
	if err := claude.NewStream(rec).Record(ctx, stdout); err != nil {
		log.Fatal(err)
	}
	if err := rec.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 0 session_started
	// 1 turn_started
	// 2 user_message
	// 3 assistant_text
	// 4 token_usage
	// 5 turn_ended
}
