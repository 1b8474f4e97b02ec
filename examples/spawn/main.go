// Spawn is a daemon that lets steno start Codex. It runs each line of its input as
// a turn of one thread, and writes the transcript to its output as JSON lines.
//
//	echo "What is in this folder?" | go run ./examples/spawn
package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	prompts := make(chan string)
	go readPrompts(os.Stdin, prompts)
	if err := serve(ctx, nil, prompts, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// readPrompts sends each line of r that is not blank, and then closes prompts.
func readPrompts(r io.Reader, prompts chan<- string) {
	defer close(prompts)
	for in := bufio.NewReader(r); ; {
		line, err := in.ReadString('\n')
		if line = strings.TrimSpace(line); line != "" {
			prompts <- line
		}
		if err != nil {
			return
		}
	}
}

// serve runs prompts until there are no more or ctx ends.
func serve(ctx context.Context, opts *appserver.Options, prompts <-chan string, out io.Writer) (err error) {
	rec := steno.New(steno.JSONLines(out), &steno.Options{Emit: true, NoEphemeral: true})
	defer shutDown(rec.Close, &err)

	codex, err := appserver.Spawn(ctx, rec, opts)
	if err != nil {
		return err
	}
	defer shutDown(codex.Close, &err) // before the recorder, which takes Codex's last words

	thread, err := codex.StartThread(ctx, nil)
	if err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-codex.Done():
			return nil // Close tells why
		case prompt, ok := <-prompts:
			if !ok {
				return nil
			}
			if _, err := thread.Run(ctx, prompt); err != nil {
				log.Print(err) // a failed turn is in the transcript, and the thread goes on
			}
		}
	}
}

// shutDown gives a Close a deadline of its own, since the daemon's context may have
// ended, and keeps its error: that is how an incomplete transcript is reported.
func shutDown(closer func(context.Context) error, err *error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	*err = errors.Join(*err, closer(ctx))
}
