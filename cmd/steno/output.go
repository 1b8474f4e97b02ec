package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/render"
	"github.com/steno/steno/store"
)

// A format is the value of --format. Empty, it depends on where stdout goes.
type format string

const (
	formatJSONL format = "jsonl"
	formatText  format = "text"
)

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "jsonl|text" }

func (f *format) Set(value string) error {
	if format(value) != formatJSONL && format(value) != formatText {
		return errors.New("the formats are jsonl and text")
	}
	*f = format(value)
	return nil
}

// outputFlags are the flags of every command that prints a transcript.
type outputFlags struct {
	format    format
	ephemeral bool
}

func (o *outputFlags) bind(cmd *cobra.Command) {
	cmd.Flags().Var(&o.format, "format", "how to print the transcript (default text on a terminal, else jsonl)")
	cmd.Flags().BoolVar(&o.ephemeral, "ephemeral", false, "also print each item's content so far while it streams")
	complete(cmd, "format", cobra.FixedCompletions([]cobra.Completion{
		cobra.CompletionWithDesc(string(formatJSONL), "one envelope a line"),
		cobra.CompletionWithDesc(string(formatText), "a transcript to read"),
	}, cobra.ShellCompDirectiveNoFileComp))
}

// complete says how the shell completes the value of a flag of cmd.
func complete(cmd *cobra.Command, flag string, values cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, values); err != nil {
		panic(err) // the flag is not defined
	}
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
	if !relays && served == nil {
		return
	}
	if printer := o.sink; o.options.NoEphemeral {
		o.options.NoEphemeral = false
		o.sink = steno.SinkFunc(func(ctx context.Context, batch []envelope.Envelope) error {
			return printer.Write(ctx, slices.DeleteFunc(slices.Clone(batch), func(e envelope.Envelope) bool { return e.Ephemeral }))
		})
	}
	if !relays {
		o.sink = steno.Tee(served.feed, o.sink)
	}
}

func wantsColor(stdout io.Writer) bool {
	return isTerminal(stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// reportDrift names, once each, what Codex sent that this steno does not know.
func reportDrift(stderr io.Writer, stats steno.Stats) {
	for _, drift := range []struct {
		what, outcome string
		counts        map[string]int
	}{
		{"unknown method", "left out", stats.Drift.Methods},
		{"unknown item type", "kept as a tool call", stats.Drift.Items},
		{"unexpected value of", "the rest of the event is kept", stats.Drift.Fields},
	} {
		for _, name := range slices.Sorted(maps.Keys(drift.counts)) {
			warnf(stderr, "drift: %s %.100q (%s; %s)", drift.what, name, count(drift.counts[name], "time"), drift.outcome)
		}
	}
}

// count returns n with its noun, as in "1 line" and "2 lines".
func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
