package kimi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/agent"
)

// ErrTooOld means that the server has no transcript stream that can be recorded.
var ErrTooOld = errors.New("recording needs Kimi Code 2.1.0 or later")

var (
	errNoSuchSession = errors.New("the server has no such session")
	errStored        = errors.New("reading the stored transcript")
)

// ObserveOptions configures [Observe]. Nil, like the zero value, means the defaults.
type ObserveOptions struct {
	// Discover says which server to use. It is looked for anew for each connection.
	Discover DiscoverOptions
	// ThreadID, if set, is the id of the only session to record, with its sub-agents.
	ThreadID string
	// MinBackoff and MaxBackoff bound the wait before connecting again, which doubles
	// from the one to the other. The defaults are 250 ms and 30 s.
	MinBackoff, MaxBackoff time.Duration
	// Logger gets warnings of drops and of what cannot be read, and at the info
	// level each connection, and each session that is followed.
	Logger *slog.Logger

	// These stand in for surveyInterval and maxPage, if they are set.
	interval time.Duration
	pageSize int
}

// An observer is what outlives each connection of one call of [Observe].
type observer struct {
	ObserveOptions
	rec      *steno.Recorder
	sessions map[string]*followed
	// run is the id of the run of the server that the sessions' cursors are of.
	run string
}

// Observe records the sessions of a Kimi Code server until ctx ends; it then
// returns nil. It follows every session that is not archived, and each new one,
// and appends what they did before it came or while it was away, as recovered. A
// sub-agent is the child thread "session/agent". Observe never answers an approval
// or a question, and loads no session.
//
// When it is dropped, or the server restarts, it connects again. It returns an
// error if the first connection fails, the server is too old ([ErrTooOld]) or
// refuses the token ([ErrUnauthorized]), the recorder's gate is closed, the recorder
// or its sink fails, or the server does not know [ObserveOptions.ThreadID].
//
// Unless the recorder's sink is a [steno.Historian], each new recorder repeats the
// sessions' history, and a call takes the undone turns that an earlier one recorded
// for a gap. Turns that are running when Observe returns are left open, for a later
// call to complete.
//
// A fork repeats the turns that it has inherited, without their bills.
func Observe(ctx context.Context, rec *steno.Recorder, opts *ObserveOptions) error {
	o := &observer{rec: rec, sessions: map[string]*followed{}}
	if opts != nil {
		o.ObserveOptions = *opts
	}
	o.interval = cmp.Or(o.interval, surveyInterval)
	o.pageSize = cmp.Or(o.pageSize, maxPage)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	return agent.Reconnect{
		Server: "Kimi", Follow: o.watch, Lasting: []error{ErrUnauthorized, ErrTooOld, errNoSuchSession, errStored},
		MinBackoff: o.MinBackoff, MaxBackoff: o.MaxBackoff, Logger: o.Logger,
	}.Run(ctx, rec)
}

// recordable reports whether a server of that version can be recorded. One that
// is no number is given its chance.
func recordable(version string) bool {
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	return err != nil || major > 2 || major == 2 && minor >= 1
}
