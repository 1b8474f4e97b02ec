package capacitor

import (
	"iter"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/forward"
)

// placeholder is a kind that the server drops. It keeps a seq in use.
const placeholder envelope.Kind = "superseded"

// A view is a thread as Capacitor is to get it. The server cannot supersede, so of the
// envelopes with one key only the first place is used, for the best copy that the store has
// by then. That needs no memory of what was sent, so no crash can show an item twice.
type view struct {
	scanned int64
	// first has the seq of each envelope that a later one may supersede, by key.
	first map[string]int64
	// better has, by such a seq, that of its latest copy. later has those copies.
	better map[int64]int64
	later  map[int64]bool
	// endsAt is the seq after the latest session_ended.
	endsAt int64
}

func (v *view) scan(t *forward.Transfer) error {
	if v.first == nil || v.scanned > t.Thread.NextSeq {
		*v = view{first: map[string]int64{}, better: map[int64]int64{}, later: map[int64]bool{}}
	}
	for e, err := range t.History(v.scanned) {
		if err != nil {
			return err
		}
		if first, ok := v.first[e.Key]; ok {
			v.better[first] = e.Seq
			v.later[e.Seq] = true
		} else if e.Key != "" && (e.Provisional() || e.Truncated) {
			v.first[e.Key] = e.Seq
		}
		if e.Kind == envelope.SessionEnded {
			v.endsAt = e.Seq + 1
		}
		v.scanned = e.Seq + 1
	}
	return nil
}

func (v *view) history(t *forward.Transfer) func(int64) iter.Seq2[envelope.Envelope, error] {
	return func(from int64) iter.Seq2[envelope.Envelope, error] {
		return func(yield func(envelope.Envelope, error) bool) {
			for e, err := range t.History(from) {
				if err == nil {
					e, err = v.shown(t, e)
				}
				if !yield(e, err) {
					return
				}
			}
		}
	}
}

// shown returns what is sent in the place of e.
func (v *view) shown(t *forward.Transfer, e envelope.Envelope) (envelope.Envelope, error) {
	// The server drops all that follows a session_ended, so a thread that went on has none.
	if v.later[e.Seq] || e.Kind == envelope.SessionEnded && e.Seq+1 < t.Thread.NextSeq {
		return envelope.Envelope{Kind: placeholder, ThreadID: e.ThreadID, Seq: e.Seq}, nil
	}
	if e.Kind == envelope.TurnReverted { // the server goes on showing the turn
		e.Kind = envelope.SystemNote
		e.Text = "The turn " + e.TurnID + " was taken back."
	}
	if seq, ok := v.better[e.Seq]; ok {
		for better, err := range t.History(seq) {
			better.Seq = e.Seq
			return better, err
		}
	}
	return e, nil
}
