// Package codex has what the packages that read Codex share.
package codex

import (
	"cmp"
	"encoding/json"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/usage"
)

// Identify is Codex's [keys.IdentityRule]. Codex's history drops the ids of some items,
// knows a bill by its total where live traffic knows it by its response, and tells
// some things less well than live traffic does.
func Identify(e *envelope.Envelope, d *envelope.Detail) keys.Identity {
	id := keys.Identity{
		Unnamed: keys.IsUnnamed(e.ItemID) || IsNumberedItem(e.ItemID) && e.Recovered,
		Host:    e.Note == envelope.NoteReviewStarted,
		Covers:  covers(e, d),
	}
	setCoveredBy(&id, e, d)
	pairSpellings(&id, e)
	switch {
	case e.Kind == envelope.TurnStarted && isCountedTurn(e.TurnID):
		id.CurrentTurnID = DatedTurn(e.Time)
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

// pairSpellings pairs a fact whose key was spelt from a secret with the same fact as it is
// spelt today. See [keys.FromSecret].
func pairSpellings(id *keys.Identity, e *envelope.Envelope) {
	if !keys.IsUnnamed(e.ItemID) && (e.ItemID != "" || e.Text == "") {
		return
	}
	subject := e.Text
	if e.Kind == envelope.ToolCall {
		var input struct{ Command string }
		_ = json.Unmarshal([]byte(e.ToolInputJSON), &input) // without a command, it has no subject
		subject = input.Command
	}
	if words := keys.Words(subject); subject != "" && (words != subject || e.Redacted) {
		pair(id, keys.FromSecret(e, words), [...]string{e.TurnID, string(e.Kind), string(e.Note), words})
	}
}

// pairByRow pairs two readings of one row of a rollout by its time and its content, whichever
// turn each has put it in. The one that offers has ids that a migration changes or makes up.
func pairByRow[T comparable](id *keys.Identity, e *envelope.Envelope, offers bool, content T) {
	if !e.Recovered {
		return
	}
	row := rowOf(e, content)
	if offers {
		id.Offers = append(id.Offers, row)
	}
	if !id.Guest {
		id.Seeks = append(id.Seeks, row)
	}
}

func rowOf[T comparable](e *envelope.Envelope, content T) keys.Alias {
	return keys.AliasOf(struct {
		kind    envelope.Kind
		ms      int64
		content T
	}{e.Kind, e.Time.UnixMilli(), content})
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
	id.Guest = d.Reason == ReasonLoneReview && e.TurnID == ""
	if response := keys.AliasOf(name{by: d.ResponseID}); byResponse && id.Guest {
		id.Offers = append(id.Offers, response)
	} else if byResponse {
		id.Seeks = append(id.Seeks, response)
	}
	cost := [...]int64{e.InputTokens, e.OutputTokens}
	pairByRow(id, e, id.Guest || isCountedTurn(e.TurnID), cost)
	if isCountedTurn(e.TurnID) {
		id.Astray = rowOf(e, cost)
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
	changed := name("changed", digest)
	unchanged := name("unchanged", digest)
	// The first release stored a migrated file under the ids that the migration made up.
	numbered := id.Unnamed && !keys.IsUnnamed(e.ItemID)
	pairByRow(id, e, numbered || isCountedTurn(e.TurnID), digest)
	if numbered {
		id.Offers = append(id.Offers, sided(false, name("text", words)))
	}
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
type part struct {
	what, of string
	total    int64
}

func beginning() keys.Alias { return keys.AliasOf(part{what: "the thread's beginning"}) }

func scriptCommands(turn string) keys.Alias {
	return keys.AliasOf(part{what: "the commands of scripts", of: turn})
}

func activity(turn string) keys.Alias { return keys.AliasOf(part{what: "all that happened", of: turn}) }

func end(turn string) keys.Alias { return keys.AliasOf(part{what: "the end", of: turn}) }

// billed is the bill that brought the total to where a gap's bill with this key would.
func billed(gapKey string) keys.Alias {
	return keys.AliasOf(part{what: "the bill", of: keys.GapBill(gapKey)})
}

func heardLive(total *usage.Tokens) keys.Alias {
	return keys.AliasOf(part{what: "the live report of a response", total: total.Sum()})
}

func outage(total *usage.Tokens) keys.Alias {
	return keys.AliasOf(part{what: "an outage during a response", total: total.Sum()})
}

func covers(e *envelope.Envelope, d *envelope.Detail) (all []keys.Cover) {
	switch {
	case e.Kind == envelope.SessionStarted && !d.Resumed && (d.Total != nil || !e.Recovered && d.Fork):
		return []keys.Cover{{Alias: beginning()}}
	case e.Kind == envelope.ToolCall && e.ToolKind == envelope.ToolExecute && InScript(e.ItemID):
		return []keys.Cover{{Alias: scriptCommands(e.TurnID)}}
	case e.Kind == envelope.TurnEnded && !e.Provisional():
		return []keys.Cover{{Alias: activity(e.TurnID)}, {Alias: end(e.TurnID)}}
	case e.Kind == envelope.Usage && !e.Recovered && !e.Time.IsZero():
		// Codex reports usage after the commands of the response.
		all = append(all, keys.Cover{Alias: activity(e.TurnID), Until: e.Time})
	}
	if d.Total == nil || e.Kind != envelope.Usage && e.Kind != envelope.TokenUsage {
		return all
	}
	if e.Kind == envelope.TokenUsage && !keys.IsGap(e.Key) {
		all = append(all, keys.Cover{Alias: billed(keys.Gap(*d.Total))})
	}
	switch {
	case d.Resumed || keys.IsGap(e.Key):
		all = append(all, keys.Cover{Alias: outage(d.Total)})
	case !e.Recovered:
		all = append(all, keys.Cover{Alias: heardLive(d.Total)})
	}
	return all
}

func setCoveredBy(id *keys.Identity, e *envelope.Envelope, d *envelope.Detail) {
	switch {
	case !e.Recovered:
	case e.Note == envelope.NoteGap && d.Reason == ReasonReviewCommands:
		id.CoveredBy = []keys.Alias{end(e.TurnID)} // whoever saw the turn end has said what it lacks
	case e.Note == envelope.NoteGap && d.Reason == ReasonEarlierFile:
		id.CoveredBy = []keys.Alias{beginning()}
	case keys.IsGap(e.Key): // turns that a migration has dropped
		id.CoveredBy = []keys.Alias{billed(e.Key)}
	case IsScript(e.ItemID) && e.Kind == envelope.ToolCall:
		id.CoveredBy = []keys.Alias{scriptCommands(e.TurnID), activity(e.TurnID)}
		if d.Total != nil {
			id.CoveredBy = append(id.CoveredBy, heardLive(d.Total))
			id.NeededAfter = outage(d.Total)
		}
	case IsScript(e.ItemID):
		id.CoveredBy = []keys.Alias{scriptCommands(e.TurnID)}
	}
}
