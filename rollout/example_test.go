package rollout_test

import (
	"fmt"
	"log"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/rollout"
)

func ExampleReadFile() {
	for e, err := range rollout.ReadFile("../testdata/corpus/0.177.3/killed-command.rollout.jsonl", &rollout.Options{Finished: true}) {
		if err != nil {
			log.Fatal(err)
		}
		switch e.Kind {
		case envelope.TokenUsage:
			fmt.Println(e.Model, "read", e.InputTokens, "tokens")
		case envelope.TurnEnded:
			fmt.Println("the turn is", e.EndReason)
		}
	}
	// Output:
	// gpt-5.5 read 12206 tokens
	// the turn is lost
}
