package appserver_test

import (
	"context"
	"fmt"
	"log"
	"os"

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
