package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/steno/steno/store"
)

func newServeCommand() *cobra.Command {
	var where storeFlag
	flags := siteFlags{address: "127.0.0.1:7836"}
	cmd := &cobra.Command{
		Use:   "serve [flags]",
		Short: "Serve a store's transcripts to a browser, live",
		Long: `Serve the viewer and the feed of a store, and follow what other processes write to
it. The link goes to stdout. It runs until Ctrl-C, and then exits 0.

On a NATS store every writer's answers and output stream in. On a file each shows
once it is complete; to watch it stream, give the writer --serve.

Reading takes a token: $` + siteTokenVariable + `, or else a random one that is in the link.`,
		Example: `  steno serve

  # Every daemon's sessions, behind a proxy that adds TLS
  steno serve --store tls://nats.example --allow-host steno.example`,
		Args:              onlyFlags,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			return flags.host(ctx, cmd, &where, func(_ store.Store, served *site) error { return served.wait(ctx) })
		},
	}
	flags.bindListen(cmd)
	where.bind(cmd)
	return cmd
}

// host opens the store, serves it and prints the link, and closes both once use returns.
func (f *siteFlags) host(ctx context.Context, cmd *cobra.Command, where *storeFlag, use func(store.Store, *site) error) (err error) {
	s, err := where.create(ctx)
	if err != nil {
		return err
	}
	defer func() { err = addError(err, s.Close()) }()
	served, err := f.open(ctx, s, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	defer func() { err = addError(err, served.close()) }()
	if err := served.printLink(cmd); err != nil {
		return err
	}
	return use(s, served)
}

// printLink is for a command with no other data for stdout.
func (s *site) printLink(cmd *cobra.Command) error {
	warnf(cmd.ErrOrStderr(), "serving until Ctrl-C; open this link%s", tokenHint())
	_, err := fmt.Fprintln(cmd.OutOrStdout(), s.link)
	return err
}

func tokenHint() string {
	if os.Getenv(siteTokenVariable) == "" {
		return ""
	}
	return " (add #token= and the value of $" + siteTokenVariable + ")"
}
