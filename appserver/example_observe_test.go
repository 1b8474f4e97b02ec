package appserver_test

import (
	"context"
	"log"
	"os"
	"os/signal"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
)

// This prints the transcripts of a shared server's threads until Ctrl-C.
func ExampleObserve() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	rec := steno.New(steno.JSONLines(os.Stdout), &steno.Options{Emit: true})
	if err := appserver.Observe(ctx, rec, "ws://127.0.0.1:4500", nil); err != nil {
		log.Print(err)
	}
	if err := rec.Detach(context.Background()); err != nil { // running turns are not lost
		log.Print(err)
	}
}
