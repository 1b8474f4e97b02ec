package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver"
)

// A wrapper that finds itself in PATH would start proxies without end. A few deep
// is no mistake, since Codex can run Codex.
const (
	depthVariable = "STENO_PROXY_DEPTH"
	maxDepth      = 8
)

type proxyFlags struct {
	store     storeFlag
	capture   string
	strict    bool
	site      siteFlags
	recording recordFlags
}

func newProxyCommand() *cobra.Command {
	var f proxyFlags
	cmd := &cobra.Command{
		Use:   "proxy [flags] -- codex app-server [ARG...]",
		Short: "Stand in for Codex's app-server, and store any client's sessions",
		Long: `Stand in for Codex's app-server on stdio, and store the sessions of whatever client
started it. Bytes, signals, stderr and the exit status pass through unchanged. Any
other Codex command just runs, so a script that calls this can take Codex's place.

If the store fails, steno says so on stderr, keeps the session running, and catches
up once the store is back. If it never does, steno exits with 1 where Codex exits with 0.`,
		Example: `  steno proxy -- codex app-server

  # Also keep the traffic, for steno replay or a test
  steno proxy --capture session.jsonl -- codex app-server`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("proxy needs the command to run, as in: steno proxy -- codex app-server")
			}
			return nil
		},
		RunE: f.run,
	}
	cmd.Flags().SetInterspersed(false) // Codex's flags are Codex's, also without "--"
	bindString(cmd, &f.capture, "capture", "also append both directions to `FILE`, which only you can read")
	cmd.Flags().BoolVar(&f.strict, "strict", false, "end the session if recording fails")
	f.store.bind(cmd)
	f.recording.bind(cmd)
	f.site.bindServe(cmd)
	return cmd
}

func (f *proxyFlags) run(cmd *cobra.Command, args []string) error {
	codex := exec.Command(args[0], args[1:]...)
	if codex.Err != nil {
		return fmt.Errorf("starting Codex: %w", codex.Err)
	}
	depth, _ := strconv.Atoi(os.Getenv(depthVariable))
	if depth >= maxDepth {
		return fmt.Errorf("%s leads back to steno proxy (give the full path of the real Codex)", codex.Path)
	}
	codex.Env = append(codexEnv(), fmt.Sprint(depthVariable, "=", depth+1))
	codex.Stdin = cmd.InOrStdin()
	codex.Stdout = cmd.OutOrStdout()
	codex.Stderr = cmd.ErrOrStderr()
	serves, unrecordable := servesStdio(args)
	if unrecordable != nil && f.strict {
		return unrecordable
	} else if unrecordable != nil {
		warnf(codex.Stderr, "%v", unrecordable)
	}
	if !serves {
		return become(codex)
	}

	err := f.record(cmd.Context(), codex)
	if codex.ProcessState == nil {
		return err
	}
	if err != nil {
		warnf(codex.Stderr, "this session was not recorded in full: %v", err)
	}
	if !codex.ProcessState.Success() {
		exitLike(codex.ProcessState)
	} else if err != nil {
		os.Exit(exitFailure) // also after a signal, which was Codex's to act on
	}
	return nil
}

// record runs the session. ctx bounds only what comes before it, since from then
// on signals are for Codex.
func (f *proxyFlags) record(ctx context.Context, codex *exec.Cmd) (err error) {
	stderr := codex.Stderr
	opts := &appserver.ProxyOptions{Strict: f.strict, StallTimeout: storeStall, OnWarning: func(err error) { warnf(stderr, "%v", err) }}
	session, endSession := context.WithCancel(context.WithoutCancel(ctx))
	defer endSession()
	kept := &proxyStore{flags: f, stderr: stderr, endSession: endSession}
	opts.Reopen = kept.reopen
	opts.Check = kept.check
	opening := ctx
	if !f.strict {
		var cancel context.CancelFunc
		opening, cancel = context.WithTimeout(ctx, firstOpen)
		defer cancel()
	}
	rec, openErr := kept.reopen(opening)
	if openErr != nil {
		if f.strict || ctx.Err() != nil {
			return fmt.Errorf("recording has failed: %w", openErr)
		}
		warnf(stderr, "the store does not open, and recording will catch up once it does: %v", openErr)
		var closed steno.Options // whose patterns the capture takes
		f.recording.apply(&closed)
		rec = steno.New(nil, &closed)
	}
	defer func() {
		patience := storeStall
		if errors.Is(err, steno.ErrStalled) {
			patience = time.Second // it has been waited for
		}
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		err = addError(err, kept.close(closing))
	}()
	if f.capture != "" {
		file, openErr := openCapture(f.capture)
		if openErr == nil {
			defer func() { err = addError(err, file.Close()) }()
			opts.Capture = file
		} else {
			err = fmt.Errorf("the capture has failed: %w", openErr)
			if f.strict {
				return err
			}
			warnf(stderr, "%v (the session goes on without it)", err)
		}
	}

	// Never stopped: a signal that comes after Codex's end must not cut the transcript short.
	signals := make(chan os.Signal, len(passedSignals))
	for _, s := range passedSignals {
		if !signal.Ignored(s) { // as under nohup, which Codex inherits
			signal.Notify(signals, s)
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	opts.Signals = signals
	return addError(err, appserver.Proxy(session, rec, codex, opts))
}

// openCapture appends, since an editor starts its server again and again. The
// traffic holds all that was said, so a file that exists is made private too.
func openCapture(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|openWithoutWaiting, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() && info.Mode().Perm() != 0o600 {
		err = file.Chmod(0o600)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
