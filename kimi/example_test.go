package kimi_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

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
	r, err := kimi.Send(context.Background(), line, &kimi.Options{Home: home})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Class, "delivered:", r.Delivered, "retry safe:", r.RetrySafe)
	// Output: door-closed delivered: false retry safe: true
}

func ExampleParseURL() {
	opts, err := kimi.ParseURL("kimi:///srv/kimi/server/lock")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(filepath.ToSlash(opts.Lock))
	// Output: /srv/kimi/server/lock
}
