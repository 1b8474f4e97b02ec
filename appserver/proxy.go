package appserver

import (
	"context"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver/internal/proxy"
)

// ProxyOptions configures [Proxy]. Nil, like the zero value, means the defaults.
type ProxyOptions struct {
	// Capture gets both directions in the order in which the recorder sees them, as
	// {"dir":"send"|"recv","msg":…} with one line to each Write. It and the recorder
	// each go on if the other fails.
	//
	// It has no credential of a login and nothing that the recorder's patterns find, even
	// split over deltas or in base64. Only steno.Options.NoRedact keeps those.
	Capture io.Writer
	// Reopen, if set, is called when the recorder has failed or holds up the session,
	// and again every few seconds until it returns one that works. Proxy has detached the
	// last by then, and appends to the new one what the session's threads have done, from
	// their rollouts. The sink must be a [steno.Historian]. If the first recorder's gate is
	// closed, Reopen is called at once. Calls do not overlap.
	Reopen func(context.Context) (*steno.Recorder, error)
	// Check, if set, is called every second and at the session's end. Its error counts as the
	// recorder's: it is for a fault that would else show only at the next write, such as a
	// store that was deleted. Its calls and those of Reopen do not overlap.
	Check func(context.Context) error
	// Strict ends the session at the first fault of recording. It turns Reopen off.
	Strict bool
	// Signals are passed on to Codex, which has a process group of its own.
	Signals <-chan os.Signal
	// OnWarning is told at once of each fault of recording, and of what makes the
	// transcript poorer without failing it. Calls do not overlap.
	OnWarning func(error)
	// StallTimeout is how long the recorder or the capture may hold up the session
	// before it is given up. The default is 30 s. With Reopen, a recorder has at most 2 s.
	StallTimeout time.Duration
	// MaxLine is the size in bytes of the longest message that is recorded; the
	// default is 256 MiB. A longer one passes, and leaves a gap note.
	MaxLine int
}

// Proxy runs cmd, an app-server on stdio, and records what passes through it. Set
// cmd.Stdin and cmd.Stdout to the client's side, and do not start cmd; Proxy replaces
// those two, SysProcAttr and WaitDelay. Bytes pass unchanged as they come, and
// recording follows up to 16 MiB behind.
//
// Proxy returns once Codex and its process group are gone and the recorder has been
// given everything; it does not close the last recorder. If ctx ends first, it ends
// Codex. A Read of cmd.Stdin, or a Write that was given up, may still be waiting.
//
// How Codex ended is no error, and is in cmd.ProcessState. The error says that it
// did not start, or joins ctx's error and the faults of recording: a capture that
// failed or stalled, a recorder that did and was not replaced, or a client that opted
// out of notifications that a transcript needs.
func Proxy(ctx context.Context, rec *steno.Recorder, cmd *exec.Cmd, opts *ProxyOptions) error {
	return proxy.Run(ctx, rec, cmd, proxy.Options(orZero(opts)))
}
