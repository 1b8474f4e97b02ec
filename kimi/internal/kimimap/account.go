package kimimap

import (
	"fmt"
	"strconv"

	"github.com/steno/steno/envelope"
)

// An account sums the bills of a session's own thread. Kimi's own total includes
// the turns that were undone, and is the only trace that they leave: its turn ids
// also skip at a steer, and at an abort in the queue.
type account struct {
	bills  map[string]bool // by key
	tokens int64
	// short is whether a note says already that the bills lack something.
	short bool
}

func (c *account) add(e *envelope.Envelope) {
	c.short = c.short || e.Note == envelope.NoteUsageUnreported
	if e.Kind == envelope.TokenUsage && !c.bills[e.Key] {
		c.bills[e.Key] = true
		c.tokens += e.InputTokens + e.OutputTokens
	}
}

// audit adds the new envelopes to the account. If they end a turn, it notes the
// tokens that Kimi has counted and no turn has.
func (m *Mapper) audit() {
	ended := false
	for i := range m.out {
		if e := &m.out[i]; e.ThreadID == m.session.ID {
			m.account.add(e)
			ended = ended || e.Kind == envelope.TurnEnded
		}
	}
	a := m.agents[Main]
	if !ended || a.stale || a.running != nil || m.account.short {
		return
	}
	missing := -m.account.tokens
	for _, s := range a.spent {
		missing += s.tokens().Input + s.tokens().Output
	}
	if missing > 0 {
		a.note("", envelope.NoteGap, "tokens."+strconv.FormatInt(missing, 10),
			fmt.Sprintf("Kimi has counted %d tokens so far that no recorded turn has, as when a turn is run and undone unseen.", missing))
	}
}
