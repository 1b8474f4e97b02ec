package appserver

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/steno/steno/envelope"
	"github.com/steno/steno/internal/history"
	"github.com/steno/steno/internal/keys"
)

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
	f.state, f.overflowed, f.turnKnown = holding, false, false
	changes, closings := f.changes, f.closings
	w.mu.Unlock()

	thread, described, err := w.read(f.id)
	if err != nil {
		return f.unreadable(err)
	}
	wanted := w.wants(&thread)
	w.mu.Lock()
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
	status, closed := f.status, f.closings != closings
	w.mu.Unlock()
	switch {
	case err == nil && closed:
		f.unsubscribe() // the resume has loaded it again; Codex will unload it
		f.noteReload(resumed)
		return f.heal(&thread, nil)
	case err == nil:
		return f.heal(&thread, resumed)
	case refused(err) && strings.Contains(err.Error(), "no rollout found") && status != active:
		return f.settle(away) // it has had no turn yet
	case status == active || f.failures < patience:
		return f.notYet(err)
	}
	w.warn("cannot follow a thread; reading its history instead", f.id, err)
	return f.heal(&thread, nil)
}

// read asks about a thread, which does not load it.
func (w *watch) read(id string) (thread history.Thread, raw json.RawMessage, err error) {
	var result struct{ Thread history.Thread }
	if err = w.call(w.ctx, "thread/read", object{"threadId": id}, &raw); err == nil {
		err = json.Unmarshal(raw, &result)
	}
	result.Thread.ID = id
	return result.Thread, raw, err
}

// wants reports whether the thread is the chosen one, or a sub-agent under it.
func (w *watch) wants(t *history.Thread) bool {
	if w.ThreadID == "" || t.ID == w.ThreadID || t.ParentThreadID == w.ThreadID {
		return true
	}
	if t.ParentThreadID == "" {
		return false
	}
	parent, _, err := w.read(t.ParentThreadID)
	return err == nil && w.wants(&parent)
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
	missed := f.mark.turn != "" && !f.mark.rested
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

// noteGap says, once in a thread's transcript, why a part of it is missing.
func (f *follower) noteGap(why string, cause error) {
	if f.w.ctx.Err() != nil || f.w.conn.Err() != nil {
		return
	}
	f.w.warn("a thread's transcript has a gap", f.id, cause)
	f.w.check(f.w.rec.Append(f.w.ctx, envelope.Envelope{
		Kind: envelope.SystemNote, ThreadID: f.id, Key: keys.Event("", string(envelope.NoteGap), why), Time: time.Now().UTC(),
		Note: envelope.NoteGap, Text: "This thread could not be recorded in full. " + why,
	}))
}

// noteReload says that the observer's resume has loaded a thread that had just been
// unloaded, which gives it Codex's default permissions.
func (f *follower) noteReload(resumed json.RawMessage) {
	var now permissions
	_ = json.Unmarshal(resumed, &now) // the warning is due whatever they are
	cause := fmt.Errorf("it now has %v", now)
	f.w.Logger.Warn("a thread was unloaded as it was joined, and loading it again may have widened its permissions", "thread", f.id, "cause", cause)
	f.w.check(f.w.rec.Append(f.w.ctx, envelope.Envelope{
		Kind: envelope.SystemNote, ThreadID: f.id, Time: time.Now().UTC(), Note: envelope.NoteWarning,
		Text: "The observer loaded this thread again just as it was unloaded, which may have widened its permissions: " + cause.Error() + ".",
	}))
}

// tell shows the recorder the result of a call about the thread.
func (f *follower) tell(method string, result json.RawMessage) {
	params := fmt.Appendf(nil, `{"threadId":%q}`, f.id)
	f.w.check(f.w.rec.Called(f.w.ctx, method, params, result))
}

func (w *watch) warn(what, thread string, cause error) {
	if cmp.Or(w.ctx.Err(), w.conn.Err()) == nil {
		w.Logger.Warn(what, "thread", thread, "cause", cause)
	}
}
