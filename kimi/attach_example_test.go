package kimi_test

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"

	"github.com/steno/steno"
	"github.com/steno/steno/kimi"
)

func ExampleObserve() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	rec := steno.New(steno.JSONLines(os.Stdout), &steno.Options{Emit: true})
	err := kimi.Observe(ctx, rec, nil)
	if err := errors.Join(err, rec.Close(context.Background())); err != nil {
		log.Print(err)
	}
}
