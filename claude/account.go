package claude

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/steno/steno/internal/keys"
)

// An account finds the side calls: those for a title, a web search or a suggestion, which have
// no line. They are what a process's total at exit has beyond all other bills.
type account struct {
	// Billed is all that is accounted for: by a bill, or as a fork's inheritance.
	Billed byModel `json:",omitzero"`
	// Totals has the latest total of each run. A resume continues a run, unless it finds no total.
	Totals map[int64]byModel `json:",omitzero"`
	// Copied is the time of a fork's last copied line, Began that of the first turn of its
	// own, and Since that of the latest total.
	Copied, Began, Since time.Time `json:",omitzero"`
	// Spawned are the sub-agents since then.
	Spawned []string `json:",omitzero"`
	// SideCalls says that one was surely made since then, and Cut that a response was cut.
	SideCalls, Cut bool `json:",omitzero"`
	// Inherits says that the parent's total is yet to be taken out.
	Inherits bool `json:",omitzero"`
	// Unsure says that the totals lack something, so that the side calls may be billed short.
	// Unknown says that Billed does, so that they could be billed twice.
	Unsure, Unknown bool `json:",omitzero"`
}

// takeTotals bills the side calls that a cost-state shows.
func (r *reader) takeTotals(l line) {
	t := r.Session.Threads[""]
	if t == nil {
		return
	}
	t.endStoppedTurn()
	t.billResponse()
	r.billCompactions(false)
	a := &t.Account
	run := l["startTime"].Int()
	totals := readTotals(l["modelUsage"])
	if a.Inherits {
		r.inherit(run)
	}
	r.countSubagents()
	if a.Totals == nil {
		a.Totals = map[int64]byModel{}
	}
	a.Totals[run] = totals

	var rest byModel
	for _, total := range a.Totals {
		rest.addAll(1, total)
	}
	rest.addAll(-1, a.Billed)
	short := rest.negative()
	if short || a.Unknown || a.Unsure {
		t.noteSideCalls()
	}
	switch {
	case short:
	case a.Unknown: // the rest is given up, so that the next total can be measured from this one
		a.Billed.addAll(1, rest)
		a.Unknown = false
	default:
		t.billSideCalls(rest, totals)
	}
	a.SideCalls = false
}

// billSideCalls bills the rest of each model under the total that showed it, which a file and
// a stream both have. Output alone is Claude Code's estimate for a response that was cut.
func (t *thread) billSideCalls(rest, totals byModel) {
	for _, model := range slices.Sorted(maps.Keys(rest)) {
		if rest[model].input() == 0 {
			t.Account.Billed.add(model, rest[model])
			continue
		}
		id := fmt.Sprintf("side-calls.%s.%d.%d", model, totals[model].input(), totals[model].Output)
		t.bill(&response{ID: id, Model: model, Tokens: rest[model]}, keys.Response("", id))
	}
}

// noteSideCalls says that side calls were made, and cannot surely be billed.
func (t *thread) noteSideCalls() {
	if t.Account.SideCalls {
		t.noteUnreported("", "side_calls", t.Account.Since.UTC().Format(time.RFC3339Nano),
			"Claude Code asked the model for a title or a web search, and its totals do not surely say what that cost.")
	}
}

// inherit accounts for the total that the parent had when it was forked.
func (r *reader) inherit(run int64) {
	a := &r.Session.Account
	a.Inherits = false
	a.Unknown = true
	if r.Stream != nil || !sessionName.MatchString(r.ForkOf+".jsonl") {
		return
	}
	var inherited byModel
	for l := range linesOf(filepath.Join(filepath.Dir(r.Path), r.ForkOf+".jsonl")) {
		if l.time().After(a.Began) {
			break
		}
		if l.str("type") == "cost-state" && l["startTime"].Int() == run {
			inherited = readTotals(l["modelUsage"])
		}
	}
	// A parent that was still running has handed down no total, and the run is the fork's own.
	ownRun := time.UnixMilli(run).After(a.Copied)
	a.Unknown = inherited == nil && !ownRun
	a.Billed.addAll(1, inherited)
}
