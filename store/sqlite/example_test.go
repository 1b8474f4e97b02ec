package sqlite_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store/sqlite"
)

// A second recorder goes on where the first one stopped.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "steno")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	s, err := sqlite.Open(ctx, filepath.Join(dir, "steno.db"), nil)
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	for _, text := range []string{"Hello.", "Hello again."} {
		rec := steno.New(s, &steno.Options{Emit: true})
		err := rec.Append(ctx, envelope.Envelope{ThreadID: "thread", Kind: envelope.UserMessage, Text: text})
		if err := errors.Join(err, rec.Close(ctx)); err != nil {
			log.Fatal(err)
		}
	}
	for e, err := range s.History(ctx, "thread", 0) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%d %s %q\n", e.Seq, e.Kind, e.Text)
	}
	// Output:
	// 0 session_started ""
	// 1 user_message "Hello."
	// 2 user_message "Hello again."
}
