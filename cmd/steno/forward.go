package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/steno/steno/forward"
	"github.com/steno/steno/store"
)

const forwardTokenVariable = "STENO_FORWARD_TOKEN"

// forwardFlags are the flags of every command that can forward.
type forwardFlags struct {
	url, tokenFile string
	content        bool
}

func newForwardCommand() *cobra.Command {
	var (
		where        storeFlag
		f            forwardFlags
		once, forget bool
	)
	cmd := &cobra.Command{
		Use:   "forward [flags] URL",
		Short: "Send the store's transcripts to another machine",
		Long: `Deliver every stored thread to URL, and go on as the store grows, until Ctrl-C. After
a crash or an outage it reads on from where the destination stands.

  https://HOST             another steno, which runs steno serve --ingest
  capacitor+https://HOST   Kurrent's Capacitor
  otlp+https://HOST        an OpenTelemetry receiver

Plain http:// is only for loopback. The token comes from --token-file, or else
$` + forwardTokenVariable + `.`,
		Example: `  steno forward https://steno.example --token-file token
  steno forward otlp+http://127.0.0.1:4318 --once`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("forward takes the destination's URL, and got %s", count(len(args), "argument"))
			}
			f.url = args[0]
			_, _, err := f.split()
			return err
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stderr := cmd.Context(), cmd.ErrOrStderr()
			switch {
			case forget:
				kind, address, _ := f.split() // Args has checked it
				return where.read(ctx, func(s store.Store) error { return forward.Forget(ctx, s, kind+address) })
			case once:
				return where.read(ctx, func(s store.Store) error { return f.deliverOnce(ctx, s, stderr) })
			}
			return f.keepDelivering(ctx, &where, stderr)
		},
	}
	where.bind(cmd)
	cmd.Flags().BoolVar(&once, "once", false, "deliver what is stored now, and exit 0 only if all of it was")
	cmd.Flags().BoolVar(&forget, "forget", false, "send nothing, and drop URL from steno status with what it is known to have")
	cmd.MarkFlagsMutuallyExclusive("once", "forget")
	bindString(cmd, &f.tokenFile, "token-file", "read the token from `FILE`")
	cmd.Flags().BoolVar(&f.content, "content", false, "put prompts, answers and tools' input and output in OpenTelemetry's spans")
	return cmd
}

// bind is for a command that records. Call it after setting cmd.Args.
func (f *forwardFlags) bind(cmd *cobra.Command) {
	bindString(cmd, &f.url, "forward", "also forward the store to `URL`, as steno forward does")
	bindString(cmd, &f.tokenFile, "forward-token-file", "read the token for --forward from `FILE` (default $"+forwardTokenVariable+")")
	cmd.Flags().BoolVar(&f.content, "forward-content", false, "as steno forward's --content")
	complete(cmd, "forward", cobra.NoFileCompletions)
	cmd.Args = cobra.MatchAll(cmd.Args, func(cmd *cobra.Command, _ []string) error {
		if f.url == "" {
			return nil
		}
		if noStore, _ := cmd.Flags().GetBool("no-store"); noStore {
			return errors.New("--forward sends what is stored, so it does not go with --no-store")
		}
		_, _, err := f.split()
		return err
	})
}

// split returns the kind of the destination, and its address.
func (f *forwardFlags) split() (kind, address string, _ error) {
	scheme, _, _ := strings.Cut(f.url, "://")
	kind = scheme[:strings.LastIndex(scheme, "+")+1]
	u, err := forward.ParseAddress(strings.TrimPrefix(f.url, kind))
	if destinations[kind] == nil {
		return "", "", fmt.Errorf("a destination begins with %shttps://", strings.Join(slices.Sorted(maps.Keys(destinations)), "https://, "))
	}
	if err != nil {
		return "", "", fmt.Errorf("the destination: %w", err)
	}
	return kind, u.String(), nil
}

func (f *forwardFlags) token() (string, error) {
	token := os.Getenv(forwardTokenVariable)
	if f.tokenFile != "" {
		data, err := os.ReadFile(f.tokenFile)
		if err != nil {
			return "", fmt.Errorf("reading the token: %w", err)
		}
		data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // what is no text is refused below
		token = string(data)
	}
	token = strings.TrimSpace(token)
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("the token must be one word of printable ASCII")
	}
	return token, nil
}

// A forwarder is a follower with its destination.
type forwarder struct {
	*forward.Follower
	destination forward.Destination
}

func (f *forwardFlags) follow(ctx context.Context, s store.Store, logger *slog.Logger) (*forwarder, error) {
	kind, address, err := f.split()
	if err != nil {
		return nil, err
	}
	token, err := f.token()
	if err != nil {
		return nil, err
	}
	destination, err := destinations[kind](address, token, f)
	if err != nil {
		return nil, err
	}
	follower, err := forward.Follow(ctx, s, destination, &forward.FollowOptions{Name: kind + address, Logger: logger})
	return &forwarder{follower, destination}, err
}

func (f *forwardFlags) deliverOnce(ctx context.Context, s store.Store, stderr io.Writer) error {
	running, err := f.follow(ctx, s, nil) // its errors come at the end
	if err != nil {
		return err
	}
	err = addError(running.drain(ctx, 10*time.Second), running.close())
	if err == nil {
		warnf(stderr, "all is delivered")
	}
	return err
}

// keepDelivering runs until ctx ends. If the store's file is replaced, it goes on with the new one.
func (f *forwardFlags) keepDelivering(ctx context.Context, where *storeFlag, stderr io.Writer) error {
	s, err := where.open(ctx, true)
	if err != nil {
		return err
	}
	for ; s != nil; s = awaitStore(ctx, where, stderr) {
		running, err := f.follow(ctx, s, slog.New(remarks{stderr}))
		if err == nil {
			warnf(stderr, "forwarding until Ctrl-C")
			err = addError(new(site).wait(ctx, s), running.close())
		}
		if err := addError(err, s.Close()); !errors.Is(err, store.ErrReplaced) {
			return err
		}
	}
	return nil
}

// drain waits for the backlog, unless the destination stays out of reach for patience.
func (f *forwarder) drain(ctx context.Context, patience time.Duration) error {
	for {
		slice, cancel := context.WithTimeout(ctx, patience/4)
		err := f.Wait(slice)
		waiting := slice.Err() != nil && errors.Is(err, slice.Err())
		cancel()
		if errors.Is(err, forward.ErrUnauthorized) {
			return fmt.Errorf("%w (the token comes from $%s or a token file)", err, forwardTokenVariable)
		}
		if !waiting || errors.Is(ctx.Err(), context.Canceled) {
			return err
		}
		if quiet := time.Since(f.Progress()); quiet > patience || ctx.Err() != nil {
			status, err := f.Status(context.WithoutCancel(ctx))
			if err != nil || ctx.Err() != nil || status.LastError != "" || quiet > 6*patience { // one large batch may take long
				return addError(fmt.Errorf("%s: %s", status.Name, describeBacklog(status)), err)
			}
		}
	}
}

// finish is for a command whose recording has ended. What is not delivered is no failure of
// it, and a long backlog must not keep it from exiting.
func (f *forwarder) finish(stderr io.Writer) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if err := addError(f.drain(ctx, time.Second), f.close()); err != nil {
		warnf(stderr, "not all was forwarded; steno forward sends the rest: %v", err)
	}
}

func (f *forwarder) close() error {
	err := f.Close()
	if closer, ok := f.destination.(io.Closer); ok {
		err = addError(err, closer.Close())
	}
	return err
}

func describeBacklog(status forward.Status) string {
	text := "all is delivered"
	if status.Envelopes > 0 {
		text = fmt.Sprintf("%s of %s not delivered", count(status.Envelopes, "envelope"), count(status.Threads, "thread"))
	}
	if !status.Oldest.IsZero() {
		text += ", the oldest from " + ago(status.Oldest)
	}
	if status.LastError != "" {
		text += "; " + status.LastError
	}
	return text
}
