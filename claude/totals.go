package claude

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"time"
)

// Several processes may write one session's file, in turn or at once. Each writes its total as
// it exits, and one that is killed writes none. So each has an account of its own.

// A total is a cost-state. A resume continues the latest one, and a fork its parent's.
type total struct {
	// Run is when the first of the processes that it sums began, and Duration how long they
	// have lived, both in milliseconds.
	Run      int64   `json:"r"`
	Duration int64   `json:"d"`
	Tokens   byModel `json:"t,omitzero"`
}

func readTotal(l line) total {
	return total{l["startTime"].Int(), l["totalDuration"].Int(), readModelUsage(l["modelUsage"])}
}

// takeRequest follows the process that makes a request. Each names the one before it in its process.
func (r *reader) takeRequest(l line) {
	if r.Session.Threads[""] == nil || l.is("isSidechain") {
		return
	}
	a := &r.Session.Account
	if before := l.str("base"); !r.returnTo(before) && a.Request != "" && a.Request != before {
		r.switchAccount(account{})
		// If a sub-agent of the other process still runs, it hides those of this one.
		a.Incomplete = r.Counted.After(r.Session.Now)
	}
	r.openAccount()
	a.Request = l.str("id")
}

// returnTo goes back to the account of the process that made a request, if that is another one.
func (r *reader) returnTo(request string) bool {
	i := slices.IndexFunc(r.Unsettled, func(a account) bool { return a.Request == request })
	if i < 0 || request == "" {
		return false
	}
	r.switchAccount(r.Unsettled[i])
	r.Unsettled = slices.Delete(r.Unsettled, i, i+1)
	return true
}

func (r *reader) switchAccount(to account) {
	r.completeAccount()
	if a := r.Session.Account; !a.empty() {
		r.Unsettled = append(r.Unsettled, a)
	}
	r.Session.Account = to
}

func (r *reader) openAccount() {
	if a := &r.Session.Account; a.Began.IsZero() {
		a.Began = r.Session.Now
		a.Inherited = r.Total
	}
}

// completeAccount adds what the process has spent so far, in this file and beside it.
func (r *reader) completeAccount() {
	r.openAccount()
	r.Session.Threads[""].billResponse()
	r.billCompactions(false)
	r.countSubagents()
}

// takeTotal bills the side calls that a cost-state shows.
func (r *reader) takeTotal(l line) {
	t := r.Session.Threads[""]
	if t == nil {
		return
	}
	t.endAtExit(l["totalCostUSD"].Float())
	r.completeAccount()
	exit := readTotal(l)
	a, others := r.exitedAccount(exit)
	if a.Inherited.Run == 0 && !r.Forked.Began.IsZero() {
		r.inherit(&a, exit.Run)
	}

	var rest byModel
	rest.addAll(1, exit.Tokens)
	rest.addAll(-1, a.Inherited.Tokens)
	rest.addAll(-1, a.Billed)
	// Output alone is what is left of Claude Code's estimate for a response that was cut.
	maps.DeleteFunc(rest, func(_ string, t tokens) bool { return t.input() == 0 })
	// A total of another run is not known to continue the one that the process was taken to inherit.
	unknown := a.Incomplete || a.Inherited.Run != 0 && a.Inherited.Run != exit.Run
	if unknown || a.Killed || rest.negative() {
		t.noteSideCalls(a)
	}
	switch {
	case rest.negative(): // some of the bills are of a process that has yet to exit, or never will
		others = append(r.Unsettled, t.Account)
	case !unknown:
		t.billSideCalls(rest, exit.Tokens, a.Response)
	}
	r.Unsettled = others
	r.Total = exit
	t.Account = account{}
}

// exitedAccount returns the account of the process that wrote a total, and the others. That is
// the latest one, joined with any that began within the process's life and so may be its own.
func (r *reader) exitedAccount(exit total) (a account, others []account) {
	a = r.Session.Account
	a.Billed = maps.Clone(a.Billed)
	idle := a.empty()
	for i, other := range slices.Backward(r.Unsettled) {
		life := time.Duration(exit.Duration-other.Inherited.Duration) * time.Millisecond
		latest := idle && i == len(r.Unsettled)-1
		if !latest && other.Began.Before(r.Session.Now.Add(-life)) {
			others = slices.Insert(others, 0, other)
			continue
		}
		if latest || other.Inherited.Duration > a.Inherited.Duration {
			a.Inherited = other.Inherited
		}
		a.Billed.addAll(1, other.Billed)
		a.Response = cmp.Or(a.Response, other.Response)
		a.SideCalls = a.SideCalls || other.SideCalls
		a.Killed = a.Killed || other.Killed
		a.Incomplete = a.Incomplete || other.Incomplete
	}
	return a, others
}

// forkTimes are those of a fork's last copied line and of the first turn of its own.
type forkTimes struct{ Copied, Began time.Time }

// inherit gives a process of a fork's the total that the parent had when it was forked.
func (r *reader) inherit(a *account, run int64) {
	if r.Stream == nil && sessionName.MatchString(r.ForkOf+".jsonl") {
		for l := range linesOf(filepath.Join(filepath.Dir(r.Path), r.ForkOf+".jsonl")) {
			if l.time().After(r.Forked.Began) {
				break
			}
			if l.str("type") == "cost-state" && l["startTime"].Int() == run {
				a.Inherited = readTotal(l)
			}
		}
	}
	// A parent that was still running has handed down no total, and the run is the fork's own.
	ownRun := time.UnixMilli(run).After(r.Forked.Copied)
	a.Incomplete = a.Incomplete || a.Inherited.Run == 0 && !ownRun
}
