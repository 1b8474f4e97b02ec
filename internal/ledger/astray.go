package ledger

import "github.com/steno/steno/envelope"

// NeedsAncestors reports whether e begins the history of a fork that has yet to be
// shown its ancestors' transcripts.
func (t *Thread) NeedsAncestors(e *envelope.Envelope) bool {
	return e.Kind == envelope.SessionStarted && e.Recovered && !t.sawAncestors && e.Detail().Fork
}

// SeeAncestors takes the stored bills of the threads that t was forked from. Those that are
// t's own are then not billed again. See [keys.Identity].
func (t *Thread) SeeAncestors(bills []envelope.Envelope) {
	t.sawAncestors = true
	for i := range bills {
		if alias := t.read(&bills[i]).identity.Astray; alias != 0 {
			t.facts.offers[alias] = offer{open: 1}
		}
	}
}
