package render

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/transcript"
)

// A History yields a thread's envelopes from a seq on.
type History func(from int64) iter.Seq2[envelope.Envelope, error]

// An Outline is a stored thread without its content. What stands, and in which order, is
// known only at a thread's end, so a view reads the content again, one turn at a time.
type Outline struct {
	// Next is the seq after the thread's last.
	Next int64
	// Name stands in for the title of a thread that has none.
	Name string

	fold    *transcript.Thread
	history History
	seqs    map[*transcript.Turn][]int64
	// closedGaps has the keys of the gap notes that history has made good.
	closedGaps map[string]bool
}

// ReadOutline reads a thread to its end.
func ReadOutline(threadID string, history History) (*Outline, error) {
	o := &Outline{
		fold: &transcript.Thread{ID: threadID, Outline: true}, history: history,
		seqs: map[*transcript.Turn][]int64{}, closedGaps: map[string]bool{},
	}
	for e, err := range history(0) {
		if err != nil {
			return nil, err
		}
		o.Next = e.Seq + 1
		c := o.fold.Add(e)
		if c.Skipped || c.Turn == nil {
			continue
		}
		o.seqs[c.Turn] = append(o.seqs[c.Turn], e.Seq)
		if e.Note == envelope.NoteGapClosed {
			o.closedGaps[e.Detail().Of] = true
		}
	}
	return o, nil
}

func (o *Outline) title() string { return cmp.Or(o.fold.Title, o.Name) }

// Show prints a thread as it stands, and takes over its outline: [Text.Write] goes on
// from there.
func (t *Text) Show(o *Outline) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	th := t.adopt(o.fold.ID, o.fold)
	t.opening(th, false)
	if title := o.title(); title != "" {
		t.heading(th, bold, "━━ Title: "+title)
	}
	if err := o.retell(th, t.out.Flush, func(e *envelope.Envelope, c transcript.Change) { t.print(th, e, c) }); err != nil {
		return err
	}
	if th.Ended {
		t.heading(th, bold, "━━ Session ended")
	}
	return t.out.Flush()
}

// retell numbers the turns that stand, and gives what they hold to tell as if it had all
// arrived in its place. It calls flush after each turn.
func (o *Outline) retell(th *thread, flush func() error, tell func(*envelope.Envelope, transcript.Change)) error {
	r := rereader{history: o.history, stop: func() {}}
	defer func() { r.stop() }()
	for _, turn := range th.Turns() {
		var content transcript.Thread
		for _, seq := range o.seqs[turn] {
			e, err := r.read(seq)
			if err != nil {
				return err
			}
			content.Add(e)
		}
		if turn.Started {
			th.numberTurn(turn)
		}
		for _, part := range content.Turns() {
			o.retellItems(turn, part.Items(), tell)
		}
		if turn.End != nil {
			tell(turn.End, transcript.Change{Turn: turn})
		}
		if err := flush(); err != nil {
			return err
		}
	}
	return nil
}

func (o *Outline) retellItems(turn *transcript.Turn, items []*transcript.Item, tell func(*envelope.Envelope, transcript.Change)) {
	for _, item := range items {
		if item.Envelope.Note == envelope.NoteGap && o.closedGaps[item.Envelope.Key] {
			continue
		}
		c := transcript.Change{Turn: turn, Item: item}
		tell(&item.Envelope, c)
		if item.Result != nil {
			tell(item.Result, c)
		}
	}
}

// A rereader gives any envelope of a history, and quickly if it is soon after the last.
type rereader struct {
	history History
	pull    func() (envelope.Envelope, error, bool)
	stop    func()
	next    int64
}

func (r *rereader) read(seq int64) (envelope.Envelope, error) {
	const worthSkipping = 256
	if r.pull == nil || seq < r.next || seq > r.next+worthSkipping {
		r.stop()
		r.pull, r.stop = iter.Pull2(r.history(seq))
	}
	for {
		e, err, ok := r.pull()
		if !ok {
			return e, fmt.Errorf("the thread has lost seq %d while it was printed", seq)
		}
		r.next = e.Seq + 1
		if err != nil || e.Seq >= seq {
			return e, err
		}
	}
}
