// Package codex has what the packages that read Codex share.
package codex

import (
	"cmp"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// Identify is Codex's [keys.IdentityRule]. Codex's history drops the ids of some items,
// knows a bill by its total where live traffic knows it by its response, and tells
// some things less well than live traffic does.
func Identify(e *envelope.Envelope, d *envelope.Detail) keys.Identity {
	id := keys.Identity{Unnamed: keys.IsUnnamed(e.ItemID), Covers: covers(e, d), CoveredBy: coveredBy(e, d)}
	switch {
	case e.Kind == envelope.TokenUsage:
		pairBill(&id, e, d)
	case e.ToolCallID != "":
		pairUserCommand(&id, e)
	case e.ItemID != "":
		pairText(&id, e)
	}
	return id
}

// pair makes id match an envelope with the same name on the other side. Two envelopes
// on one side are the same fact only if their keys are.
func pair[T comparable](id *keys.Identity, side bool, name T) {
	id.Offers = append(id.Offers, sided(side, name))
	id.Seeks = append(id.Seeks, sided(!side, name))
}

func sided[T comparable](side bool, name T) keys.Alias {
	return keys.AliasOf(struct {
		side bool
		name T
	}{side, name})
}

// pairBill pairs a bill that is known by its response with one that is known by its
// total. The total decides, or the cost where the first could not tell the total.
func pairBill(id *keys.Identity, e *envelope.Envelope, d *envelope.Detail) {
	type name struct {
		by, turn      string
		input, output int64
	}
	byResponse := d.ResponseID != ""
	if d.Total != nil {
		pair(id, byResponse, name{"total", e.TurnID, d.Total.Input, d.Total.Output})
	}
	if byResponse == (d.Total == nil) {
		pair(id, byResponse, name{"cost", e.TurnID, e.InputTokens, e.OutputTokens})
	}
	if byResponse || d.Total == nil {
		// A review's bill in a legacy file has neither a response nor a total.
		pair(id, byResponse, name{"review", e.TurnID, e.InputTokens, e.OutputTokens})
	}
}

// pairUserCommand pairs a command that the user ran by its place in the turn, since
// history spells its text another way.
func pairUserCommand(id *keys.Identity, e *envelope.Envelope) {
	if id.Unnamed || IsUUID(e.ItemID) {
		pair(id, id.Unnamed, [...]string{e.TurnID, string(e.Kind)})
	}
}

// pairText pairs an item that has lost its id by its place among the turn's items of
// the same kind and text. Where a user's redaction has changed either text, the
// digest stands in for it.
func pairText(id *keys.Identity, e *envelope.Envelope) {
	name := func(by, text string) [5]string {
		return [...]string{e.TurnID, string(e.Kind), string(e.Note), by, text}
	}
	words := keys.Words(e.Text)
	digest := cmp.Or(e.Digest, keys.Digest(words))
	changed, unchanged := name("changed", digest), name("unchanged", digest)
	if e.Digest == "" {
		pair(id, id.Unnamed, name("text", words))
		id.Offers = append(id.Offers, sided(id.Unnamed, unchanged))
		id.Seeks = append(id.Seeks, sided(!id.Unnamed, changed))
	} else {
		pair(id, id.Unnamed, changed)
		id.Seeks = append(id.Seeks, sided(!id.Unnamed, unchanged))
	}
	if e.Partial { // it is no reason to drop the whole item
		id.Offers = nil
	}
}

// A part is something of a thread that a transcript can be known to have.
type part struct{ what, turn string }

func beginning() keys.Alias { return keys.AliasOf(part{what: "the thread's beginning"}) }

func scriptCommands(turn string) keys.Alias {
	return keys.AliasOf(part{"the commands of scripts", turn})
}

func activity(turn string) keys.Alias { return keys.AliasOf(part{"all that happened", turn}) }

func end(turn string) keys.Alias { return keys.AliasOf(part{"the end", turn}) }

func covers(e *envelope.Envelope, d *envelope.Detail) []keys.Cover {
	switch {
	case e.Kind == envelope.SessionStarted && !d.Resumed && (d.Total != nil || !e.Recovered && d.Fork):
		return []keys.Cover{{Alias: beginning()}}
	case e.Kind == envelope.ToolCall && e.ToolKind == envelope.ToolExecute && InScript(e.ItemID):
		return []keys.Cover{{Alias: scriptCommands(e.TurnID)}}
	case e.Kind == envelope.Usage && !e.Recovered && !e.Time.IsZero():
		// Codex reports usage after the commands of the response.
		return []keys.Cover{{Alias: activity(e.TurnID), Until: e.Time}}
	case e.Kind == envelope.TurnEnded && !e.Provisional():
		return []keys.Cover{{Alias: activity(e.TurnID)}, {Alias: end(e.TurnID)}}
	}
	return nil
}

func coveredBy(e *envelope.Envelope, d *envelope.Detail) []keys.Alias {
	switch {
	case !e.Recovered:
		return nil
	case e.Note == envelope.NoteGap && d.Reason == ReasonReviewCommands:
		return []keys.Alias{end(e.TurnID)} // whoever saw the turn end has said what it lacks
	case e.Note == envelope.NoteGap && d.Reason == ReasonEarlierFile:
		return []keys.Alias{beginning()}
	case IsScript(e.ItemID) && e.Kind == envelope.ToolCall:
		return []keys.Alias{scriptCommands(e.TurnID), activity(e.TurnID)}
	case IsScript(e.ItemID):
		return []keys.Alias{scriptCommands(e.TurnID)}
	}
	return nil
}
