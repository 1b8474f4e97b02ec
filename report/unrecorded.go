package report

import (
	"context"
	"slices"

	"github.com/steno/steno/store"
	"github.com/steno/steno/transcript"
)

// unrecorded is the state of a thread, and the code of a finding, for a turn without
// an end that nothing records.
const unrecorded = "unrecorded"

// withUnrecorded returns the verdict on t with what only the store knows: a turn that
// is not recorded any more lacks its end, and perhaps a bill.
func withUnrecorded(ctx context.Context, s store.Store, t store.Thread, v transcript.Verdict) (transcript.Verdict, error) {
	open := func(f transcript.Finding) bool { return f.Code == transcript.StillRunning && f.TurnID == t.TurnID }
	i := slices.IndexFunc(v, open)
	if i < 0 {
		return v, nil
	}
	dead, err := store.Unrecorded(ctx, s, t)
	if dead {
		v[i].Severity = transcript.Missing
		v[i].Code = unrecorded
		v[i].Text = "the turn has no end, and nothing records it; steno import adds what Codex's own file has"
	}
	return v, err
}
