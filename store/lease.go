package store

import (
	"context"
	"time"

	"github.com/steno/steno"
)

// HeartbeatLease is how long a heartbeat vouches for a turn. It outlasts one that is missed.
const HeartbeatLease = steno.HeartbeatInterval * 5 / 2

// A Leaser is a store that knows until when something records a thread's turn. Its
// Heartbeat is a Lease for [HeartbeatLease]. A lease is no change to a watcher.
type Leaser interface {
	steno.Heartbeater
	// Lease says that these threads count as recorded until the given time, in place of
	// what was said before. They need not be stored yet.
	Lease(ctx context.Context, threadIDs []string, until time.Time) error
	// LeasedUntil returns the end of a thread's lease. That is the zero time if it has
	// none, and may be so once it has passed.
	LeasedUntil(ctx context.Context, threadID string) (time.Time, error)
}

// Unrecorded reports whether t has a turn without an end that nothing records, as
// when its recorder was killed. It is false if s is no [Leaser].
func Unrecorded(ctx context.Context, s Store, t Thread) (bool, error) {
	leaser, ok := s.(Leaser)
	// A turn's start may be stored just before its first heartbeat.
	justWritten := time.Since(t.Updated).Abs() < HeartbeatLease
	if !ok || !t.Running() || justWritten {
		return false, nil
	}
	until, err := leaser.LeasedUntil(ctx, t.ID)
	if err != nil {
		return false, err
	}
	return time.Now().After(until), nil
}
