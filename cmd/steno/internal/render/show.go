package render

import (
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/transcript"
)

// Show prints a thread as it stands, and takes over its fold of canonical
// envelopes: [Text.Write] goes on from there.
func (t *Text) Show(fold *transcript.Thread) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	th := t.adopt(fold.ID, fold)
	t.opening(th, false)
	if th.Title != "" {
		t.heading(th, bold, "━━ Title: "+th.Title)
	}
	th.retell(func(e *envelope.Envelope, c transcript.Change) { t.print(th, e, c) })
	if th.Ended {
		t.heading(th, bold, "━━ Session ended")
	}
	th.Outline = true
	return t.out.Flush()
}

// retell numbers the turns that stand, and gives what they hold to tell as if
// it had all arrived in its place.
func (th *thread) retell(tell func(*envelope.Envelope, transcript.Change)) {
	for _, turn := range th.Turns() {
		if turn.Started {
			th.numberTurn(turn)
		}
		for _, item := range turn.Items() {
			c := transcript.Change{Turn: turn, Item: item}
			if tell(&item.Envelope, c); item.Result != nil {
				tell(item.Result, c)
			}
		}
		if turn.End != nil {
			tell(turn.End, transcript.Change{Turn: turn})
		}
	}
}
