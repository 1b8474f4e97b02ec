package forward

import (
	"slices"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/standing"
)

const maxMarks = 256

// marks remembers where the billing of the threads that were delivered last
// stands, which no ack tells. The oldest is first.
type marks []mark

// A mark is a thread's billing before the envelope at next.
type mark struct {
	threadID string
	next     int64
	billing  standing.Billing
	// skipped is the latest run of envelopes that the server accepted and dropped.
	skipped []*entry
}

func (m *marks) put(k mark) {
	if len(*m) == maxMarks {
		*m = slices.Delete(*m, 0, 1)
	}
	*m = append(*m, k)
}

func (m *marks) take(threadID string) (_ mark, found bool) {
	i := slices.IndexFunc(*m, func(k mark) bool { return k.threadID == threadID })
	if i < 0 {
		return mark{threadID: threadID}, false
	}
	k := (*m)[i]
	*m = slices.Delete(*m, i, i+1)
	return k, true
}

// follow moves the mark past its thread's next canonical envelope.
func (k *mark) follow(e *envelope.Envelope) {
	k.moveTo(e.Seq)
	k.next++
	var d envelope.Detail
	if standing.HasTotal(e.Kind) {
		d = e.Detail()
	}
	k.billing.Add(e, &d)
}

// moveTo forgets the billing if somebody else has written the thread since.
func (k *mark) moveTo(next int64) {
	if k.next != next {
		k.next = next
		k.billing = standing.Billing{}
	}
}

func (t *thread) position() steno.Position {
	k := t.mark
	k.moveTo(t.next)
	return steno.Position{NextSeq: k.next, Total: k.billing.Total, Model: k.billing.Model}
}
