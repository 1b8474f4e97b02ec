package forward

import (
	"time"

	"github.com/steno/steno"
	"github.com/steno/steno/store"
)

// sendHeartbeats tells the destination which turns are being recorded into the store. It
// would otherwise take a turn that waits for a long command for one whose recorder has died.
func (f *Follower) sendHeartbeats(destination steno.Heartbeater) {
	ticker := time.NewTicker(steno.HeartbeatInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-f.beat:
		case <-f.ctx.Done():
			return
		}
		if ids := f.recordedTurns(); len(ids) > 0 {
			_ = destination.Heartbeat(f.ctx, ids) // deliveries and audits report an outage
		}
	}
}

// recordedTurns returns the threads with a turn that something is known to record.
func (f *Follower) recordedTurns() (recorded []string) {
	var inTurn []string
	f.mu.Lock()
	for id, t := range f.threads {
		if t.inTurn {
			inTurn = append(inTurn, id)
		}
	}
	f.mu.Unlock()
	for _, id := range inTurn {
		t, err := f.store.Thread(f.ctx, id)
		if err != nil {
			continue
		}
		if unrecorded, err := store.Unrecorded(f.ctx, f.store, t); err == nil && !unrecorded {
			recorded = append(recorded, id)
		}
	}
	return recorded
}
