package observer

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/steno/steno/appserver/internal/rpc"
	"github.com/steno/steno/appserver/internal/wakeup"
	"github.com/steno/steno/internal/backoff"
)

// A state says what becomes of a thread's traffic.
type state int

const (
	holding state = iota // it waits for the thread's history
	live                 // it is recorded
	away                 // the thread is not subscribed to; only broadcasts are recorded
	ignored              // the thread is not wanted
)

// A follower keeps one thread recorded, for one connection.
type follower struct {
	c  *connection
	id string
	// news says that the status has changed, or that a turn has ended.
	news wakeup.Signal
	// failures counts the joins in a row that have failed. It is run's alone.
	failures int

	// The rest is guarded by the connection's lock.
	*threadState
	state  state
	status string
	// changes counts the changes of status, and wakes those to active.
	changes, wakes int
	// unloaded is when the server first unloaded it since the latest join began, if it has.
	unloaded time.Time
	// woke is when it was last heard to wake, and joinedAtWake whether it was subscribed
	// to at once after that.
	woke         time.Time
	joinedAtWake bool
	// waiting is whether it was heard to wait for an answer while it was not live, and
	// asked whether a request was heard since it last did not wait.
	waiting, asked bool

	heldBytes  int
	again      bool // a turn has ended whose history must be read again
	overflowed bool
	turnKnown  bool            // the recorder knows which turn is running
	commands   map[string]bool // that were seen to start, and not to end
	children   map[string]bool // the sub-agents that history has named
	listed     bool            // it was found by asking, and not by its traffic
	ephemeral  bool
}

// follower returns a thread's follower, which it starts if need be. It needs the lock.
func (c *connection) follower(id string) *follower {
	f := c.threads[id]
	if f != nil {
		return f
	}
	id = strings.Clone(id)
	if c.known[id] == nil {
		c.known[id] = &threadState{}
	}
	f = &follower{c: c, id: id, threadState: c.known[id], news: wakeup.New(), commands: map[string]bool{}, children: map[string]bool{}}
	c.threads[id] = f
	c.followers.Go(f.run)
	return f
}

// statusChanged needs the lock.
func (f *follower) statusChanged(status string, at time.Time) {
	if status == rpc.Active && f.status != rpc.Active {
		f.wakes++
		if f.status != "" { // else it may have been active all along
			f.woke = time.Now()
		}
	}
	if status == rpc.NotLoaded && f.unloaded.IsZero() {
		f.unloaded = at
	}
	f.status = strings.Clone(status)
	f.changes++
	f.news.Send()
}

// run joins the thread whenever it has done something unseen, and leaves it when
// it rests, until it is unloaded.
func (f *follower) run() {
	c := f.c
	firstRetry := backoff.Wait{Next: 10 * time.Millisecond, Limit: 5 * time.Second}
	retry := firstRetry
	// joined is the count of wakes that the transcript accounts for.
	for joined := -1; c.ctx.Err() == nil; {
		c.mu.Lock()
		state, status, wakes := f.state, f.status, f.wakes
		behind := state == holding || f.again || state == away && wakes != joined
		if state == live {
			joined = wakes
		}
		if !behind && status == rpc.NotLoaded {
			// Told only now, so that what it closes comes after the history.
			c.check(c.rec.Notified(c.ctx, "thread/closed", fmt.Appendf(nil, `{"threadId":%q}`, f.id)))
			delete(c.threads, f.id)
			delete(c.known, f.id)
			maps.DeleteFunc(c.requests, func(_ string, r request) bool { return r.thread == f.id })
			c.mu.Unlock()
			return
		}
		c.mu.Unlock()

		if behind {
			if f.join() {
				joined = wakes
				retry = firstRetry
				f.failures = 0
			} else {
				f.failures++
				retry.Sleep(c.ctx)
			}
			continue
		}
		var rested <-chan time.Time
		if state == live && status != rpc.Active {
			rested = time.After(c.Idle)
		}
		select {
		case <-f.news:
		case <-rested:
			f.leave(wakes)
		case <-c.ctx.Done():
		}
	}
}

// leave lets go of the thread, unless it has woken or a command runs: of a
// command's end, those who are not subscribed hear nothing.
func (f *follower) leave(wakes int) {
	c := f.c
	commanding, err := f.commandRuns()
	// Codex stops listing a command a moment before it reports the end.
	select {
	case <-time.After(time.Second):
	case <-c.ctx.Done():
	}
	c.mu.Lock()
	stay := f.wakes != wakes || f.status == rpc.NotLoaded || f.ephemeral || commanding || len(f.commands) > 0
	if !stay {
		f.state = away
		f.mark.rested = err == nil
		f.woke = time.Time{}
	}
	c.mu.Unlock()
	if !stay {
		f.unsubscribe()
		c.Logger.Info("let go of an idle thread", "thread", f.id)
	}
}

// commandRuns asks whether a command is running. Codex also knows those that started
// before the thread was joined.
func (f *follower) commandRuns() (bool, error) {
	var terminals struct{ Data []struct{} }
	err := f.c.call(f.c.ctx, "thread/backgroundTerminals/list", rpc.Object{"threadId": f.id}, &terminals)
	return len(terminals.Data) > 0, err
}

func (f *follower) unsubscribe() {
	// A refusal means that there is no subscription, and any other error no connection.
	_ = f.c.call(f.c.ctx, "thread/unsubscribe", rpc.Object{"threadId": f.id}, nil)
}
