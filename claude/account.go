package claude

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// An account finds the side calls: those for a title, a web search or a suggestion, which have
// no line. They are what a process's total at exit has beyond all other bills.
type account struct {
	// Billed is all that is accounted for: by a bill, or as a fork's inheritance.
	Billed byModel
	// Totals has the latest total of each run. A resume continues a run, unless it finds no total.
	Totals map[int64]byModel
	// Copied is the time of a fork's last copied line, Began that of the first turn of its
	// own, and Since that of the latest total.
	Copied, Began, Since time.Time
	// Spawned is the latest sub-agent since then.
	Spawned string
	// SideCalls says that one was surely made since then, and Cut that a response was cut.
	SideCalls, Cut bool
	// Inherits says that the parent's total is yet to be taken out.
	Inherits bool
	// Unsure says that the totals lack something, so that the side calls may be billed short.
	// Unknown says that Billed does, so that they could be billed twice.
	Unsure, Unknown bool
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
	short := slices.ContainsFunc(slices.Collect(maps.Values(rest)), tokens.negative)
	if short || a.Unknown || a.Unsure {
		t.noteSideCalls()
	}
	if !short && !a.Unknown {
		t.billSideCalls(rest, totals)
	}
	a.SideCalls = false
	a.Since = t.Now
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

// countSubagents accounts for the sub-agents' turns that began since the last total. Their own
// files bill them.
func (r *reader) countSubagents() {
	a := &r.Session.Account
	folder := r.beside("subagents")
	found := a.Spawned == ""
	for path, err := range r.files.Find(folder) {
		info, _ := os.Stat(path)
		if err != nil || info == nil || info.ModTime().Before(a.Since) {
			continue
		}
		due := map[string]bool{} // by turn
		_, err = r.files.Read(context.Background(), agent.File{Path: path, Finished: true}, nil, func(e envelope.Envelope) error {
			found = found || strings.HasSuffix(e.ThreadID, "/"+a.Spawned)
			if e.Kind == envelope.TurnStarted {
				due[e.TurnID] = e.Time.After(a.Since) && !e.Time.After(r.Session.Now)
			}
			if e.Kind == envelope.TokenUsage && due[e.TurnID] {
				a.Billed.add(e.Model, tokensOf(&e))
			}
			a.Unknown = a.Unknown || e.Note == envelope.NoteGap
			return nil
		})
		a.Unknown = a.Unknown || err != nil
	}
	// The sub-agent's file may be imported later, and so may a line that was skipped.
	a.Unknown = a.Unknown || !found || r.Damaged
	a.Spawned = ""
}

// billCompactions bills the calls in the record beside the session: all, or those that were
// made by the session's present time.
func (r *reader) billCompactions(all bool) {
	if r.Session == nil || r.Session.Threads[""] == nil {
		return
	}
	path := r.beside("subagents", "model-calls", "calls.jsonl.record")
	info, err := os.Stat(path)
	if err != nil || info.Size() == r.RecordSize {
		return
	}
	calls := 0
	model := ""
	for l := range linesWith(path, `"model_call"`) {
		if sent := l["attachment"].Get("sent"); sent.Exists() {
			if !all && l.time().After(r.Session.Now) {
				return
			}
			model, _, _ = strings.Cut(sent.Get("model").Str, "[")
		}
		came := l["attachment"].Get("came")
		if !came.Exists() {
			continue
		}
		calls++
		if calls > r.Compactions {
			r.Compactions = calls
			call := &response{ID: cmp.Or(came.Get("requestId").Str, l.str("uuid")), Time: l.time()}
			call.count(model, came.Get("usage"), true)
			r.Session.Threads[""].bill(call, keys.Response("", call.ID))
		}
	}
	r.RecordSize = info.Size()
}
