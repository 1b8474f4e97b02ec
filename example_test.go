package steno_test

import (
	"context"
	"fmt"
	"log"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
)

func Example() {
	ctx := context.Background()
	sink := steno.SinkFunc(func(_ context.Context, batch []envelope.Envelope) error {
		for _, e := range batch {
			fmt.Printf("%d %s %q\n", e.Seq, e.Kind, e.Text)
		}
		return nil
	})
	rec := steno.New(sink, &steno.Options{Emit: true})

	// A daemon passes on each line that it reads from codex app-server.
	for _, line := range []string{
		`{"method":"turn/started","params":{"threadId":"th","turn":{"id":"t1"}}}`,
		`{"method":"item/completed","params":{"threadId":"th","turnId":"t1","item":{"type":"userMessage","id":"u1","content":[{"type":"text","text":"Hi"}]}}}`,
		`{"method":"turn/completed","params":{"threadId":"th","turn":{"id":"t1","status":"failed","error":{"message":"No quota."}}}}`,
	} {
		if err := rec.Received(ctx, []byte(line)); err != nil {
			log.Fatal(err)
		}
	}
	if err := rec.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 0 session_started ""
	// 1 turn_started ""
	// 2 user_message "Hi"
	// 3 turn_ended "No quota."
}
