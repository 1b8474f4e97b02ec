// Package golden is a small daemon with the tests that its CI would run: a golden
// replay of its captures, and a session of real Codex with a scripted model.
//
//	go test ./examples/golden
//	STENO_UPDATE=1 go test ./examples/golden
package golden

import (
	"context"
	"errors"
	"strings"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
	"github.com/steno/steno/envelope"
)

// recording is how the daemon records, in production and in its tests.
var recording = steno.Options{Emit: true, NoEphemeral: true, Redact: hideWorkspace}

func hideWorkspace(e *envelope.Envelope) {
	for _, s := range []*string{&e.Cwd, &e.Text, &e.ToolInputJSON, &e.ToolResult} {
		*s = strings.ReplaceAll(*s, "/workspace/", "~/")
	}
}

// ask runs one prompt in a new thread, and records it to sink.
func ask(ctx context.Context, opts *appserver.Options, sink steno.Sink, prompt string) (err error) {
	rec := steno.New(sink, &recording)
	defer func() { err = errors.Join(err, rec.Close(ctx)) }()
	codex, err := appserver.Spawn(ctx, rec, opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, codex.Close(ctx)) }()
	thread, err := codex.StartThread(ctx, nil)
	if err != nil {
		return err
	}
	_, err = thread.Run(ctx, prompt)
	return err
}
