package transcript

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/steno/steno/envelope"
)

// A Verdict is all that is amiss in a thread, in order of seq.
type Verdict []Finding

// Complete reports whether nothing is damaged or missing. There may be warnings.
func (v Verdict) Complete() bool {
	return !slices.ContainsFunc(v, func(f Finding) bool { return f.Severity != Warning })
}

// A Finding is one thing that is amiss.
type Finding struct {
	Severity Severity `json:"severity"`
	Code     Code     `json:"code"`
	// Seq and TurnID say where it shows.
	Seq    int64  `json:"seq"`
	TurnID string `json:"turn_id,omitempty"`
	// Text says it for people, and may quote the transcript.
	Text string `json:"text"`
}

// A Severity says what a finding means for the record.
type Severity string

// The severities. There will be no others.
const (
	Warning Severity = "warning" // the record has all that the agent has reported
	Missing Severity = "missing" // something happened that the record lacks
	Damaged Severity = "damaged" // the record breaks the contract
)

// A Code says what a finding is about. Later releases may add codes, so judge a
// finding by its [Severity].
type Code string

// The codes.
const (
	Numbering       Code = "numbering"        // a seq is skipped, repeated or out of place
	RepeatedKey     Code = "repeated_key"     // a fact is recorded twice; the first counts
	Pairing         Code = "pairing"          // a call and result, or a turn's start and end, do not pair
	Gap             Code = "gap"              // a gap note
	LostTurn        Code = "lost_turn"        // the input ended before the turn did
	UsageUnreported Code = "usage_unreported" // the model worked and no bill came
	StillRunning    Code = "still_running"    // a turn or a call has no end yet
	PartialItem     Code = "partial"          // the agent never completed an item
	TruncatedItem   Code = "truncated"        // an item's content is cut
	UnknownRevert   Code = "unknown_revert"   // some of the turns that stand were taken back
	Unobserved      Code = "unobserved"       // approvals or warnings may have passed unseen
)

// noteFindings has what a note means for the verdict, with the text for one that has none.
var noteFindings = map[envelope.Note]Finding{
	envelope.NoteGap:             {Severity: Missing, Code: Gap, Text: "something is missing"},
	envelope.NoteUsageUnreported: {Severity: Warning, Code: UsageUnreported, Text: "the model worked and no bill came"},
	envelope.NoteReverted:        {Severity: Warning, Code: UnknownRevert, Text: "turns were taken back"},
	envelope.NoteUnobserved:      {Severity: Warning, Code: Unobserved, Text: "approvals or warnings may be missing"},
}

// Verdict judges the canonical envelopes so far. Reverted turns are judged too,
// since their bills stand.
//
// What has no end is a [Warning] while it may be running, which a transcript cannot
// tell from a recorder that was killed. It is [Missing] once the transcript shows
// it to be over: a turn when the next has started, a call when its turn has ended,
// and a command, which can outlive its turn, when the session has.
func (t *Thread) Verdict() Verdict {
	v := slices.Clone(t.findings)
	overtaken := t.Ended
	for _, turn := range slices.Backward(t.placed()) {
		v.judgeTurn(turn, overtaken)
		for _, item := range turn.standing() {
			v.judgePairing(item, t.Ended)
			v.judgeContent(item)
		}
		overtaken = overtaken || turn.Started
	}
	slices.SortStableFunc(v, func(a, b Finding) int { return cmp.Compare(a.Seq, b.Seq) })
	return v
}

// judgeTurn is told whether a later turn has started or the session has ended.
func (v *Verdict) judgeTurn(turn *Turn, overtaken bool) {
	start := &envelope.Envelope{Seq: turn.seq, TurnID: turn.ID}
	switch {
	case turn.Running() && overtaken:
		v.add(Missing, Pairing, start, "the turn never ended")
	case turn.Running():
		v.add(Warning, StillRunning, start, "the turn has no end yet")
	case turn.End != nil && !turn.Started:
		v.add(Missing, Pairing, turn.End, "the turn ended without a start")
	}
	if turn.End != nil && turn.End.EndReason == envelope.Lost {
		v.add(Missing, LostTurn, turn.End, "the recording ended before the turn did")
	}
}

func (v *Verdict) judgePairing(item *Item, sessionEnded bool) {
	switch e := &item.Envelope; {
	case item.orphan:
		v.add(Missing, Pairing, e, "the result of %s has no call", idOf(e).id)
	case !item.unanswered():
	case sessionEnded || item.turn.End != nil && !item.command():
		v.add(Missing, Pairing, e, "the %s call %s has no result", e.ToolName, idOf(e).id)
	default:
		v.add(Warning, StillRunning, e, "the %s call %s has no result yet", e.ToolName, idOf(e).id)
	}
}

func (v *Verdict) judgeContent(item *Item) {
	e := &item.Envelope
	if f, ok := noteFindings[e.Note]; ok {
		v.add(f.Severity, f.Code, e, "%s", cmp.Or(e.Text, f.Text))
	}
	if item.turn.Reverted {
		return
	}
	last := e
	if item.Result != nil && !item.Result.Ephemeral {
		last = item.Result
	}
	if e.Partial || last.Partial {
		v.add(Warning, PartialItem, last, "%s %s was never completed", e.Kind, idOf(e).id)
	}
	if e.Truncated || last.Truncated {
		v.add(Warning, TruncatedItem, last, "%s %s is cut", last.Kind, idOf(e).id)
	}
}

func (v *Verdict) add(severity Severity, code Code, at *envelope.Envelope, format string, args ...any) {
	*v = append(*v, Finding{severity, code, at.Seq, at.TurnID, fmt.Sprintf(format, args...)})
}
