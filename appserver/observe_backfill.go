package appserver

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/codex/history"
	"github.com/steno/steno/internal/keys"
	"github.com/steno/steno/mapper"
)

// heal records the history and then what was held. resumed is the response that
// subscribed to the thread, or nil.
func (f *follower) heal(thread *history.Thread, resumed json.RawMessage) (done bool) {
	w := f.w
	h, err := f.history(thread)
	w.mu.Lock()
	if f.mark.turn != "" { // history then leaves out the earlier turns, and so fills none of their gaps
		h.Envelopes = slices.DeleteFunc(h.Envelopes, func(e envelope.Envelope) bool { return e.Key == keys.Whole })
	}
	w.mu.Unlock()
	switch {
	case w.conn.Err() != nil || w.ctx.Err() != nil:
		return false
	case (err != nil || h.Unbilled != nil) && f.failures < patience:
		return false
	case err != nil:
		f.noteGap("Its history could not be read, so what it did while it was not being recorded is missing.", err)
	case h.Unbilled != nil:
		w.warn("cannot read a thread's rollout; billing its gap with no model", f.id, h.Unbilled)
	}

	w.mu.Lock()
	held, overflowed := slices.Clone(f.held), f.overflowed
	w.mu.Unlock()
	if overflowed || resumed == nil {
		held = nil
	}
	if err := appendHistory(w.ctx, w.rec, withoutLive(f.noteOutage(h.Envelopes), held)); err != nil {
		w.check(err)
		return false
	}
	before := f.advance(h.Envelopes)
	w.mu.Lock()
	f.healedBy = w.connection
	f.mark.doubted = resumed != nil && !f.again && !thread.Paginated() && thread.Status.Type == active
	w.mu.Unlock()
	f.noteMissedRequest()
	if resumed == nil {
		if h.Unbilled != nil {
			f.noteGap("Its rollout could not be read, so tokens that it spent unseen may not be billed.", h.Unbilled)
		}
		if done = f.settle(away); done {
			f.closeRequests(thread.Status.Type == active)
		}
		return done
	}
	f.tell("thread/resume", resumed)
	if !f.settle(live) {
		if len(held) > 0 { // what was left to the held traffic is not recorded
			w.mu.Lock()
			f.mark = before
			w.mu.Unlock()
		}
		return false
	}
	f.closeRequests(waits(gjson.GetBytes(resumed, "thread.status")))
	if err != nil || h.Unbilled != nil {
		f.askTotal()
	}
	w.Logger.Info("following a thread", "thread", f.id)
	return true
}

// history reads what the thread has done since its mark.
func (f *follower) history(thread *history.Thread) (history.History, error) {
	w := f.w
	w.mu.Lock()
	q := history.Query{Thread: *thread, From: f.mark.turn, Rested: f.mark.rested, HeardWhole: f.mark.rested && f.witnessed}
	// A thread that this server has not loaded may be running in another process,
	// unless it was seen here.
	q.Finished = f.status != active && (f.status != notLoaded || q.From != "")
	changes := f.changes
	w.mu.Unlock()

	h, err := history.Read(w.ctx, w.call, q)
	if !q.Finished || !slices.ContainsFunc(h.Envelopes, func(e envelope.Envelope) bool { return e.Provisional() }) {
		return h, err
	}
	// What has no end may be a command that has outlived its turn, or a turn that has
	// only just begun.
	if commanding, _ := f.commanding(); commanding {
		h.Envelopes = slices.DeleteFunc(h.Envelopes, func(e envelope.Envelope) bool { return e.Kind == envelope.ToolResult && e.Partial })
	}
	now, _, _ := readThread(w.ctx, w.call, f.id)
	w.mu.Lock()
	q.Finished = f.changes == changes && now.Status.Type != active
	w.mu.Unlock()
	if !q.Finished {
		return history.Read(w.ctx, w.call, q)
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
	f.w.mu.Lock()
	defer f.w.mu.Unlock()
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
					f.w.follower(child)
				}
			}
		}
	}
	return before
}

// askTotal has Codex repeat the thread's total, from which the recorder bills the gap.
func (f *follower) askTotal() {
	f.w.mu.Lock()
	f.turnKnown = f.turnKnown || f.status != active
	f.w.mu.Unlock()
	if err := f.w.call(f.w.ctx, "thread/resume", object{"threadId": f.id}, nil); refused(err) {
		f.w.warn("cannot learn a thread's total before its next response", f.id, err)
	}
}
