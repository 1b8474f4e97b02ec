package ledger

import (
	"slices"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// History tells some things less well than live traffic does. What it says of
// them is dropped where the transcript knows better.

// A witness is a mark in [Thread.seen] that is no envelope's key.
type witness struct{ of, turn string }

var beginning = identify(witness{of: "beginning"})

func scriptCommands(turn string) identity { return identify(witness{"script", turn}) }

// witness notes what e shows the transcript to have.
func (t *Thread) witness(e *envelope.Envelope, d *envelope.Detail) {
	switch {
	case e.Kind == envelope.SessionStarted && !d.Resumed && (d.Total != nil || !e.Recovered && d.Fork):
		t.seen[beginning] = final
	case e.Kind == envelope.ToolCall && e.ToolKind == envelope.ToolExecute && keys.InScript(e.ItemID):
		t.seen[scriptCommands(e.TurnID)] = final
	case e.Kind == envelope.Usage && !e.Recovered && t.seen[scriptCommands(e.TurnID)] == final:
		t.heard[identify(e.TurnID)] = e.Time
	}
}

// knowsBetter reports whether e is history that the transcript can do without.
func (t *Thread) knowsBetter(e *envelope.Envelope) bool {
	switch {
	case !e.Recovered:
		return false
	case e.Note == envelope.NoteUsageUnreported, e.Note == envelope.NoteGap && e.Detail().Reason == keys.ReasonReviewCommands:
		// Whoever saw the turn end has said what it lacks.
		return e.TurnID != "" && t.ended(e.TurnID)
	case e.Note == envelope.NoteGap:
		return t.seen[beginning] == final && e.Detail().Reason == keys.ReasonEarlierFile
	case keys.IsScript(e.ItemID):
		return t.seen[scriptCommands(e.TurnID)] == final && !t.needs(e)
	}
	return false
}

// needs reports whether a turn that has commands of scripts needs a script's envelope
// too: the call unless the recording went on past the script, and the result with the call.
func (t *Thread) needs(e *envelope.Envelope) bool {
	if e.Kind == envelope.ToolCall {
		return !t.ended(e.TurnID) && !e.Time.Before(t.heard[identify(e.TurnID)])
	}
	return slices.ContainsFunc(t.open, func(o opening) bool { return o.turnID == e.TurnID && o.callID == e.ToolCallID })
}

// ended reports whether a turn has had its real end.
func (t *Thread) ended(turnID string) bool {
	return t.seen[identify(keys.Turn(turnID, envelope.TurnEnded))] == final
}
