package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/steno/steno"
	"github.com/steno/steno/internal/capture"
	"github.com/steno/steno/internal/capture/lines"
	"github.com/steno/steno/store"
)

type replayFlags struct {
	output    outputFlags
	store     storeFlag
	recording recordFlags
	client    string
	strict    bool
	maxLine   byteSize
}

func newReplayCommand() *cobra.Command {
	flags := replayFlags{maxLine: lines.DefaultMax}
	cmd := &cobra.Command{
		Use:   "replay [flags] FILE|-",
		Short: "Make a transcript of a captured app-server stream",
		Long: `Replay makes a transcript of what "codex app-server" wrote to stdout, or "claude -p"
as stream-json. The same capture always gives the same transcript.

FILE may be compressed with gzip, in UTF-16, pretty-printed or one JSON array. It
may hold what the client sent as well; if that is a file of its own, name it with
--client. Without the client's side, a change of model or a rollback can go unseen.

A line that is no message is skipped and reported on stderr. Where it was a broken
message, the transcript gets a gap note.

Replay stores the transcript only with --store, and then prints what was new to the
store. Doing it twice, or again after a kill, leaves one copy.`,
		Example: `  # Read a capture
  steno replay --format text --client client.jsonl server.jsonl | less

  # Convert it, and fail if a line is damaged
  steno replay --strict server.jsonl.gz > transcript.jsonl

  # Follow one that is still being written
  tail -n +1 -f server.jsonl | steno replay --ephemeral -`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("replay takes one FILE, or - for stdin, and got %d", len(args))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return flags.replay(cmd, args[0]) },
	}
	flags.output.bind(cmd)
	flags.recording.bind(cmd)
	cmd.Flags().Var(&flags.store, "store", "also keep the transcript in `STORE`: a file, a nats:// or tls:// URL, or \"default\"")
	bindString(cmd, &flags.client, "client", "the `FILE` of what the client sent")
	cmd.Flags().BoolVar(&flags.strict, "strict", false, "exit with status 1 if a line was skipped")
	cmd.Flags().Var(&flags.maxLine, "max-line", "skip a line longer than this `SIZE`, such as 65536, 64MiB or 1GiB")
	complete(cmd, "max-line", cobra.FixedCompletions([]cobra.Completion{"64MiB", "256MiB", "1GiB"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (f *replayFlags) replay(cmd *cobra.Command, path string) (err error) {
	collectLessOften()
	if path == "-" && f.client == "-" {
		return usagef("only one of FILE and --client can be stdin")
	}
	stderr := cmd.ErrOrStderr()
	stream, closeStream, err := openInput(cmd, path)
	if err != nil {
		return err
	}
	defer closeStream()
	c := capture.Capture{Stream: stream, MaxLine: int(f.maxLine), OnBadLine: func(err *capture.LineError) {
		if errors.As(err, new(*lines.TooLongError)) {
			warnf(stderr, "%v (raise it with --max-line)", err)
		} else {
			warnf(stderr, "%v", err)
		}
	}}
	if f.client != "" {
		client, closeClient, err := openInput(cmd, f.client)
		if err != nil {
			return err
		}
		defer closeClient()
		c.Client = client
		c.OnMismatch = func(err *capture.LineError) {
			warnf(stderr, "%v (if it is not this stream's whole client file, a bill may name the wrong model)", err)
		}
	}

	out := f.output.open(cmd.OutOrStdout(), false)
	f.recording.apply(&out.options)
	var added store.Counter
	if f.store != "" {
		s, openErr := f.store.create(cmd.Context())
		if openErr != nil {
			return openErr
		}
		defer func() { err = addError(err, s.Close()) }()
		out.keep(s, func() {})
		added, _ = s.(store.Counter)
	}
	stats, err := replayCapture(cmd.Context(), c, out)
	if errors.As(err, new(*capture.FormatError)) {
		return err
	}
	if err = cmp.Or(err, out.finish()); readerLeft(err) {
		return err
	}
	if added != nil {
		n := added.Added()
		warnf(stderr, "stored %s; %d already there", count(n, "new envelope"), stats.Duplicates+max(stats.Canonical-n, 0))
	}
	reportDrift(stderr, stats)
	if stats.BadLines == 0 {
		return err
	}
	skipped := "skipped " + count(stats.BadLines, "bad line")
	if stats.BadLines > capture.MaxListed {
		skipped += fmt.Sprintf(", of which the first %d are listed", capture.MaxListed)
	}
	if f.strict && err == nil {
		return errors.New(skipped + " (an error with --strict)")
	}
	warnf(stderr, "%s", skipped)
	return err
}

// replayCapture has the agent read a capture that it knows by its first line. Any other is
// the recorder's own to read, which takes Codex's traffic in many forms.
func replayCapture(ctx context.Context, c capture.Capture, out output) (steno.Stats, error) {
	first := capture.Peek(&c.Stream)
	if a, ok := agents.ByFirstLine(first); ok && a.Captures != nil {
		unfit := &capture.FormatError{Missing: "captured", LooksLike: "it looks like a session file of " + a.Name + " (use `steno import`)"}
		return steno.Stats{}, fmt.Errorf("%s: %w", c.Stream.Name, unfit)
	}
	a, ok := agents.ByCapture(first)
	if !ok {
		return capture.Replay(ctx, c, out.sink, out.options)
	}
	listed := 0
	out.options.Offline = true
	out.options.StallTimeout = -1 // a pager may rest as long as it likes
	out.options.OnBadLine = func(err error) {
		listed++
		if listed <= capture.MaxListed {
			c.OnBadLine(&capture.LineError{File: c.Stream.Name, Err: err})
		}
	}
	rec := steno.New(out.sink, &out.options)
	err := a.Captures.Replay(ctx, rec, c.Stream.Reader)
	err = cmp.Or(err, rec.Close(ctx))
	return rec.Stats(), err
}
