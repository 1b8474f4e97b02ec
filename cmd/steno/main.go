// Steno keeps exact transcripts of coding agents' sessions. Run steno --help for its
// commands.
package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// The exit statuses. The last two are those of a process that the signal ends.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
	exitClosedPipe  = 141
)

func main() {
	// The first signal lets the command finish its transcript. A second one kills,
	// unless the command catches it to end Codex first.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	// A closed terminal may send SIGHUP twice, so that never kills. Under nohup it stays ignored.
	if !signal.Ignored(syscall.SIGHUP) {
		ctx, _ = signal.NotifyContext(ctx, syscall.SIGHUP)
	}
	// A closed pipe becomes an error from Write, so that Codex is still shut down.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	os.Exit(execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// execute runs the command line args and returns the exit status.
func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra takes nil to mean os.Args
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	ran := markRun(root)

	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case readerLeft(err):
		return exitClosedPipe
	case !*ran || errors.As(err, new(usageError)):
		warnf(stderr, "%v\nRun '%s --help' for usage.", err, cmd.CommandPath())
		return exitUsage
	case ctx.Err() != nil && !errors.Is(err, errUndelivered):
		if !errors.Is(err, context.Canceled) {
			warnf(stderr, "%v", err)
		}
		return exitInterrupted
	default:
		warnf(stderr, "%v", err)
		return exitFailure
	}
}
