// Package observer records the threads of a shared Codex server, and answers none of its requests.
//
// A connection (connection.go) keeps a follower on each thread (follower.go). A follower joins
// its thread (join.go): it holds the traffic back (traffic.go), records the history
// (backfill.go), and then lets the traffic through.
package observer

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/agent"
	"github.com/steno/steno/appserver/internal/rpc"
)

// Options are appserver.ObserveOptions, which documents them.
type Options struct {
	Dial                   rpc.Options
	ThreadID               string
	Idle                   time.Duration
	MinBackoff, MaxBackoff time.Duration
	Logger                 *slog.Logger
	// MaxHeld bounds the bytes of traffic that wait for history to be read.
	MaxHeld int
}

// An observer is what outlives each connection of one call of [Run].
type observer struct {
	Options
	rec       *steno.Recorder
	address   string
	started   time.Time
	lastHeard atomic.Int64 // when Codex last sent anything, in Unix milliseconds

	// These belong to the current connection.
	connections int // counts them
	outages     []outage
	// unlisted is the start of the first outage whose threads have yet to be listed, if any.
	unlisted time.Time
	known    map[string]*threadState // the threads that were loaded when they were last heard of
	requests map[string]request      // that Codex has made and not closed, by their ids
}

// A threadState is what an observer keeps of a thread from one connection to the next.
type threadState struct {
	mark   mark
	wanted bool // it is to be recorded
	// backfilledBy is the latest connection that has read its history.
	backfilledBy int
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
	// rereadAtEnd says that a legacy turn was joined midway. A command that had just ended
	// reaches the rollout only later, so history is read again at the turn's end.
	rereadAtEnd bool
}

// Run is appserver.Observe.
func Run(ctx context.Context, rec *steno.Recorder, address string, opts Options) error {
	o := &observer{Options: opts, rec: rec, address: address, known: map[string]*threadState{}, requests: map[string]request{}}
	o.Dial.Experimental = true // Codex 0.147 lists history only so
	o.Idle = cmp.Or(max(o.Idle, 0), time.Minute)
	o.started = time.Now()
	o.MaxHeld = cmp.Or(o.MaxHeld, 64<<20)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	return agent.Reconnect{
		Server: "Codex", Follow: o.connect, Lasting: []error{errUnknownThread},
		MinBackoff: o.MinBackoff, MaxBackoff: o.MaxBackoff, Logger: o.Logger,
	}.Run(ctx, o.rec)
}
