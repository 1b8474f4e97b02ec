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

Reading takes a token: $` + siteTokenVariable + `, or else a random one that is in the link,
or one from steno token add. With --ingest it also takes what steno forward sends with
a write token. /healthz needs no token, and /metrics one that reads everything.`,
		Example: `  steno serve

  # A server for a team
  steno serve --ingest --listen 0.0.0.0:443 --tls-cert cert.pem --tls-key key.pem`,
		Args:              onlyFlags,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			return flags.host(ctx, cmd, &where, func(_ store.Store, served *site) error { return served.wait(ctx) })
		},
	}
	flags.bindListen(cmd)
	where.bind(cmd)
	cmd.Flags().BoolVar(&flags.ingest, "ingest", false, "also take transcripts from steno forward")
	bindString(cmd, &flags.certificate, "tls-cert", "speak HTTPS with the certificate in `FILE`")
	bindString(cmd, &flags.key, "tls-key", "the certificate's private key, in `FILE`")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	bindString(cmd, &flags.prices, "prices", "override the built-in prices by `FILE`")
	return cmd
}

// host opens the store, serves it and prints the link, and closes both once use returns.
func (f *siteFlags) host(ctx context.Context, cmd *cobra.Command, where *storeFlag, use func(store.Store, *site) error) (err error) {
	priceList, err := readPrices(cmd, f.prices)
	if err != nil {
		return err
	}
	s, err := where.create(ctx)
	if err != nil {
		return err
	}
	defer func() { err = addError(err, s.Close()) }()
	served, err := f.open(ctx, s, cmd.ErrOrStderr(), priceList)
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
