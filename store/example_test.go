package store_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
	"github.com/steno/steno/store/sqlite"
)

// Find a thread by the beginning of its id, and follow it until a turn ends.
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
	if err := s.Write(ctx, []envelope.Envelope{
		{ThreadID: "019a-77f2", Seq: 0, Kind: envelope.SessionStarted},
		{ThreadID: "019a-77f2", Seq: 1, Kind: envelope.TurnStarted},
		{ThreadID: "019a-77f2", Seq: 2, Kind: envelope.TurnEnded},
	}); err != nil {
		log.Fatal(err)
	}

	thread, err := store.Resolve(ctx, s, "019a")
	if err != nil {
		log.Fatal(err)
	}
	for e, err := range store.Follow(ctx, s, thread.ID, 1) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(e.ThreadID, e.Seq, e.Kind)
		if e.Kind == envelope.TurnEnded {
			break
		}
	}
	// Output:
	// 019a-77f2 1 turn_started
	// 019a-77f2 2 turn_ended
}
