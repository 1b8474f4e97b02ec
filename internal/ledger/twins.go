package ledger

import (
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// twins recognises a fact that comes a second time under another key. Each
// recorded envelope offers aliases, and each offer matches once.
type twins map[identity]offer

type offer struct {
	open int32
	last int64 // Unix time of the latest envelope that made it
}

// lateness is how long after its record in history a live envelope may be dated.
const lateness = 2 * time.Second

func (t twins) record(e *envelope.Envelope, d *envelope.Detail) {
	offers, _ := aliases(e, d)
	for _, id := range offers {
		t[id] = offer{t[id].open + 1, e.Time.Unix()}
	}
}

func (t twins) match(e *envelope.Envelope, d *envelope.Detail) bool {
	_, seeks := aliases(e, d)
	for _, id := range seeks {
		o := t[id]
		// Words that are said again after the history was read are a new fact. A partial
		// item is dated when it was closed, which may be long after it was said.
		again := e.ItemID != "" && !e.Recovered && !e.Partial && o.last > 0 && e.Time.After(time.Unix(o.last, 0).Add(lateness))
		if o.open > 0 && !again {
			t[id] = offer{o.open - 1, o.last}
			return true
		}
	}
	return false
}

// aliases returns the names under which e can be found by its twin, and those
// under which it looks for one. Twins are always of different sorts: two of one
// sort are the same only if their keys are.
func aliases(e *envelope.Envelope, d *envelope.Detail) (offers, seeks []identity) {
	switch {
	case e.Kind == envelope.TokenUsage:
		return billAliases(e, d)
	case e.ToolCallID != "" && (keys.IsUnnamed(e.ItemID) || keys.IsUUID(e.ItemID)):
		// A command that the user ran, whose text history spells another way.
		type alias struct {
			unnamed    bool
			turn, kind string
		}
		own := alias{keys.IsUnnamed(e.ItemID), e.TurnID, string(e.Kind)}
		return []identity{identify(own)}, []identity{identify(alias{!own.unnamed, own.turn, own.kind})}
	case e.ItemID == "" || e.ToolCallID != "":
		return nil, nil
	}
	// An item that has lost its id is matched by its place among the turn's items
	// of the same kind and text.
	type alias struct {
		unnamed                bool
		turn, kind, note, text string
	}
	own := alias{keys.IsUnnamed(e.ItemID), e.TurnID, string(e.Kind), string(e.Note), e.Text}
	twin := own
	twin.unnamed = !own.unnamed
	if e.Partial { // it is no reason to drop the whole one
		return nil, []identity{identify(twin)}
	}
	return []identity{identify(own)}, []identity{identify(twin)}
}

// billAliases pairs a bill that is known by its response with one that is known
// by its total. The total decides, or the cost where the first could not tell it.
func billAliases(e *envelope.Envelope, d *envelope.Detail) (offers, seeks []identity) {
	type alias struct {
		byResponse, isCost bool
		turn               string
		input, output      int64
	}
	byResponse := d.ResponseID != ""
	add := func(isCost bool, input, output int64) {
		offers = append(offers, identify(alias{byResponse, isCost, e.TurnID, input, output}))
		seeks = append(seeks, identify(alias{!byResponse, isCost, e.TurnID, input, output}))
	}
	if d.Total != nil {
		add(false, d.Total.Input, d.Total.Output)
	}
	if byResponse == (d.Total == nil) {
		add(true, e.InputTokens, e.OutputTokens)
	}
	if byResponse || d.Total == nil {
		// A review's bill in a legacy file has neither a response nor a total.
		type bare alias
		offers = append(offers, identify(bare{byResponse, true, "review/" + e.TurnID, e.InputTokens, e.OutputTokens}))
		seeks = append(seeks, identify(bare{!byResponse, true, "review/" + e.TurnID, e.InputTokens, e.OutputTokens}))
	}
	return offers, seeks
}
