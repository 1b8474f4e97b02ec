package kimi_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/steno/steno"
	"github.com/steno/steno/kimi"
	"github.com/steno/steno/receipt"
)

// No server runs in an empty home, so nothing is sent, and the receipt says so.
func ExampleSend() {
	home, err := os.MkdirTemp("", "kimi")
	if err != nil {
		log.Fatal(err)
	}
	defer os.Remove(home)

	line := receipt.Line{ThreadID: "session_1", Text: "The build is green.", From: "ci"}
	r, err := kimi.Send(context.Background(), line, &kimi.SendOptions{Discover: kimi.DiscoverOptions{Home: home}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Class, "delivered:", r.Delivered, "retry safe:", r.RetrySafe)
	// Output: door-closed delivered: false retry safe: true
}

func ExampleParseAddress() {
	opts, err := kimi.ParseAddress("kimi:///srv/kimi/server/lock")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(filepath.ToSlash(opts.File))
	// Output: /srv/kimi/server/lock
}

func ExampleObserve() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	rec := steno.New(steno.JSONLines(os.Stdout), &steno.Options{Emit: true})
	err := kimi.Observe(ctx, rec, nil)
	if err := errors.Join(err, rec.Close(context.Background())); err != nil {
		log.Print(err)
	}
}
