package ledger

import (
	"slices"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// A gap is a gap note that history can make good.
type gap struct {
	key, turnID string
	time        time.Time
}

// recordGap keeps the gaps in history itself, and those where a thread was out of
// sight. A live message that was lost may be in no history, so its gap stays.
func (t *Thread) recordGap(e entry) {
	switch e.Note {
	case envelope.NoteGap:
		if e.Recovered || e.detail.Reason == keys.ReasonRemoved || e.detail.Unbilled != nil || keys.IsGap(e.Key) {
			t.gaps = append(t.gaps, gap{e.Key, e.TurnID, e.Time})
		}
	case envelope.NoteGapClosed:
		t.gaps = slices.DeleteFunc(t.gaps, func(g gap) bool { return g.key == e.detail.Of })
	}
}

// closeGapsUpTo takes a source's word that it has given the whole history up to a time.
func (t *Thread) closeGapsUpTo(at time.Time) {
	if !t.removedAt.IsZero() {
		return // its past was kept out
	}
	t.closeGaps(at, func(g gap) bool {
		// A torn row's gap has the time of the row before. A copy that ends there has not filled it.
		return g.time.Before(at) || g.time.Equal(at) && t.facts.turnEnded(g.turnID)
	})
}

func (t *Thread) closeGaps(at time.Time, which func(gap) bool) {
	for _, g := range slices.Clone(t.gaps) {
		if !which(g) {
			continue
		}
		note := envelope.Envelope{
			Kind: envelope.SystemNote, ThreadID: t.id, TurnID: g.turnID, Key: g.key + "/closed", Time: at, Recovered: true,
			Note: envelope.NoteGapClosed, Text: "History has supplied what was missing.",
		}
		note.SetDetail(envelope.Detail{Of: g.key})
		t.add(note)
	}
}
