package mapper

import (
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// Why usage went unreported: the values of details.reason.
const (
	reasonMissing     = "missing"
	reasonAbandoned   = "abandoned"
	reasonInterrupted = "interrupted"
	reasonReview      = "review"
	reasonApproval    = "auto_approval"
	reasonCompaction  = "compaction"
)

var unreportedWork = map[string]string{
	reasonMissing:     "a response of the model",
	reasonAbandoned:   "a response that was cut short",
	reasonInterrupted: "the response that was interrupted",
	reasonReview:      "the review",
	reasonApproval:    "an automatic approval review",
	reasonCompaction:  "compacting the context",
}

func (m *Mapper) noteUnreported(th *thread, t *turn, reason string) {
	text := "No usage was reported for " + unreportedWork[reason] + "."
	m.note(th, t, envelope.NoteUsageUnreported, text).SetDetail(envelope.Detail{Reason: reason})
}

// writeOff says that the bill which a turn owes will not come.
func (m *Mapper) writeOff(th *thread, t *turn, reason string) {
	t.owed = false
	m.noteUnreported(th, t, reason)
}

// noteUnbilledWork says so if a turn ends with work that has had no bill.
func (m *Mapper) noteUnbilledWork(th *thread, t *turn, end envelope.EndReason) {
	switch {
	case end == envelope.Lost && (t.owed || !t.awaiting):
		t.owed = false
		lost := keys.LostUsage(th.id, t.id)
		m.note(th, t, lost.Note, lost.Text).Details = lost.Details
	case end == envelope.Interrupted && (t.owed || t.prompted && !t.billed):
		m.writeOff(th, t, reasonInterrupted)
	case t.owed && t.review:
		m.writeOff(th, t, reasonReview)
	case t.owed:
		m.writeOff(th, t, reasonMissing)
	}
}

// abandon closes the text that is streaming, since its response will not finish.
func (m *Mapper) abandon(th *thread, t *turn) {
	streaming := th.streaming()
	m.closeItems(th, func(it *item) bool { return it.rule.role == speech })
	if streaming && t.owed {
		m.writeOff(th, t, reasonAbandoned)
	}
}
