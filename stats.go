package steno

import "github.com/steno/steno/mapper"

// Stats is a snapshot of a [Recorder]'s counters. With the gate closed all are zero.
type Stats struct {
	// Messages counts those read, in both directions, and BadLines those skipped.
	Messages, BadLines int64
	// Canonical and Ephemeral count the envelopes that the sink has taken.
	Canonical, Ephemeral int64
	// Dropped counts the ephemerals that found the buffer full.
	Dropped int64
	// Duplicates counts the canonical envelopes that the transcript had already.
	Duplicates int64
	// Removed counts the threads whose history was kept out, because they were deleted
	// from the sink.
	Removed int
	// Queued is how many canonical envelopes wait for the sink now.
	Queued int
	// Drift is what Codex sent that steno does not know.
	Drift mapper.Drift
}

// Stats returns the recorder's counters. It never waits for the sink.
func (r *Recorder) Stats() Stats {
	if !r.Emitting() {
		return Stats{}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.pipeline.Stats()
	return Stats{
		Messages: r.messages, BadLines: r.badLines, Drift: r.mapper.Drift(),
		Canonical: s.Canonical, Ephemeral: s.Ephemeral, Dropped: s.Dropped, Duplicates: s.Duplicates,
		Removed: s.Removed, Queued: s.Queued,
	}
}
