package main

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/steno/steno/agent"
)

type attachFlags struct {
	observe   agent.ObserveOptions
	tokenFile string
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
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return f.attach(cmd, args[0]) },
	}
	bindString(cmd, &f.observe.ThreadID, "thread", "record only `THREAD` and its sub-agents: its id, or a prefix of a stored one")
	bindString(cmd, &f.tokenFile, "token-file", "read the bearer token from `FILE`")
	f.observe.Idle = time.Minute
	cmd.Flags().Var((*seconds)(&f.observe.Idle), "idle", "let go of a thread that has rested for `S` seconds, so that it can unload")
	f.bind(cmd)
	complete(cmd, "thread", f.store.completeThread)
	complete(cmd, "idle", cobra.NoFileCompletions)
	return cmd
}

func (f *attachFlags) attach(cmd *cobra.Command, url string) (err error) {
	if f.observe.Idle <= 0 {
		return usagef("--idle needs a time above zero, such as 30")
	}
	if !cmd.Flags().Changed("idle") {
		f.observe.Idle = 0
	}
	a, server, err := serverAt(url, f.tokenFile)
	if err != nil {
		return usageError{err}
	}
	if a.Live == nil {
		return usagef("%s has no server to attach to; steno watch records its sessions", a.Name)
	}
	if err := a.Live.Check(server, f.observe); err != nil {
		return usageError{err}
	}
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	stderr, out := cmd.ErrOrStderr(), f.output.open(cmd.OutOrStdout(), true)
	release, err := f.keep(ctx, &out, stderr, &f.observe.ThreadID, stop)
	if err != nil {
		return err
	}
	defer func() { err = addError(err, release()) }()
	f.recording.apply(&out.options)
	rec := out.liveRecorder(stderr)

	f.observe.Logger = slog.New(remarks{stderr})
	err = adviseToken(a, a.Live.Observe(ctx, rec, server, f.observe))

	// A store keeps running turns open for the next attach; a printed transcript ends here.
	end := rec.Detach
	if f.noStore {
		end = rec.Close
	}
	err = addError(err, end(context.WithoutCancel(ctx)))
	if last := out.finish(); err == nil || !readerLeft(last) { // which would silence err
		err = addError(err, last)
	}
	reportDrift(stderr, rec.Stats())
	return err
}
