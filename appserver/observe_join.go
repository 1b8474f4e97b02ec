package appserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/steno/steno/internal/codex/history"
)

// promptly is less time than a model takes to have a command run to its end.
const promptly = time.Second

// join subscribes to the thread if it is loaded, records its history, and then
// the traffic that has come meanwhile. It reports false if it must be done again.
func (f *follower) join() (done bool) {
	w := f.w
	select {
	case w.joins <- struct{}{}:
		defer func() { <-w.joins }()
	case <-w.ctx.Done():
		return false
	}
	w.mu.Lock()
	f.state, f.overflowed, f.turnKnown, f.witnessed = holding, false, false, false
	f.unloaded = time.Time{}
	changes := f.changes
	w.mu.Unlock()

	thread, described, err := readThread(w.ctx, w.call, f.id)
	if err != nil {
		return f.unreadable(err)
	}
	wanted, err := w.wants(&thread)
	if err != nil && f.failures < patience {
		return false
	} else if err != nil {
		w.warn("not recording a sub-agent that may be under the chosen thread", f.id, err)
	}
	w.mu.Lock()
	f.wanted = wanted
	if f.ephemeral = thread.Ephemeral; f.changes == changes {
		f.status = thread.Status.Type
	}
	w.mu.Unlock()
	if !wanted {
		f.unsubscribe() // Codex subscribes every connection to a new sub-agent
		return f.settle(ignored)
	}
	f.tell("thread/read", described)
	if thread.Ephemeral {
		return f.joinEphemeral(&thread)
	}
	f.tell("thread/unsubscribe", nil) // what the recorder knows of it may be stale
	w.mu.Lock()
	loaded := f.status != notLoaded
	w.mu.Unlock()
	if !loaded {
		return f.heal(&thread, nil) // resuming would load it
	}

	var resumed json.RawMessage
	err = w.call(w.ctx, "thread/resume", object{"threadId": f.id, "excludeTurns": true}, &resumed)
	w.mu.Lock()
	status := f.status
	unloaded := f.unloaded
	f.witnessed = time.Since(f.woke) < promptly
	w.mu.Unlock()
	switch {
	case err == nil && !unloaded.IsZero():
		f.noteReload(w.conn.undoReload(w.ctx, resumed, unloaded))
		f.unsubscribe() // so that Codex unloads it again
		return f.heal(&thread, nil)
	case err == nil:
		return f.heal(&thread, resumed)
	case says(err, "no rollout found") && status != active:
		return f.settle(away) // it has had no turn yet
	case status == active || f.failures < patience:
		return f.notYet(err)
	}
	w.warn("cannot follow a thread; reading its history instead", f.id, err)
	return f.heal(&thread, nil)
}

// wants reports whether the thread is the chosen one, or a sub-agent under it. It
// fails if that depends on an ancestor that cannot be read.
func (w *watch) wants(t *history.Thread) (bool, error) {
	switch {
	case w.ThreadID == "", w.knownWanted(t.ID), w.knownWanted(t.ParentThreadID):
		return true, nil
	case t.ParentThreadID == "":
		return false, nil
	}
	parent, _, err := readThread(w.ctx, w.call, t.ParentThreadID)
	if err != nil {
		return false, fmt.Errorf("its ancestor %s cannot be read: %w", t.ParentThreadID, err)
	}
	return w.wants(&parent)
}

func (w *watch) knownWanted(id string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return id == w.ThreadID || orZero(w.known[id]).wanted
}

// settle ends the holding, and reports false if traffic was given up during it.
func (f *follower) settle(next state) bool {
	f.w.mu.Lock()
	defer f.w.mu.Unlock()
	f.again = false
	if f.w.ctx.Err() != nil || f.w.conn.Err() != nil || f.overflowed && next == live {
		return false
	}
	f.w.check(f.release(next))
	return true
}

// joinEphemeral records what arrives of a thread that Codex lets no one resume:
// all of a sub-agent that was spawned during this connection, and else nothing.
func (f *follower) joinEphemeral(thread *history.Thread) bool {
	f.w.mu.Lock()
	subscribed := thread.ParentThreadID != "" && !f.listed
	missed := f.overflowed || !subscribed && (f.wakes > 0 || f.status == active || thread.Preview != "")
	f.overflowed = false
	f.w.mu.Unlock()
	next := away
	if subscribed {
		next = live
	}
	done := f.settle(next)
	if missed {
		f.noteGap("It is ephemeral: Codex keeps no history of it, and lets no observer join.", errEphemeral)
	}
	return done
}

var errEphemeral = errors.New("it is ephemeral")

// unreadable tries again for a thread that is loaded, since its rollout may be half
// made, and gives up on one that the server no longer knows.
func (f *follower) unreadable(cause error) bool {
	loaded, err := f.w.loaded()
	if err != nil || slices.Contains(loaded, f.id) {
		return f.notYet(cause)
	}
	f.w.mu.Lock()
	missed := f.mark.turn != "" && (!f.mark.rested || !f.woke.IsZero())
	f.status = notLoaded
	f.w.mu.Unlock()
	if missed {
		f.noteGap("It is gone from the server, so what it did while it was not being recorded is missing.", cause)
	}
	return f.settle(ignored)
}

// patience is how many joins in a row may fail before that counts as more than a
// rollout that lags behind its thread.
const patience = 5

// notYet fails a join, with a warning if that keeps happening.
func (f *follower) notYet(cause error) bool {
	if f.failures == patience {
		f.w.warn("cannot follow a thread; trying on", f.id, cause)
	}
	return false
}

// tell shows the recorder the result of a call about the thread.
func (f *follower) tell(method string, result json.RawMessage) {
	params := fmt.Appendf(nil, `{"threadId":%q}`, f.id)
	f.w.check(f.w.rec.Called(f.w.ctx, method, params, result))
}
