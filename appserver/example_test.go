package appserver_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
)

// This runs one turn on the Codex in PATH, and prints its transcript.
func Example() {
	ctx := context.Background()
	rec := steno.New(steno.JSONLines(os.Stdout), &steno.Options{Emit: true})
	codex, err := appserver.Spawn(ctx, rec, nil)
	if err != nil {
		log.Fatal(err)
	}

	thread, err := codex.StartThread(ctx, &appserver.ThreadOptions{Sandbox: "read-only"})
	if err == nil {
		_, err = thread.Run(ctx, "What is in this folder?")
	}
	if err != nil {
		log.Print(err)
	}

	if err := codex.Close(ctx); err != nil {
		log.Print(err)
	}
	if err := rec.Close(ctx); err != nil {
		log.Print(err)
	}
}

// This handler lets Codex edit files, and declines all else.
func ExampleHandler() {
	opts := &appserver.Options{
		Handler: func(_ context.Context, req *appserver.Request) (any, error) {
			if req.Method == "item/fileChange/requestApproval" {
				return map[string]string{"decision": "accept"}, nil
			}
			return nil, nil
		},
	}

	// Spawn takes opts; this is what the connection then does with a request.
	fmt.Println(opts.Handler(context.Background(), &appserver.Request{Method: "item/fileChange/requestApproval"}))
	// Output: map[decision:accept] <nil>
}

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

// This stands in for "codex app-server", and prints the transcripts to stderr.
func ExampleProxy() {
	ctx := context.Background()
	rec := steno.New(steno.JSONLines(os.Stderr), &steno.Options{Emit: true})
	codex := exec.Command("codex", "app-server")
	codex.Stdin, codex.Stdout, codex.Stderr = os.Stdin, os.Stdout, os.Stderr
	err := appserver.Proxy(ctx, rec, codex, &appserver.ProxyOptions{OnWarning: func(err error) { log.Print(err) }})
	if err := errors.Join(err, rec.Close(ctx)); err != nil {
		log.Fatal(err)
	}
	log.Print("Codex ended with ", codex.ProcessState)
}
