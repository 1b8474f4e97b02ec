package claude

import (
	"context"
	"slices"
	"time"

	"github.com/steno/steno/agent"
	"github.com/steno/steno/envelope"
)

// A subagentTurn is a turn of a sub-agent, whose own file bills it.
type subagentTurn struct {
	threadID       string
	started, ended time.Time
	spent          byModel
	// incomplete says that the file lacks something of it, at least so far.
	incomplete bool
	sideCalls  bool
}

// countSubagents accounts for the sub-agents' turns that belong to the present process: those
// that began since the last count, while the session or another of them was at work.
func (r *reader) countSubagents() {
	if r.subagents == nil {
		r.subagents = r.readSubagents()
	}
	a := &r.Session.Account
	until := r.Session.Now
	for _, turn := range r.subagents {
		a.Spawned = slices.DeleteFunc(a.Spawned, func(id string) bool { return r.Session.threadID(id) == turn.threadID })
		if !turn.started.After(r.Counted) || turn.started.After(until) {
			continue
		}
		a.Billed.addAll(1, turn.spent)
		a.Incomplete = a.Incomplete || turn.incomplete
		a.SideCalls = a.SideCalls || turn.sideCalls
		if turn.ended.After(until) {
			until = turn.ended
		}
	}
	a.Incomplete = a.Incomplete || len(a.Spawned) > 0 // a file that is missing may be imported later
	a.Spawned = nil
	r.Counted = until
}

// readSubagents returns the turns in the sub-agents' files, oldest first. What is wrong with
// a file is told to whoever reads it for its own sake.
func (r *reader) readSubagents() []subagentTurn {
	turns := []subagentTurn{}
	for path, err := range r.files.Find(r.sessionPath("subagents")) {
		if err != nil {
			continue
		}
		_, _ = r.files.Read(context.Background(), agent.File{Path: path, Finished: true}, nil, func(e envelope.Envelope) error {
			if e.Kind == envelope.TurnStarted {
				turns = append(turns, subagentTurn{threadID: e.ThreadID, started: e.Time})
			}
			if len(turns) > 0 {
				turns[len(turns)-1].add(&e)
			}
			return nil
		})
	}
	slices.SortStableFunc(turns, func(a, b subagentTurn) int { return a.started.Compare(b.started) })
	return turns
}

func (t *subagentTurn) add(e *envelope.Envelope) {
	if e.ThreadID != t.threadID {
		return
	}
	t.ended = e.Time
	t.incomplete = t.incomplete || e.Note == envelope.NoteGap || e.EndReason == envelope.Lost
	t.sideCalls = t.sideCalls || e.ToolName == tools["WebSearch"].name || e.ToolName == "WebFetch"
	if e.Kind == envelope.TokenUsage {
		t.spent.add(e.Model, tokensOf(e))
	}
}
