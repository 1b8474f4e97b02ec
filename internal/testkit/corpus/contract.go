package corpus

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/steno/steno/envelope"
)

// Faults returns each way in which a finished, numbered transcript of any number
// of threads breaks the contract, whatever it is a transcript of.
func Faults(envs []envelope.Envelope) []string {
	var faults []string
	audits := map[string]*audit{}
	for i := range envs {
		e := &envs[i]
		if audits[e.ThreadID] == nil {
			audits[e.ThreadID] = &audit{
				keys: map[string]bool{}, turns: map[string]bool{}, calls: map[item]bool{}, final: map[item]bool{},
			}
		}
		for _, fault := range audits[e.ThreadID].see(e) {
			faults = append(faults, fmt.Sprintf("thread %s: %s at seq %d: %s", e.ThreadID, e.Kind, e.Seq, fault))
		}
	}
	var open []string
	for thread, a := range audits {
		for turn := range a.turns {
			open = append(open, fmt.Sprintf("thread %s: turn %s never ends", thread, turn))
		}
		for call := range a.calls {
			open = append(open, fmt.Sprintf("thread %s: call %s has no result", thread, call.id))
		}
	}
	slices.Sort(open)
	return append(faults, open...)
}

type item struct{ turn, id string }

// An audit follows one thread.
type audit struct {
	next  int64
	keys  map[string]bool
	turns map[string]bool // running
	calls map[item]bool   // awaiting their result
	final map[item]bool
}

// findings collects the rules that do not hold.
type findings []string

func (f *findings) require(holds bool, format string, args ...any) {
	if !holds {
		*f = append(*f, fmt.Sprintf(format, args...))
	}
}

func (a *audit) see(e *envelope.Envelope) (f findings) {
	own, call := item{e.TurnID, e.ItemID}, item{e.TurnID, e.ToolCallID}
	f.require(e.ThreadID != "", "it has no thread")
	if e.Ephemeral {
		f.require(e.Seq == 0, "an ephemeral has a seq")
		f.require(e.ItemID != "", "an ephemeral has no item")
		f.require(!a.final[own], "an ephemeral follows the final envelope of item %s", e.ItemID)
		return f
	}

	f.require(e.Seq == a.next, "seq %d is due", a.next)
	f.require((e.Kind == envelope.SessionStarted) == (a.next == 0), "session_started comes first, and only then")
	f.require(e.Key != "" && !a.keys[e.Key], "key %q is missing or repeated", e.Key)
	a.next = e.Seq + 1
	a.keys[e.Key] = true

	switch e.Kind {
	case envelope.TurnStarted:
		f.require(!a.turns[e.TurnID], "turn %s is running already", e.TurnID)
		a.turns[e.TurnID] = true
	case envelope.TurnEnded:
		f.require(a.turns[e.TurnID], "turn %s is not running", e.TurnID)
		delete(a.turns, e.TurnID)
	case envelope.UserMessage, envelope.AssistantText, envelope.AssistantThinking:
		f.require(a.turns[e.TurnID], "turn %s is not running", e.TurnID)
		f.require(e.ItemID != "", "it has no item")
		a.final[own] = true
	case envelope.Plan:
		a.final[own] = true
	case envelope.ToolCall:
		f.require(e.ItemID != "", "it has no item")
		f.require(e.ToolName != "" && e.ToolKind != "", "the tool has no name or no kind")
		f.require(!a.calls[call], "call %s is open already", e.ToolCallID)
		a.calls[call] = true
	case envelope.ToolResult:
		f.require(e.ItemID != "", "it has no item")
		f.require(a.calls[call], "call %s is not open", e.ToolCallID)
		delete(a.calls, call)
		a.final[own] = true
	case envelope.TokenUsage:
		f.require(Bill{}.plus(e) != Bill{}, "the bill is all zero")
	default:
	}
	if e.Has(envelope.MemberToolInputJSON) {
		var object map[string]json.RawMessage
		f.require(json.Unmarshal([]byte(e.ToolInputJSON), &object) == nil && object != nil, "the input is no JSON object")
	}
	return f
}
