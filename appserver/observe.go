package appserver

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/agent"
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

// An observer is what outlives each connection of one call of [Observe].
type observer struct {
	ObserveOptions
	rec       *steno.Recorder
	address   string
	started   time.Time
	lastHeard atomic.Int64 // when Codex last sent anything, in Unix milliseconds

	// These belong to the current watch.
	connection int // counts the watches
	outages    []outage
	// unlisted is the start of the first outage whose threads have yet to be listed, if any.
	unlisted time.Time
	known    map[string]*memory // the threads that were loaded when they were last heard of
	requests map[string]request // that Codex has made and not closed, by their ids
}

// A memory is what an observer keeps of a thread from one connection to the next.
type memory struct {
	mark   mark
	wanted bool // it is to be recorded
	// healedBy is the latest connection that has read its history.
	healedBy int
	// held is the traffic that waits for the thread's history.
	held [][]byte
	// missedRequest says that a request has come and gone unheard, and no note says so yet.
	missedRequest bool
}

// A mark is how far a thread is known to be recorded.
type mark struct {
	turn   string // all before the start of this turn is
	ended  bool   // the turn's end is
	rested bool   // and so is the turn, with all its commands
	// doubted says that a legacy turn was joined midway. A command that had just ended
	// reaches the rollout only later, so history is read again at the turn's end.
	doubted bool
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
	o := &observer{ObserveOptions: orZero(opts), rec: rec, address: address, known: map[string]*memory{}, requests: map[string]request{}}
	return o.run(ctx)
}

func (o *observer) run(ctx context.Context) error {
	if o.Dial.Handler != nil {
		return errors.New("observing Codex: an observer takes no Handler, since its answer would overrule the owner's")
	}
	o.Idle = cmp.Or(max(o.Idle, 0), time.Minute)
	o.started = time.Now()
	o.maxHeld = cmp.Or(o.maxHeld, 64<<20)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	return agent.Reconnect{
		Server: "Codex", Follow: o.watch, Lasting: []error{errUnknownThread},
		MinBackoff: o.MinBackoff, MaxBackoff: o.MaxBackoff, Logger: o.Logger,
	}.Run(ctx, o.rec)
}
