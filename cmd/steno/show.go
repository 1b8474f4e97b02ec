package main

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/spf13/cobra"

	"github.com/steno/steno"
	"github.com/steno/steno/cmd/steno/internal/render"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/feed"
	"github.com/steno/steno/report"
	"github.com/steno/steno/store"
)

type showFlags struct {
	store  storeFlag
	format string
	follow bool
}

func newShowCommand() *cobra.Command {
	var f showFlags
	cmd := &cobra.Command{
		Use:   "show [flags] THREAD",
		Short: "Print a stored thread",
		Long: `Print a stored thread. THREAD is its id, or a prefix that no other thread has.

Text and markdown show the thread as it stands: reverted turns are gone, and what
was recovered is in its place. Text shortens long output; markdown does not. The
format html is one file that reads like the viewer, with the sub-agents in it, and
loads nothing. The format jsonl is the stored envelopes, all of them.`,
		Example: `  steno show 01a2ac59 --format markdown > thread.md
  steno show 01a2ac59 --format html > thread.html
  steno show 01a2ac59 --follow`,
		Args:              threadArgs(1),
		ValidArgsFunction: f.store.completeArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.follow && f.format == formatHTML {
				return usagef("--format html is a finished file, so it does not go with --follow (steno serve follows a thread in a browser)")
			}
			return f.store.read(cmd.Context(), func(s store.Store) error { return f.show(cmd.Context(), s, args[0], cmd.OutOrStdout()) })
		},
	}
	f.store.bind(cmd)
	bindChoice(cmd, &f.format, "format", "how to print the thread (default text on a terminal, else jsonl)",
		formatText, formatJSONL, formatMarkdown, formatHTML)
	cmd.Flags().BoolVarP(&f.follow, "follow", "f", false, "go on printing what is stored, until Ctrl-C")
	return cmd
}

// A view prints a stored thread, and then what follows it.
type view interface {
	Show(*render.Outline) error
	steno.Sink
	io.Closer
}

func (f *showFlags) show(ctx context.Context, s store.Store, prefix string, stdout io.Writer) error {
	t, err := resolve(ctx, s, prefix)
	if err != nil {
		return err
	}
	var v view
	switch {
	case f.format == formatHTML:
		return feed.WriteHTML(ctx, stdout, s, t, nil)
	case f.format == formatMarkdown:
		v = render.NewMarkdown(stdout)
	case f.format == formatText, f.format == "" && isTerminal(stdout):
		v = render.NewText(stdout, render.Options{Color: wantsColor(stdout)})
	default:
		return f.pass(ctx, s, t.ID, 0, steno.JSONLines(stdout))
	}

	outline, err := render.ReadOutline(t.ID, func(from int64) iter.Seq2[envelope.Envelope, error] { return s.History(ctx, t.ID, from) })
	if err != nil {
		return err
	}
	outline.Name = new(report.SubagentNames).Of(ctx, s, t)
	err = v.Show(outline)
	if err == nil && f.follow {
		err = f.pass(ctx, s, t.ID, outline.Next, v)
	}
	if err == nil || errors.Is(err, context.Canceled) {
		err = addError(err, v.Close())
	}
	return err
}

// pass writes a thread to sink, starting at seq from.
func (f *showFlags) pass(ctx context.Context, s store.Store, id string, from int64, sink steno.Sink) error {
	envelopes := s.History(ctx, id, from)
	if f.follow {
		envelopes = store.Follow(ctx, s, id, from)
	}
	for e, err := range envelopes {
		if err == nil {
			err = sink.Write(ctx, []envelope.Envelope{e})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
