package ledger

import (
	"cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/usage"
)

// A Mark is where a thread's billing stands. Either field may be unknown.
type Mark struct {
	Total *usage.Tokens
	Model string
}

// bills follows a thread's total, and recognises a bill that comes a second time
// under its other identity.
type bills struct {
	mark Mark
	// before has the mark at the start of each turn that was loaded.
	before map[identity]Mark
	// aliases counts the bills that each alias could still match.
	aliases map[identity]int
}

// Before returns the mark at the start of a turn. For a turn that is being
// recorded again that is not the latest, and mapping from it gives the same bills.
func (b *bills) Before(turnID string) Mark {
	if mark, ok := b.before[identify(turnID)]; ok {
		return mark
	}
	return b.mark
}

func (b *bills) markTurn(turnID string) {
	if b.before == nil {
		b.before = map[identity]Mark{}
	}
	b.before[identify(turnID)] = b.mark
}

func (b *bills) recordUsage(e *envelope.Envelope) {
	switch e.Kind {
	case envelope.SessionStarted:
		b.mark.Model = e.Model
	case envelope.Usage:
		b.mark.Total = cmp.Or(e.Detail().Total, b.mark.Total)
	case envelope.TokenUsage:
		d := e.Detail()
		b.mark = Mark{cmp.Or(d.Total, b.mark.Total), cmp.Or(e.Model, b.mark.Model)}
		if b.aliases == nil {
			b.aliases = map[identity]int{}
		}
		offers, _ := aliases(e, d)
		for _, alias := range offers {
			b.aliases[identify(alias)]++
		}
	}
}

// matchBill reports whether e is a bill that was recorded under its other
// identity. Each recorded bill matches once.
func (b *bills) matchBill(e *envelope.Envelope) bool {
	_, seeks := aliases(e, e.Detail())
	for _, alias := range seeks {
		if id := identify(alias); b.aliases[id] > 0 {
			b.aliases[id]--
			return true
		}
	}
	return false
}

// aliases returns the names under which a bill can be found by one of the other
// sort, and those under which it looks for one. A bill is known by its response
// or by its total. Two of one sort are the same only if their keys are, so that
// responses of equal cost stay apart; across the sorts the total decides, or the
// cost where the response's bill could not tell its total.
func aliases(e *envelope.Envelope, d envelope.Detail) (offers, seeks []string) {
	cost := keys.Total(e.TurnID, e.Tokens())
	switch {
	case d.ResponseID == "" && d.Total == nil:
		return nil, nil
	case d.ResponseID == "":
		total := keys.Total(e.TurnID, *d.Total)
		return []string{"total at " + total, "total of " + cost}, []string{"response at " + total, "response of " + cost}
	case d.Total == nil:
		return []string{"response of " + cost}, []string{"total of " + cost}
	}
	total := keys.Total(e.TurnID, *d.Total)
	return []string{"response at " + total}, []string{"total at " + total}
}
