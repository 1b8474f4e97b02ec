package ledger

import (
	"cmp"
	"fmt"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/usage"
)

// A Mark is where a thread's billing stands. Either field may be unknown.
type Mark struct {
	Total *usage.Tokens
	Model string
}

// bills follows a thread's total, so that what it spent out of sight is billed once.
type bills struct {
	mark   Mark
	marked time.Time
	// rerouted is the latest turn that went to another model than the thread's.
	rerouted string
	// unplaced is what has been billed since the mark by bills without a total.
	unplaced usage.Tokens
	// before has the mark at the start of each turn that was loaded.
	before map[identity]Mark
	// unseen is whether the thread may have gone on since the mark, and healed
	// whether its history has been read since.
	unseen, healed bool
	spans          []span
}

// A span is a stretch of the total that was billed in one piece. The bills of
// history that lie in it use it up.
type span struct{ from, to, left usage.Tokens }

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

// follow moves the mark with e, unless e is from before it.
func (b *bills) follow(e *envelope.Envelope, d *envelope.Detail) {
	if keys.IsGap(e.Key) && e.Kind == envelope.TokenUsage && d.Total != nil {
		from, _ := d.Total.Sub(e.Tokens())
		b.spans = append(b.spans, span{from, *d.Total, e.Tokens()})
	}
	if e.Recovered && e.Time.Before(b.marked) {
		return
	}
	switch {
	case e.Kind == envelope.TurnReverted || e.Note == envelope.NoteReverted:
		b.mark.Total, b.marked = nil, e.Time
	case d.Total != nil:
		b.mark.Total, b.marked, b.unplaced = d.Total, e.Time, usage.Tokens{}
	case e.Kind == envelope.TokenUsage:
		b.unplaced = b.unplaced.Add(e.Tokens())
	case e.Note == envelope.NoteRerouted:
		b.rerouted = e.TurnID
	}
	if e.Kind == envelope.SessionStarted || e.Kind == envelope.TokenUsage && (b.rerouted == "" || e.TurnID != b.rerouted) {
		b.mark.Model = cmp.Or(e.Model, b.mark.Model)
	}
}

// spanned reports whether e is a bill from history that a gap's bill has covered.
func (b *bills) spanned(e *envelope.Envelope, d *envelope.Detail) bool {
	if e.Kind != envelope.TokenUsage || !e.Recovered || d.Total == nil {
		return false
	}
	for i, s := range b.spans {
		left, enough := s.left.Sub(e.Tokens())
		if enough && s.from.Input < d.Total.Input && d.Total.Input <= s.to.Input {
			b.spans[i].left = left
			return true
		}
	}
	return false
}

// gap looks at the first total that Codex reports after the thread was out of
// sight. If that is further on than the transcript, it returns a bill for the
// difference and, unless history was read, a note that the rest is missing.
func (b *bills) gap(e *envelope.Envelope, d *envelope.Detail) []envelope.Envelope {
	if !b.unseen || e.Recovered || d.Total == nil || d.ResponseID != "" {
		return nil
	}
	healed := b.healed
	b.unseen, b.healed = false, false
	if b.mark.Total == nil {
		return nil
	}
	reached, _ := d.Total.Sub(e.Tokens())
	spent, grew := reached.Sub(b.mark.Total.Add(b.unplaced))
	if !grew || spent.IsZero() {
		return nil
	}
	bill := envelope.Envelope{Kind: envelope.TokenUsage, ThreadID: e.ThreadID, Key: keys.Gap(reached), Time: e.Time, Recovered: true}
	bill.SetTokens(spent)
	bill.SetDetail(envelope.Detail{Total: &reached})
	if healed {
		return []envelope.Envelope{bill}
	}
	return []envelope.Envelope{bill, {
		Kind: envelope.SystemNote, ThreadID: e.ThreadID, Key: bill.Key + "/note", Time: e.Time, Note: envelope.NoteGap,
		Text: fmt.Sprintf("The thread spent %d input and %d output tokens while it was not being recorded. "+
			"They are billed with no model; what they paid for may be missing.", spent.Input, spent.Output),
	}}
}
