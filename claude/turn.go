package claude

import (
	"cmp"
	"fmt"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/keys"
)

// A thread is the session's own conversation, or a sub-agent's.
type thread struct {
	*session `json:"-"`
	AgentID  string `json:",omitzero"`
	// Turn is the open turn, if any. CutOff is the one that it displaced, which may yet go on:
	// two processes that hold one session write their branches into one file.
	Turn, CutOff *turn `json:",omitzero"`
	HadTurn      bool  `json:"h,omitzero"`
	// Command is the uuid of a slash command that stands for a prompt, until its turn begins.
	Command string `json:",omitzero"`
	// Response is the latest one, if it has yet to be billed.
	Response *response `json:",omitzero"`
	Tasks    []task    `json:",omitzero"`
}

// A turn has no line that ends it. It is over when what follows is no part of it.
type turn struct {
	ID            string
	Started, Last time.Time
	// Leaf is the uuid of its latest line, and Response the id of its latest response.
	Leaf, Response string
	// Calls are those without a result.
	Calls   []string
	Retries int
	// Budget is the most that its process may spend, in dollars.
	Budget float64 `json:",omitzero"`
	// Outcome is how it ends if nothing more follows; "" means lost.
	Outcome envelope.EndReason
	// Stopped says that Outcome is by the model's stop reason. Older versions write none, and
	// a turn of theirs only seems completed when its last line is text.
	Stopped bool

	failure string
}

func (t *thread) turnID() string {
	if t.Turn == nil {
		return ""
	}
	return t.Turn.ID
}

// beginTurn ends what is open. A sub-agent's first turn has the agent's id, since a stream
// does not always tell the id of its prompt.
func (t *thread) beginTurn(id string) {
	cutOff := t.Turn
	t.endTurns()
	if cutOff != nil && cutOff.Outcome == "" {
		t.CutOff = cutOff
	}
	if !t.HadTurn {
		id = cmp.Or(t.AgentID, id)
	}
	t.HadTurn = true
	t.Command = ""
	t.Turn = &turn{ID: id, Started: t.Now, Last: t.Now}
	t.emit(id, envelope.TurnStarted, keys.Turn(id, envelope.TurnStarted))
}

// continueWith gives a response its turn. One that follows the model's last word, as when a hook
// has it go on, begins a new turn: a reader may already have ended the one before.
func (t *thread) continueWith(responseID string) {
	if t.Turn == nil || t.Turn.Stopped && t.Turn.Response != responseID {
		t.beginTurn(cmp.Or(t.Command, responseID))
	}
	t.Turn.Response = responseID
}

// switchBranch makes the other turn the open one if the line continues it.
func (t *thread) switchBranch(l line) {
	if t.CutOff != nil && t.CutOff.Leaf != "" && t.CutOff.Leaf == l.str("parentUuid") {
		t.Turn, t.CutOff = t.CutOff, t.Turn
	}
}

// endTurns ends both branches.
func (t *thread) endTurns() {
	t.endTurn()
	t.Turn = t.CutOff
	t.CutOff = nil
	t.endTurn()
}

// endStoppedTurn ends the open turn if the model has had its last word.
func (t *thread) endStoppedTurn() {
	if t.Turn != nil && t.Turn.Stopped {
		t.endTurn()
	}
}

// endTurn ends the open turn, if any, with its outcome so far.
func (t *thread) endTurn() {
	t.billResponse()
	ended := t.Turn
	if ended == nil {
		return
	}
	t.Turn = nil
	for _, call := range ended.Calls {
		e := t.result(ended.ID, call)
		e.Time = ended.Last
		e.ToolIsError = true
		e.Partial = true
	}
	if ended.Outcome == "" {
		t.Account.Killed = true // a killed process writes no total
		lost := keys.LostUsage(t.threadID(t.AgentID), ended.ID)
		lost.Time = ended.Last
		lost.Recovered = t.files != nil
		t.out = append(t.out, lost)
	}
	e := t.emit(ended.ID, envelope.TurnEnded, keys.Turn(ended.ID, envelope.TurnEnded))
	e.Time = ended.Last
	e.EndReason = cmp.Or(ended.Outcome, envelope.Lost)
	e.Text = ended.failure
	if ended.Outcome != "" && !ended.Started.IsZero() {
		e.SetDetail(envelope.Detail{DurationMs: new(max(ended.Last.Sub(ended.Started).Milliseconds(), 0))})
	}
}

// expect sets how the open turn ends if nothing more follows.
func (t *turn) expect(outcome envelope.EndReason, stopped bool) {
	t.Outcome = outcome
	t.Stopped = stopped
	t.failure = ""
}

func (t *turn) fail(cause string) {
	t.expect(envelope.Failed, true)
	t.failure = cause
}

// endAtExit ends the open turn if a process that has cost so much was done with it.
func (t *thread) endAtExit(dollars float64) {
	switch open := t.Turn; {
	case open == nil:
	case open.Outcome == "" && open.Budget > 0 && dollars >= open.Budget:
		open.fail(fmt.Sprintf("Reached maximum budget ($%v)", open.Budget))
		t.endTurn()
	case open.Stopped || open.Outcome != "" && len(open.Calls) == 0:
		t.endTurn()
	}
}
