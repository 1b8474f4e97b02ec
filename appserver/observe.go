package appserver

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/appserver/internal/observer"
)

// ObserveOptions configures [Observe]. Nil, like the zero value, means the defaults.
type ObserveOptions struct {
	// Dial says how to connect. It must have no Handler, and Experimental is implied.
	Dial DialOptions
	// ThreadID, if set, is the id of the only thread to record, with its sub-agents.
	// If it is not loaded, its history is recorded, and it is followed once someone
	// else loads it. A sub-agent whose ancestry cannot be read is left out, with a
	// warning to Logger.
	ThreadID string
	// Idle is how long a thread with no turn and no command running is kept before
	// it is let go, so that Codex can unload it. The default is a minute.
	Idle time.Duration
	// MinBackoff and MaxBackoff bound the wait before connecting again, which doubles
	// from the one to the other. The defaults are 250 ms and 30 s.
	MinBackoff, MaxBackoff time.Duration
	// Logger gets warnings of drops and of history that cannot be read, and at the
	// info level each connection, and each thread that is followed or let go.
	Logger *slog.Logger

	// maxHeld bounds the bytes of traffic that wait for history to be read.
	maxHeld int
}

// Observe records the threads of a shared server, at an address as for [Dial],
// until ctx ends; it then returns nil. It follows every loaded thread and each new
// one, and appends what they did before it came or while it was away, as
// recovered. It never answers a request of Codex's, and loads no thread.
//
// When it is dropped it connects again. It returns an error if the recorder's gate is
// closed, the first connection fails, the server refuses the token ([ErrUnauthorized]),
// the recorder fails, or Codex does not know [ObserveOptions.ThreadID].
//
// Unless the recorder's sink is a [steno.Historian], each new recorder repeats the
// threads' history. History has no approvals and no warnings, so a turn that ran during
// an outage gets an unobserved note.
//
// Turns that are running when Observe returns are left open: [steno.Recorder.Detach]
// keeps them so, and Close calls them lost until they are healed.
func Observe(ctx context.Context, rec *steno.Recorder, address string, opts *ObserveOptions) error {
	o := orZero(opts)
	if o.Dial.Handler != nil {
		return errors.New("observing Codex: an observer takes no Handler, since its answer would overrule the owner's")
	}
	return observer.Run(ctx, rec, address, observer.Options{
		Dial: o.Dial.rpc(), ThreadID: o.ThreadID, Idle: o.Idle,
		MinBackoff: o.MinBackoff, MaxBackoff: o.MaxBackoff, Logger: o.Logger, MaxHeld: o.maxHeld,
	})
}
