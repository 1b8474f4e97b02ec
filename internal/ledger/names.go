package ledger

import (
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// storedNames knows where the transcript has a turn or a call under another id than a
// source gives it, so that what the source adds goes to the same turn or call.
type storedNames struct {
	turns map[string]string // by the source's id
	hosts []host
}

// A host is a turn that takes in the guests of its time. See [keys.Identity].
type host struct {
	turnID   string
	from, to time.Time
}

func (s *storedNames) recordNames(e entry) {
	if current := e.identity.CurrentTurnID; current != "" {
		if s.turns == nil {
			s.turns = map[string]string{}
		}
		n := 0
		for s.turns[keys.NthTurn(current, n)] != "" {
			n++
		}
		s.turns[keys.NthTurn(current, n)] = e.TurnID
	}
	if e.identity.Host {
		s.hosts = append(s.hosts, host{e.TurnID, e.Time, forever})
	}
	for i := range s.hosts {
		if h := &s.hosts[i]; e.Kind == envelope.TurnEnded && !e.Provisional() && h.turnID == e.TurnID {
			h.to = e.Time.Add(lateness)
		}
	}
}

// hostAt returns the turn of the latest host that was running at a time, or "".
func (s *storedNames) hostAt(at time.Time) string {
	var latest host
	for _, h := range s.hosts {
		if !at.Before(h.from) && at.Before(h.to) && !h.from.Before(latest.from) {
			latest = h
		}
	}
	return latest.turnID
}

// underStoredNames returns e with the ids that the transcript has for its turn and its call.
func (t *Thread) underStoredNames(e entry) entry {
	turnID := t.turns[e.TurnID]
	if e.identity.Guest && t.facts.state(e.Key) == absent {
		turnID = t.hostAt(e.Time)
	}
	if turnID != "" {
		moved := *e.Envelope
		moved.TurnID = turnID
		moved.Key = keys.InTurn(e.Key, turnID)
		e = t.read(&moved)
	}
	if e.Kind != envelope.ToolResult {
		return e
	}
	if callID := t.facts.sameCall[callOf(e)]; callID != "" {
		result := *e.Envelope
		result.ItemID = callID
		result.ToolCallID = callID
		result.Key = keys.Item(e.TurnID, callID, e.Kind)
		e = t.read(&result)
	}
	return e
}
