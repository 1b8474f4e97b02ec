package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/steno/steno/internal/backoff"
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
			return flags.host(cmd, &where, func(context.Context, store.Store, *site) error { return nil })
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

// storePoll is how often a server looks whether its store's file was replaced.
const storePoll = 500 * time.Millisecond

// host serves a store until the command's context ends. It prints the link, and then calls
// begin. If the store's file is replaced, it serves the new one at the same link.
func (f *siteFlags) host(cmd *cobra.Command, where *storeFlag, begin func(context.Context, store.Store, *site) error) error {
	ctx := cmd.Context()
	stderr := cmd.ErrOrStderr()
	priceList, err := readPrices(cmd, f.prices)
	if err != nil {
		return err
	}
	s, err := where.create(ctx)
	if err != nil {
		return err
	}
	served, err := f.open(ctx, s, stderr, priceList)
	if err != nil {
		return addError(err, s.Close())
	}
	f.address = served.address
	err = served.printLink(cmd)
	if err == nil {
		err = begin(ctx, s, served)
	}
	for {
		if err == nil {
			err = served.wait(ctx, s)
		}
		closing := addError(served.close(), s.Close())
		if !errors.Is(err, store.ErrReplaced) {
			return addError(err, closing)
		}
		warnf(stderr, "%v", store.ErrReplaced)
		s = awaitStore(ctx, where, stderr)
		if s == nil {
			return nil
		}
		served, err = f.open(ctx, s, stderr, priceList)
		if err != nil {
			return addError(err, s.Close())
		}
		warnf(stderr, "serving the new store at the same link")
	}
}

// awaitStore returns nil if ctx ends before there is a store to open. It makes none,
// which would get in the way of a copy that is being put back.
func awaitStore(ctx context.Context, where *storeFlag, stderr io.Writer) store.Store {
	wait := backoff.Wait{Next: storePoll, Limit: 4 * storePoll}
	said := ""
	for wait.Sleep(ctx) {
		s, err := where.open(ctx, true)
		if err == nil {
			return s
		}
		if err.Error() != said && ctx.Err() == nil {
			said = err.Error()
			warnf(stderr, "waiting: %s", said)
		}
	}
	return nil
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
