package ledger

import (
	"container/list"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/internal/standing"
)

// A Thread is what the ledger knows of one transcript.
type Thread struct {
	id       string
	identify keys.IdentityRule
	next     int64
	// start is the latest session_started that a source gave or the sink had.
	start *envelope.Envelope
	// title is the current one, given at titleTime.
	title     string
	titleTime time.Time
	// live is whether a source of this process has given anything but history.
	live bool

	facts facts
	open  []opening
	gaps  []gap
	storedNames
	bills
	removal
	lineage

	// out is where Admit collects what enters the transcript.
	out []envelope.Envelope

	element *list.Element // in Ledger.idle
	weight  int
}

// An entry is a canonical envelope with what the ledger reads from it.
type entry struct {
	*envelope.Envelope
	detail   *envelope.Detail
	identity keys.Identity
}

// An Outcome is what became of an envelope that was offered to a thread.
type Outcome int

// The outcomes.
const (
	Admitted Outcome = iota
	Repeated         // the transcript has the fact already
	KeptOut          // it is from the past of a deleted thread
)

// NewThread returns a thread with nothing in it, whose agent has the given rule.
func NewThread(id string, identify keys.IdentityRule) *Thread {
	return &Thread{id: id, identify: identify, facts: newFacts()}
}

// Next returns the seq of the next canonical envelope.
func (t *Thread) Next() int64 { return t.next }

// Resume continues a thread of which only the position is known.
func (t *Thread) Resume(next int64, billing standing.Billing) {
	if next <= t.next {
		return
	}
	t.next = next
	t.billing = billing
	t.outOfSight = true
	t.facts.setFinal(keys.Session)
}

// Load takes the next envelope of the stored transcript.
func (t *Thread) Load(e *envelope.Envelope) {
	if e.Kind == envelope.TurnStarted {
		t.noteTurnStart(e.TurnID)
	}
	t.record(t.read(e), true)
	t.next = e.Seq + 1
	t.outOfSight = true
}

// Replaces carries over what only this process knew, from the same thread as it was
// before the sink had to be read again.
func (t *Thread) Replaces(old *Thread) {
	t.live = old.live
	t.formerLabels = old.labels
	if t.start == nil {
		t.start = old.start
	}
}

// Admit appends to dst, numbered, what e adds to the transcript: usually e, nothing
// if it is there already, and sometimes the notes and ends that it gives rise to.
func (t *Thread) Admit(dst []envelope.Envelope, e *envelope.Envelope) ([]envelope.Envelope, Outcome) {
	t.out = dst
	outcome := t.admit(e)
	dst = t.out
	t.out = nil
	return dst, outcome
}

func (t *Thread) admit(e *envelope.Envelope) Outcome {
	t.live = t.live || !e.Recovered
	switch {
	case t.keepsOut(e):
		return KeptOut
	case e.Kind == envelope.SessionStarted:
		return t.admitStart(t.read(e))
	case e.Note == envelope.NoteGapClosed && e.Key == keys.Whole:
		t.closeGapsUpTo(e.Time)
		return Admitted
	case t.next == 0:
		t.begin(e.Time)
	}
	if !e.Ephemeral {
		return t.admitFact(t.withoutBilled(t.underStoredNames(t.read(e))))
	}
	if t.facts.state(keys.Item(e.TurnID, e.ItemID, e.Kind)) == absent {
		t.out = append(t.out, *e)
	}
	return Admitted
}

// admitStart takes a session_started. Any after the first says that the thread was out
// of sight: live, that it is back; recovered, that its history follows.
func (t *Thread) admitStart(e entry) Outcome {
	t.outOfSight = t.outOfSight || t.next > 0 || e.Recovered
	t.historyRead = t.historyRead || e.Recovered
	if t.next == 0 {
		t.enter(e)
		return Admitted
	}
	if t.billing.Total == nil && t.billing.TotalTime.IsZero() && t.removedAt.IsZero() {
		t.billing.Total = e.detail.Total
	}
	if e.detail.Resumed && !e.detail.Running && !e.Recovered {
		// What opened later than this resume is its own, stored by an earlier replay of it.
		t.closeAbandoned(func(o opening) bool { return !o.time.IsZero() && o.time.Before(e.Time) })
	}
	return Repeated
}

// begin enters the session_started of a thread whose source has given none.
func (t *Thread) begin(at time.Time) {
	if t.removedAt.IsZero() {
		t.add(t.bareStart(at))
	} else {
		t.beginAfterRemoval(at)
	}
}

func (t *Thread) bareStart(at time.Time) envelope.Envelope {
	return envelope.Envelope{Kind: envelope.SessionStarted, ThreadID: t.id, RawSessionID: t.id, Time: at}
}

// admitFact takes any other canonical envelope.
func (t *Thread) admitFact(e entry) Outcome {
	t.billUnseen(e)
	was := t.facts.state(e.Key)
	if was == absent && t.hasOtherwise(e) {
		was = final
		t.facts.setFinal(e.Key)
	}
	if was != absent && !t.facts.improves(e) {
		t.adopt(e)
		if e.Recovered && e.detail.Total != nil && !keys.IsGap(e.Key) {
			t.billing.Add(e.Envelope, e.detail) // history moves the total, though it adds nothing
		}
		return Repeated
	}
	if completion, ok := t.facts.completion(e); ok {
		t.add(completion)
		t.facts.take(e) // e has found its counterpart, and no other item can
		t.facts.setFinal(e.Key)
		return Admitted
	}
	if e.Kind == envelope.TurnStarted && !e.Recovered {
		t.closeAbandoned(func(opening) bool { return true })
	}
	t.enter(e)
	if was != absent {
		t.out[len(t.out)-1].Recovered = true
	}
	return Admitted
}

// hasOtherwise reports whether the transcript has the fact of e under another key,
// or has something that makes it needless.
func (t *Thread) hasOtherwise(e entry) bool {
	switch {
	case t.facts.take(e), t.attribute(e):
		return true
	case e.Kind == envelope.SessionTitle:
		return e.Text == t.title
	case e.Note == envelope.NoteUsageUnreported, e.Note == envelope.NoteUnobserved:
		// Whoever saw the turn's real end has said what it lacks.
		return (e.Recovered || e.detail.Reason == string(envelope.Lost)) && e.TurnID != "" && t.facts.turnEnded(e.TurnID)
	case e.Kind == envelope.ToolResult && t.findOpen(envelope.ToolCall, e.Envelope) >= 0:
		return false
	}
	return t.facts.covered(e)
}

// read decodes what the ledger needs of e. Most details are of no use to it.
func (t *Thread) read(e *envelope.Envelope) entry {
	d := &noDetail
	if standing.HasTotal(e.Kind) || e.Kind == envelope.SystemNote || e.Kind == envelope.ToolCall && len(e.Details) > 0 {
		d = new(e.Detail())
	}
	return entry{e, d, t.identify(e, d)}
}

var noDetail envelope.Detail

// add enters an envelope that the ledger has made, unless it did so before.
func (t *Thread) add(e envelope.Envelope) {
	if e.Key == "" || t.facts.state(e.Key) != final {
		t.enter(t.read(&e))
	}
}

// enter numbers a copy of e, and puts it in the transcript.
func (t *Thread) enter(e entry) {
	t.out = append(t.out, *e.Envelope)
	e.Envelope = &t.out[len(t.out)-1]
	if e.Kind == envelope.SessionStarted {
		e.Key = keys.Session
	}
	e.Seq = t.next
	t.next++
	t.record(e, false)
}

// record notes that the transcript has e, which may have been loaded from the sink.
func (t *Thread) record(e entry, loaded bool) {
	if t.facts.state(e.Key) == absent || e.Kind != envelope.TurnStarted && e.Kind != envelope.ToolCall {
		t.recordOpening(e, loaded)
	}
	t.facts.record(e)
	t.recordNames(e)
	t.recordBill(e)
	t.recordGap(e)
	t.recordLineage(e)
	switch {
	case e.Kind == envelope.SessionStarted:
		t.start = new(*e.Envelope)
	case e.Kind == envelope.SessionTitle && !standing.Predates(e.Envelope, t.titleTime):
		t.title = e.Text
		t.titleTime = e.Time
	}
}
