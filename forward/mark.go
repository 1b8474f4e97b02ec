package forward

import (
	"cmp"
	"slices"

	"github.com/steno/steno"
	"github.com/steno/steno/envelope"
)

const maxMarks = 256

// marks remembers where the billing of the threads that were delivered last
// stands, which no ack tells. The oldest is first.
type marks []mark

type mark struct {
	threadID string
	position steno.Position
}

func (m *marks) put(threadID string, p steno.Position) {
	if len(*m) == maxMarks {
		*m = slices.Delete(*m, 0, 1)
	}
	*m = append(*m, mark{threadID, p})
}

func (m *marks) take(threadID string) (p steno.Position, found bool) {
	if i := slices.IndexFunc(*m, func(k mark) bool { return k.threadID == threadID }); i >= 0 {
		p, found = (*m)[i].position, true
		*m = slices.Delete(*m, i, i+1)
	}
	return p, found
}

// follow moves a thread's mark past its next canonical envelope.
func (t *thread) follow(e *envelope.Envelope) {
	m := &t.mark
	if m.NextSeq != e.Seq {
		*m = steno.Position{}
	}
	m.NextSeq = e.Seq + 1
	if e.Kind == envelope.SessionStarted || e.Kind == envelope.TokenUsage {
		m.Model = cmp.Or(e.Model, m.Model)
	}
	if e.Kind == envelope.Usage || e.Kind == envelope.TokenUsage {
		m.Total = cmp.Or(e.Detail().Total, m.Total)
	}
}

// position has the mark only if nobody has written the thread since.
func (t *thread) position() steno.Position {
	if t.mark.NextSeq == t.next {
		return t.mark
	}
	return steno.Position{NextSeq: t.next}
}
