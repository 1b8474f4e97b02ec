package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
)

// tokenVariable names the variable with the server's token. No flag takes the token
// itself, since other users can read a command line.
const tokenVariable = "STENO_CODEX_TOKEN"

type attachFlags struct {
	observe appserver.ObserveOptions
	liveFlags
}

func newAttachCommand() *cobra.Command {
	var f attachFlags
	cmd := &cobra.Command{
		Use:   "attach [flags] URL",
		Short: "Record the threads of a shared Codex or Kimi Code server",
		Long: `Watch a Codex app-server that listens on ws://, wss:// or unix://, and store and
print the transcripts of its threads: those that are loaded, each new one, and what
they did before. unix:// alone is the socket in $CODEX_HOME.

kimi:// finds the Kimi Code server on this machine, and records its sessions.

steno answers no approval and loads no thread. When it is dropped it connects again
and fills in what it missed. It runs until Ctrl-C, and then exits 0.

A Codex server's bearer token comes from --token-file, or else $` + tokenVariable + `.`,
		Example: `  codex app-server --listen ws://127.0.0.1:4500 &
  steno attach ws://127.0.0.1:4500

  # One thread and its sub-agents, on another machine
  steno attach --thread THREAD --token-file token wss://codex.example

  # Kimi Code's sessions
  kimi web --no-open &
  steno attach kimi://`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("attach takes the server's URL, and got %s", count(len(args), "argument"))
			}
			if strings.HasPrefix(args[0], "kimi://") {
				return checkKimi(cmd, args[0])
			}
			if scheme, _, _ := strings.Cut(args[0], "://"); scheme == args[0] || scheme != "ws" && scheme != "wss" && scheme != "unix" {
				return errors.New("the server's URL begins with ws://, wss:// or unix://, or is kimi://")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return f.attach(cmd, args[0]) },
	}
	cmd.Flags().StringVar(&f.observe.ThreadID, "thread", "", "record only `THREAD` and its sub-agents: its id, or a prefix of a stored one")
	cmd.Flags().StringVar(&f.observe.Dial.TokenFile, "token-file", "", "read the bearer token from `FILE`")
	cmd.Flags().DurationVar(&f.observe.Idle, "idle", time.Minute, "let go of a thread that has rested for `TIME`, so that it can unload")
	cmd.Flags().BoolVar(&f.noStore, "no-store", false, "only print the transcripts")
	f.store.bind(cmd)
	cmd.MarkFlagsMutuallyExclusive("store", "no-store")
	f.output.bind(cmd)
	f.site.bindServe(cmd)
	complete(cmd, "thread", f.store.completeThread)
	complete(cmd, "idle", cobra.NoFileCompletions)
	return cmd
}

func (f *attachFlags) attach(cmd *cobra.Command, url string) (err error) {
	switch {
	case cmd.Flags().Changed("thread") && f.observe.ThreadID == "":
		return usagef("--thread needs the id of a thread")
	case cmd.Flags().Changed("token-file") && f.observe.Dial.TokenFile == "":
		return usagef("--token-file needs the name of a file")
	case f.observe.Idle <= 0:
		return usagef("--idle needs a time above zero, such as 30s")
	}
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	stderr, out := cmd.ErrOrStderr(), f.output.open(cmd.OutOrStdout(), true)
	release, err := f.keep(ctx, &out, stderr, &f.observe.ThreadID, stop)
	if err != nil {
		return err
	}
	defer func() { err = addError(err, release()) }()
	out.options.StallTimeout = -1 // a pager may rest as long as it likes
	out.options.OnBadLine = func(err error) { warnf(stderr, "skipped a message from Codex: %v", err) }
	rec := steno.New(out.sink, &out.options)

	f.observe.Dial.Token, f.observe.Dial.ClientVersion = os.Getenv(tokenVariable), version()
	f.observe.Logger = slog.New(remarks{stderr})
	if strings.HasPrefix(url, "kimi://") {
		err = f.observeKimi(ctx, rec, url)
	} else {
		err = appserver.Observe(ctx, rec, url, &f.observe)
	}
	if errors.Is(err, appserver.ErrUnauthorized) {
		err = fmt.Errorf("%w (give it with --token-file or $%s)", err, tokenVariable)
	}

	// A store keeps running turns open for the next attach; a printed transcript ends here.
	end := rec.Detach
	if f.noStore {
		end = rec.Close
	}
	err = addError(err, end(context.WithoutCancel(ctx)))
	if last := out.finish(); err == nil || !errors.Is(last, syscall.EPIPE) { // which would silence err
		err = addError(err, last)
	}
	reportDrift(stderr, rec.Stats())
	return err
}

// remarks is a log handler that words each record as steno's other messages are.
type remarks struct{ stderr io.Writer }

func (remarks) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (r remarks) WithAttrs([]slog.Attr) slog.Handler             { return r }
func (r remarks) WithGroup(string) slog.Handler                  { return r }

func (r remarks) Handle(_ context.Context, record slog.Record) error {
	text := record.Message
	for attr := range record.Attrs {
		text += ": " + attr.Value.String()
	}
	warnf(r.stderr, "%s", text)
	return nil
}
