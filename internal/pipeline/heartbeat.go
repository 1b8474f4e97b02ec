package pipeline

import "time"

// HeartbeatInterval is how often a sink is told which turns are being recorded.
const HeartbeatInterval = 10 * time.Second

func (w *writer) sendHeartbeats() {
	ticker := time.NewTicker(HeartbeatInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-w.turnFollowed:
		case <-w.ctx.Done():
			return
		}
		w.mu.Lock()
		followed := w.ledger.Followed()
		w.mu.Unlock()
		if len(followed) == 0 {
			continue
		}
		if err := w.sink.Heartbeat(w.ctx, followed); err != nil && w.ctx.Err() == nil {
			w.opts.Logger.Warn("a heartbeat was not stored", "cause", err)
		}
	}
}
