package mapper

import (
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/usage"
)

// These methods are for a source that rewrites history as traffic, and knows
// what no message can say.

// At dates what [Mapper.Called], [Mapper.End] and [Mapper.Note] make next.
func (m *Mapper) At(at time.Time) { m.at(at.UnixMilli()) }

// SetTotal says where a thread's total stands. It bills nothing.
func (m *Mapper) SetTotal(threadID string, total usage.Tokens) {
	if th := m.thread(threadID); th != nil {
		th.meter.SetBaseline(total)
	}
}

// HasTotal reports whether it is known where a thread's total stands.
func (m *Mapper) HasTotal(threadID string) bool {
	th := m.threads[threadID]
	if th == nil {
		return false
	}
	_, known := th.meter.Baseline()
	return known
}

// Responded says that the model has produced something in the running turn,
// though perhaps no item.
func (m *Mapper) Responded(threadID string) {
	if th := m.threads[threadID]; th != nil && th.running != nil {
		th.running.responded = true
	}
}

// Billed runs step, which maps a call whose response has had its bill already.
func (m *Mapper) Billed(threadID string, step func()) {
	if th := m.threads[threadID]; th != nil && th.running != nil {
		defer func(t *turn, owed bool) { t.owed = owed }(th.running, th.running.owed)
	}
	step()
}

// Note adds a system_note to a thread, in its running turn if it has one.
func (m *Mapper) Note(threadID string, code envelope.Note, text, reason string) {
	if th := m.thread(threadID); th != nil {
		m.now = m.latest
		m.note(th, th.running, code, text).SetDetail(envelope.Detail{Reason: reason})
	}
}

// ApprovalReviewed notes that the running turn had an automatic approval review.
func (m *Mapper) ApprovalReviewed(threadID string) {
	m.Note(threadID, envelope.NoteUsageUnreported, unreportedText(reasonApproval), reasonApproval)
}

// Aside bills the running turn for a response that the thread's total leaves out,
// as those of a review are. Without a response id, own is the total that it led
// to in the thread that did the work.
func (m *Mapper) Aside(threadID, responseID, model string, cost, own usage.Tokens) {
	th := m.threads[threadID]
	if th == nil || th.running == nil || cost.IsZero() {
		return
	}
	m.now = m.latest
	if !cost.Plausible() {
		m.noteAbsurd(th, th.running)
		return
	}
	t, key := th.running, keys.Total(th.running.id, own)
	if responseID != "" {
		key = keys.Response(t.id, responseID)
	}
	bill := usage.Bill{Tokens: cost}
	if total, known := th.meter.Baseline(); known && responseID != "" {
		bill.Total = &total // so that it is not taken for tokens on their way into the total
	}
	m.bill(th, t, key, bill, responseID)
	if model != "" {
		m.out[len(m.out)-1].Model = model
	}
	t.owed = t.owed && !t.review
}
