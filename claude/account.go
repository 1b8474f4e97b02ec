package claude

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/steno/steno/internal/keys"
)

// An account finds the side calls of one process: those for a title, a web search or a
// suggestion, which have no line. They are what its total has beyond all its other bills.
type account struct {
	Billed byModel `json:",omitzero"`
	// Inherited is the session's latest total when the process began, which its own continues.
	Inherited total `json:",omitzero"`
	// Began is when it was first seen, Request the id of its latest request, and Response that
	// of the latest answer in the session's own thread.
	Began             time.Time `json:",omitzero"`
	Request, Response string    `json:",omitzero"`
	// Spawned are its sub-agents whose files are yet to be counted.
	Spawned []string `json:",omitzero"`
	// SideCalls says that one was surely made, and Cut that a response was cut.
	SideCalls, Cut bool `json:",omitzero"`
	// Killed says that a turn was lost, so that a total may lack some of Billed. Incomplete says
	// that Billed lacks something, which must not pass for side calls.
	Killed, Incomplete bool `json:",omitzero"`
}

func (a account) empty() bool { return a.Request == "" && len(a.Billed) == 0 }

// causesSideCall reports whether an older version asks the model about a line on the side: about
// each command, and each prompt in a terminal. Version 1 shows a terminal only by a second prompt.
func (t *thread) causesSideCall(l line) bool {
	if l.str("type") == "assistant" {
		return l.str("madeBy") == "" && l.content().Get(`#(name=="Bash")`).Exists()
	}
	return l["thinkingMetadata"].Exists() || l.ofVersion1() && t.HadTurn && l.opensTurn()
}

// billSideCalls bills the rest of each model under the id of the process's last response, which a file and
// a stream both have, or else under the total that showed it.
func (t *thread) billSideCalls(rest, totals byModel, lastResponse string) {
	for _, model := range slices.Sorted(maps.Keys(rest)) {
		after := cmp.Or(lastResponse, fmt.Sprint(totals[model].input(), ".", totals[model].Output))
		id := "side-calls." + model + "." + after
		t.bill(&response{ID: id, Model: model, Tokens: rest[model]}, keys.Response("", id))
	}
}

// noteSideCalls says that a process made side calls, which cannot surely be billed.
func (t *thread) noteSideCalls(a account) {
	if a.SideCalls {
		t.noteUnreported("", "side_calls", a.Response,
			"Claude Code asked the model on the side, as for a title or a web search, and no total surely says what that cost.")
	}
}
