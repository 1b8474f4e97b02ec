package observer

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/appserver/internal/heal"
	"github.com/steno/steno/appserver/internal/rpc"
	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex/history"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/mapper"
)

// backfill records the history and then what was held. resumed is the response that
// subscribed to the thread, or nil.
func (f *follower) backfill(thread *history.Thread, resumed json.RawMessage) (done bool) {
	c := f.c
	h, err := f.history(thread)
	c.mu.Lock()
	if f.mark.turn != "" { // history then leaves out the earlier turns, and so fills none of their gaps
		h.Envelopes = slices.DeleteFunc(h.Envelopes, func(e envelope.Envelope) bool { return e.Key == keys.Whole })
	}
	c.mu.Unlock()
	switch {
	case c.conn.Err() != nil || c.ctx.Err() != nil:
		return false
	case (err != nil || h.Unbilled != nil) && f.failures < maxJoinFailures:
		return false
	case err != nil:
		f.noteGap("Its history could not be read, so what it did while it was not being recorded is missing.", err)
	case h.Unbilled != nil:
		c.warn("cannot read a thread's rollout; billing its gap with no model", f.id, h.Unbilled)
	}

	c.mu.Lock()
	held, overflowed := slices.Clone(f.held), f.overflowed
	c.mu.Unlock()
	if overflowed || resumed == nil {
		held = nil
	}
	if err := heal.Append(c.ctx, c.rec, withoutLive(f.noteOutage(h.Envelopes), held)); err != nil {
		c.check(err)
		return false
	}
	before := f.advance(h.Envelopes)
	c.mu.Lock()
	f.backfilledBy = c.connections
	f.mark.rereadAtEnd = resumed != nil && !f.again && !thread.Paginated() && thread.Status.Type == rpc.Active
	c.mu.Unlock()
	f.noteMissedRequest()
	if resumed == nil {
		if h.Unbilled != nil {
			f.noteGap("Its rollout could not be read, so tokens that it spent unseen may not be billed.", h.Unbilled)
		}
		done = f.endHold(away)
		if done {
			f.closeRequests(thread.Status.Type == rpc.Active)
		}
		return done
	}
	f.showCall("thread/resume", resumed)
	if !f.endHold(live) {
		if len(held) > 0 { // what was left to the held traffic is not recorded
			c.mu.Lock()
			f.mark = before
			c.mu.Unlock()
		}
		return false
	}
	f.closeRequests(waits(gjson.GetBytes(resumed, "thread.status")))
	if err != nil || h.Unbilled != nil {
		f.askTotal()
	}
	c.Logger.Info("following a thread", "thread", f.id)
	return true
}

// history reads what the thread has done since its mark.
func (f *follower) history(thread *history.Thread) (history.History, error) {
	c := f.c
	c.mu.Lock()
	q := history.Query{Thread: *thread, From: f.mark.turn, Rested: f.mark.rested, HeardWhole: f.mark.rested && f.joinedAtWake}
	// A thread that this server has not loaded may be running in another process,
	// unless it was seen here.
	q.Finished = f.status != rpc.Active && (f.status != rpc.NotLoaded || q.From != "")
	changes := f.changes
	c.mu.Unlock()

	h, err := history.Read(c.ctx, c.call, q)
	if !q.Finished || !slices.ContainsFunc(h.Envelopes, func(e envelope.Envelope) bool { return e.Provisional() }) {
		return h, err
	}
	// What has no end may be a command that has outlived its turn, or a turn that has
	// only just begun.
	if commanding, _ := f.commandRuns(); commanding {
		h.Envelopes = slices.DeleteFunc(h.Envelopes, func(e envelope.Envelope) bool { return e.Kind == envelope.ToolResult && e.Partial })
	}
	now, _, _ := rpc.ReadThread(c.ctx, c.call, f.id)
	c.mu.Lock()
	q.Finished = f.changes == changes && now.Status.Type != rpc.Active
	c.mu.Unlock()
	if !q.Finished {
		return history.Read(c.ctx, c.call, q)
	}
	return h, err
}

// withoutLive leaves out of history what the held traffic has first-hand. Bills
// stay, as only the rollout is sure of their model.
func withoutLive(all []envelope.Envelope, held [][]byte) []envelope.Envelope {
	m := mapper.New(&mapper.Options{NoEphemeral: true})
	seen, due := map[string]bool{}, map[string]bool{} // due has the results of the calls seen
	var lastTurn string
	for _, e := range all {
		if e.Kind == envelope.TurnStarted {
			lastTurn = e.TurnID
		}
	}
	for _, message := range held {
		made, _ := m.Received(message) // the recorder reports a bad one
		for _, e := range made {
			if (e.ItemID != "" || e.Kind == envelope.TurnEnded) && !e.Provisional() {
				seen[e.Key] = true
			}
			if e.Kind == envelope.ToolCall {
				due[keys.ResultOf(e.Key)] = true
			}
			// The end of a turn that is heard speaking is on its way, and belongs after that.
			if e.TurnID == lastTurn && e.ItemID != "" && e.ToolCallID == "" && e.Kind != envelope.SystemNote {
				seen[keys.Turn(lastTurn, envelope.TurnEnded)] = true
			}
		}
	}
	// History is ahead of the traffic if it alone has an answer, or the result of a call
	// that was heard. What precedes that then stays before it, except results that the
	// traffic has: they may come late, and history cuts them. A call that history alone has
	// proves nothing, as a rollout lists one that still runs last, however old it is.
	var kept []envelope.Envelope
	var ahead bool
	for _, e := range slices.Backward(all) {
		ahead = ahead || !seen[e.Key] && (e.Kind == envelope.AssistantText || due[e.Key])
		if !seen[e.Key] || ahead && e.Kind != envelope.ToolResult {
			kept = append(kept, e)
		}
	}
	slices.Reverse(kept)
	return kept
}

// advance moves the mark over history that was recorded, and goes after the
// sub-agents that it names, which may have been unloaded since.
func (f *follower) advance(all []envelope.Envelope) (before mark) {
	f.c.mu.Lock()
	defer f.c.mu.Unlock()
	before = f.mark
	for _, e := range all {
		if e.Kind == envelope.TurnStarted && e.TurnID != f.mark.turn {
			f.mark = mark{turn: e.TurnID}
		}
		if e.Kind == envelope.TurnEnded && e.TurnID == f.mark.turn {
			f.mark.ended = true
		}
		if e.Kind == envelope.ToolResult || e.Kind == envelope.SystemNote {
			for _, child := range e.Detail().ChildThreadIDs {
				if !f.children[child] {
					f.children[child] = true
					f.c.follower(child)
				}
			}
		}
	}
	return before
}

// askTotal has Codex repeat the thread's total, from which the recorder bills the gap.
func (f *follower) askTotal() {
	f.c.mu.Lock()
	f.turnKnown = f.turnKnown || f.status != rpc.Active
	f.c.mu.Unlock()
	if err := f.c.call(f.c.ctx, "thread/resume", rpc.Object{"threadId": f.id}, nil); rpc.Refused(err) {
		f.c.warn("cannot learn a thread's total before its next response", f.id, err)
	}
}
