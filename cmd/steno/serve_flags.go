package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steno/steno/store"
)

// An address is HOST:PORT. Given a port alone, its host is loopback.
type address string

func (a *address) String() string { return string(*a) }
func (a *address) Type() string   { return "address" }

func (a *address) Set(value string) error {
	if !strings.Contains(value, ":") {
		value = ":" + value
	}
	host, port, err := net.SplitHostPort(value)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return errors.New("give PORT or HOST:PORT, such as 7836 or 127.0.0.1:7836")
	}
	*a = address(net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	return nil
}

func (a *address) withPort(port int) address {
	host, _, _ := net.SplitHostPort(string(*a))
	return address(net.JoinHostPort(host, strconv.Itoa(port)))
}

// hostList is the values of --allow-host.
type hostList []string

func (h *hostList) String() string { return strings.Join(*h, ",") }
func (h *hostList) Type() string   { return "host" }

func (h *hostList) each() []string { return *h }

func (h *hostList) Set(value string) error {
	if value == "" || strings.ContainsAny(value, "/@*, ") {
		return errors.New("give one name or address, such as steno.example")
	}
	*h = append(*h, value)
	return nil
}

// siteFlags are the flags of every command that can serve the feed.
type siteFlags struct {
	address address
	hosts   hostList
	// These are serve's alone.
	ingest                   bool
	certificate, key, prices string
	// forward is that of a command that records.
	forward forwardFlags
	// runThread is run's alone: see [feed.Options.Run].
	runThread func() string
}

func (f *siteFlags) bindListen(cmd *cobra.Command) {
	f.bind(cmd, "listen", "listen on `ADDR`: a port on loopback, 0 for a free one, or HOST:PORT")
}

// bindServe is for a command that records. Call it after setting cmd.Args.
func (f *siteFlags) bindServe(cmd *cobra.Command) {
	f.bind(cmd, "serve", "also serve the viewer on `ADDR`: a port on loopback, 0 for a free one, or HOST:PORT")
	cmd.Args = cobra.MatchAll(cmd.Args, func(cmd *cobra.Command, _ []string) error {
		switch noStore, _ := cmd.Flags().GetBool("no-store"); {
		case f.address == "" && f.hosts != nil:
			return errors.New("--allow-host needs --serve")
		case f.address != "" && noStore:
			return errors.New("--serve shows what is stored; in place of --no-store, give --store a file that you delete afterwards")
		}
		return nil
	})
	f.forward.bind(cmd)
}

func (f *siteFlags) bind(cmd *cobra.Command, name, usage string) {
	cmd.Flags().Var(&f.address, name, usage)
	cmd.Flags().Var(&f.hosts, "allow-host", "also answer browsers that reach the viewer as `HOST` (repeatable)")
	complete(cmd, name, cobra.NoFileCompletions)
	complete(cmd, "allow-host", cobra.NoFileCompletions)
}

// serve acts on --serve and --forward for a command that records into s. If one fails, the
// site still has the other, and must be closed.
func (f *siteFlags) serve(ctx context.Context, s store.Store, stderr io.Writer) (served *site, failed error) {
	served = &site{stderr: stderr}
	if f.address != "" {
		if opened, err := f.open(ctx, s, stderr, nil); err != nil {
			failed = fmt.Errorf("--serve: %w", err)
		} else {
			served = opened
			f.address = served.address // so that the link outlasts a store that is opened anew
			warnf(stderr, "watch at %s%s", served.link, tokenHint())
		}
	}
	if f.forward.url != "" {
		forwarder, err := f.forward.follow(ctx, s, slog.New(remarks{stderr}))
		if err != nil {
			return served, errors.Join(failed, fmt.Errorf("--forward: %w", err))
		}
		served.forwarder = forwarder
	}
	return served, failed
}
