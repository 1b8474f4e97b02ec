package main

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/steno/steno"
	"github.com/steno/steno/cmd/steno/internal/render"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/store"
)

// The values of --format. Without one, it depends on where stdout goes.
const (
	formatText     = "text"
	formatJSONL    = "jsonl"
	formatMarkdown = "markdown"
	formatHTML     = "html"
)

// outputFlags are the flags of every command that prints a transcript.
type outputFlags struct {
	format    string
	ephemeral bool
}

func (o *outputFlags) bind(cmd *cobra.Command) {
	bindChoice(cmd, &o.format, "format", "how to print the transcript (default text on a terminal, else jsonl)", formatText, formatJSONL)
	cmd.Flags().BoolVar(&o.ephemeral, "ephemeral", false, "also print each item's content so far while it streams")
}

// An output prints a transcript.
type output struct {
	sink steno.Sink
	text *render.Text // what prints, if the format is text
	// options open the gate and the lanes that sink needs. A command adds its own.
	options steno.Options
	// finish prints what follows the last envelope. Call it once the recorder has closed.
	finish func() error
}

// open returns the output that the flags ask for. In a live session, text
// streams even without --ephemeral.
func (o *outputFlags) open(stdout io.Writer, live bool) output {
	if o.format == formatJSONL || o.format == "" && !isTerminal(stdout) {
		return output{
			sink:    steno.JSONLines(stdout),
			options: steno.Options{Emit: true, NoEphemeral: !o.ephemeral},
			finish:  func() error { return nil },
		}
	}
	live = live || o.ephemeral
	text := render.NewText(stdout, render.Options{Color: wantsColor(stdout), Live: live})
	return output{sink: text, text: text, options: steno.Options{Emit: true, NoEphemeral: !live}, finish: text.Close}
}

// stream turns the ephemeral lane on if viewers can see it, through the store or the
// site, and prints no more than before. Call it before keep.
func (o *output) stream(s store.Store, served *site) {
	_, relays := s.(store.Relay)
	live := served.live(s)
	if !relays && live == nil {
		return
	}
	if printer := o.sink; o.options.NoEphemeral {
		o.options.NoEphemeral = false
		o.sink = steno.SinkFunc(func(ctx context.Context, batch []envelope.Envelope) error {
			return printer.Write(ctx, slices.DeleteFunc(slices.Clone(batch), func(e envelope.Envelope) bool { return e.Ephemeral }))
		})
	}
	for _, sink := range live {
		o.sink = steno.Tee(sink, o.sink)
	}
}

func wantsColor(stdout io.Writer) bool {
	return isTerminal(stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
