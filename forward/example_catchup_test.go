package forward_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/forward"
	"github.com/steno/steno/store/sqlite"
	"github.com/steno/steno/wirecompat"
)

// catchUp resends what a store has of a thread, and the server lacks.
func catchUp(ctx context.Context, sink *forward.Sink, transport forward.Transport, store steno.Historian, threadID string) error {
	answer, err := transport.Send(ctx, threadID, []byte("[]"))
	if err != nil {
		return err
	}
	var ack struct {
		Accepted int64 `json:"accepted_seq"`
	}
	if err := json.Unmarshal(answer, &ack); err != nil {
		return err
	}
	for e, err := range store.History(ctx, threadID, ack.Accepted+1) {
		if err != nil {
			return err
		}
		if err := sink.Write(ctx, []envelope.Envelope{e}); err != nil {
			return err
		}
	}
	return sink.Flush(ctx)
}

// A crash loses the window, so the store is ahead of the server. The next process
// catches up before it records.
func Example_catchUp() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "steno")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	store, err := sqlite.Open(ctx, filepath.Join(dir, "steno.db"), nil)
	if err != nil {
		log.Panic(err)
	}
	defer store.Close()
	record := func(sink steno.Sink, text string) error {
		rec := steno.New(sink, &steno.Options{Emit: true})
		err := rec.Append(ctx, envelope.Envelope{ThreadID: "th", Kind: envelope.UserMessage, Text: text})
		return errors.Join(err, rec.Close(ctx))
	}

	server := &wirecompat.Server{}
	crashed, hasty, careful := forward.New(server, nil), forward.New(server, nil), forward.New(server, nil)
	fmt.Println(record(steno.Tee(store, crashed), "delivered"), record(store, "lost with the window"), crashed.Close())

	err = errors.Join(record(steno.Tee(store, hasty), "too soon"), hasty.Close())
	fmt.Println("without catching up:", errors.Is(err, forward.ErrCursorLost))

	fmt.Println(catchUp(ctx, careful, server, store, "th"), record(steno.Tee(store, careful), "afterwards"), careful.Close())
	for _, r := range server.Transcript("th")[1:] {
		fmt.Println(r.Seq, *r.Text)
	}
	// Output:
	// <nil> <nil> <nil>
	// without catching up: true
	// <nil> <nil> <nil>
	// 1 delivered
	// 2 lost with the window
	// 3 too soon
	// 4 afterwards
}
