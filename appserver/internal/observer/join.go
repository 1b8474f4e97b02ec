package observer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/steno/steno/appserver/internal/permissions"
	"github.com/steno/steno/appserver/internal/rpc"
	"github.com/steno/steno/internal/codex/history"
)

// promptly is less time than a model takes to have a command run to its end.
const promptly = time.Second

// join subscribes to the thread if it is loaded, records its history, and then
// the traffic that has come meanwhile. It reports false if it must be done again.
func (f *follower) join() (done bool) {
	c := f.c
	select {
	case c.joins <- struct{}{}:
		defer func() { <-c.joins }()
	case <-c.ctx.Done():
		return false
	}
	c.mu.Lock()
	f.state = holding
	f.overflowed = false
	f.turnKnown = false
	f.joinedAtWake = false
	f.unloaded = time.Time{}
	changes := f.changes
	c.mu.Unlock()

	thread, described, err := rpc.ReadThread(c.ctx, c.call, f.id)
	if err != nil {
		return f.unreadable(err)
	}
	wanted, err := c.wants(&thread)
	if err != nil && f.failures < maxJoinFailures {
		return false
	} else if err != nil {
		c.warn("not recording a sub-agent that may be under the chosen thread", f.id, err)
	}
	c.mu.Lock()
	f.wanted = wanted
	f.ephemeral = thread.Ephemeral
	if f.changes == changes {
		f.status = thread.Status.Type
	}
	c.mu.Unlock()
	if !wanted {
		f.unsubscribe() // Codex subscribes every connection to a new sub-agent
		return f.endHold(ignored)
	}
	f.showCall("thread/read", described)
	if thread.Ephemeral {
		return f.joinEphemeral(&thread)
	}
	f.showCall("thread/unsubscribe", nil) // what the recorder knows of it may be stale
	c.mu.Lock()
	loaded := f.status != rpc.NotLoaded
	c.mu.Unlock()
	if !loaded {
		return f.backfill(&thread, nil) // resuming would load it
	}

	var resumed json.RawMessage
	err = c.call(c.ctx, "thread/resume", rpc.Object{"threadId": f.id, "excludeTurns": true}, &resumed)
	c.mu.Lock()
	status := f.status
	unloaded := f.unloaded
	f.joinedAtWake = time.Since(f.woke) < promptly
	c.mu.Unlock()
	switch {
	case err == nil && !unloaded.IsZero():
		f.noteReload(permissions.UndoReload(c.ctx, c.conn, resumed, unloaded))
		f.unsubscribe() // so that Codex unloads it again
		return f.backfill(&thread, nil)
	case err == nil:
		return f.backfill(&thread, resumed)
	case rpc.Says(err, "no rollout found") && status != rpc.Active:
		return f.endHold(away) // it has had no turn yet
	case status == rpc.Active || f.failures < maxJoinFailures:
		return f.notYet(err)
	}
	c.warn("cannot follow a thread; reading its history instead", f.id, err)
	return f.backfill(&thread, nil)
}

// wants reports whether the thread is the chosen one, or a sub-agent under it. It
// fails if that depends on an ancestor that cannot be read.
func (c *connection) wants(t *history.Thread) (bool, error) {
	switch {
	case c.ThreadID == "", c.knownWanted(t.ID), c.knownWanted(t.ParentThreadID):
		return true, nil
	case t.ParentThreadID == "":
		return false, nil
	}
	parent, _, err := rpc.ReadThread(c.ctx, c.call, t.ParentThreadID)
	if err != nil {
		return false, fmt.Errorf("its ancestor %s cannot be read: %w", t.ParentThreadID, err)
	}
	return c.wants(&parent)
}

func (c *connection) knownWanted(id string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return id == c.ThreadID || c.known[id] != nil && c.known[id].wanted
}

// endHold ends the holding, and reports false if traffic was given up during it.
func (f *follower) endHold(next state) bool {
	f.c.mu.Lock()
	defer f.c.mu.Unlock()
	f.again = false
	if f.c.ctx.Err() != nil || f.c.conn.Err() != nil || f.overflowed && next == live {
		return false
	}
	f.c.check(f.showHeld(next))
	return true
}

// joinEphemeral records what arrives of a thread that Codex lets no one resume:
// all of a sub-agent that was spawned during this connection, and else nothing.
func (f *follower) joinEphemeral(thread *history.Thread) bool {
	f.c.mu.Lock()
	subscribed := thread.ParentThreadID != "" && !f.listed
	missed := f.overflowed || !subscribed && (f.wakes > 0 || f.status == rpc.Active || thread.Preview != "")
	f.overflowed = false
	f.c.mu.Unlock()
	next := away
	if subscribed {
		next = live
	}
	done := f.endHold(next)
	if missed {
		f.noteGap("It is ephemeral: Codex keeps no history of it, and lets no observer join.", errEphemeral)
	}
	return done
}

var errEphemeral = errors.New("it is ephemeral")

// unreadable tries again for a thread that is loaded, since its rollout may be half
// made, and gives up on one that the server no longer knows.
func (f *follower) unreadable(cause error) bool {
	loaded, err := f.c.loaded()
	if err != nil || slices.Contains(loaded, f.id) {
		return f.notYet(cause)
	}
	f.c.mu.Lock()
	missed := f.mark.turn != "" && (!f.mark.rested || !f.woke.IsZero())
	f.status = rpc.NotLoaded
	f.c.mu.Unlock()
	if missed {
		f.noteGap("It is gone from the server, so what it did while it was not being recorded is missing.", cause)
	}
	return f.endHold(ignored)
}

// maxJoinFailures is how many joins in a row may fail before that counts as more than a
// rollout that lags behind its thread.
const maxJoinFailures = 5

// notYet fails a join, with a warning if that keeps happening.
func (f *follower) notYet(cause error) bool {
	if f.failures == maxJoinFailures {
		f.c.warn("cannot follow a thread; trying on", f.id, cause)
	}
	return false
}

// showCall shows the recorder the result of a call about the thread.
func (f *follower) showCall(method string, result json.RawMessage) {
	params := fmt.Appendf(nil, `{"threadId":%q}`, f.id)
	f.c.check(f.c.rec.Called(f.c.ctx, method, params, result))
}
