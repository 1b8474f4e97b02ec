package render_test

import (
	"context"
	"log"
	"os"

	"github.com/steno/steno/cmd/steno/internal/render"
	"github.com/steno/steno/envelope"
)

func ExampleText() {
	sink := render.NewText(os.Stdout, render.Options{Live: true})
	err := sink.Write(context.Background(), []envelope.Envelope{
		{Seq: 0, Kind: envelope.SessionStarted, ThreadID: "th"},
		{Seq: 1, Kind: envelope.UserMessage, ThreadID: "th", Text: "Say hello."},
		{Ephemeral: true, Kind: envelope.AssistantText, ThreadID: "th", ItemID: "m", Text: "Hel"},
		{Seq: 2, Kind: envelope.AssistantText, ThreadID: "th", ItemID: "m", Text: "Hello."},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := sink.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// ━━ Thread th
	//
	// User
	//   Say hello.
	//
	// Assistant
	//   Hello.
	//
	// ━━ Bill: no tokens were reported
}
