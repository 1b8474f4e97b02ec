// Steno keeps exact transcripts of Codex sessions. Run steno --help for its
// commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/steno/steno/internal/render"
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
	case errors.Is(err, syscall.EPIPE):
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

// A usageError is a command line that is wrong in a way that cobra cannot see.
type usageError struct{ error }

func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// warnf writes one message for people. What it quotes cannot drive the terminal.
func warnf(stderr io.Writer, format string, args ...any) {
	message := strings.TrimPrefix(fmt.Sprintf(format, args...), "steno: ")
	_, _ = fmt.Fprintln(stderr, "steno:", render.Harmless(message)) // nowhere is left to report to
}
