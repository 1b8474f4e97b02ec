package appserver

import (
	"fmt"
	"maps"
	"strings"
	"time"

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

// The statuses of a thread that a follower tells apart.
const (
	active    = "active"
	notLoaded = "notLoaded"
)

// A follower keeps one thread recorded, for one connection.
type follower struct {
	w  *watch
	id string
	// stirred has a token if the status has changed.
	stirred chan struct{}
	// failures counts the joins in a row that have failed. It is run's alone.
	failures int

	// The rest is guarded by the watch's lock.
	*memory
	state  state
	status string
	// changes counts the changes of status, and wakes those to active.
	changes, wakes int
	// unloaded is when the server first unloaded it since the latest join began, if it has.
	unloaded time.Time
	// woke is when it was last heard to wake, and witnessed whether it was subscribed
	// to at once after that.
	woke      time.Time
	witnessed bool
	// waiting is whether it was heard to wait for an answer while it was not live, and
	// asked whether a request was heard since it last did not wait.
	waiting, asked bool

	heldBytes  int
	again      bool // a doubted turn has ended
	overflowed bool
	turnKnown  bool            // the recorder knows which turn is running
	commands   map[string]bool // that were seen to start, and not to end
	children   map[string]bool // the sub-agents that history has named
	listed     bool            // it was found by asking, and not by its traffic
	ephemeral  bool
}

// follower returns a thread's follower, which it starts if need be. It needs the lock.
func (w *watch) follower(id string) *follower {
	f := w.threads[id]
	if f != nil {
		return f
	}
	id = strings.Clone(id)
	if w.known[id] == nil {
		w.known[id] = &memory{}
	}
	f = &follower{w: w, id: id, memory: w.known[id], stirred: make(chan struct{}, 1), commands: map[string]bool{}, children: map[string]bool{}}
	w.threads[id] = f
	w.followers.Go(f.run)
	return f
}

// statusChanged needs the lock.
func (f *follower) statusChanged(status string, at time.Time) {
	if status == active && f.status != active {
		f.wakes++
		if f.status != "" { // else it may have been active all along
			f.woke = time.Now()
		}
	}
	if status == notLoaded && f.unloaded.IsZero() {
		f.unloaded = at
	}
	f.status = strings.Clone(status)
	f.changes++
	stir(f.stirred)
}

// run joins the thread whenever it has done something unseen, and leaves it when
// it rests, until it is unloaded.
func (f *follower) run() {
	w := f.w
	retry := backoff.Wait{Next: 10 * time.Millisecond, Limit: 5 * time.Second}
	// joined is the count of wakes that the transcript accounts for.
	for joined := -1; w.ctx.Err() == nil; {
		w.mu.Lock()
		state, status, wakes := f.state, f.status, f.wakes
		behind := state == holding || f.again || state == away && wakes != joined
		if state == live {
			joined = wakes
		}
		if !behind && status == notLoaded {
			// Told only now, so that what it closes comes after the history.
			w.check(w.rec.Notified(w.ctx, "thread/closed", fmt.Appendf(nil, `{"threadId":%q}`, f.id)))
			delete(w.threads, f.id)
			delete(w.known, f.id)
			maps.DeleteFunc(w.requests, func(_ string, r request) bool { return r.thread == f.id })
			w.mu.Unlock()
			return
		}
		w.mu.Unlock()

		if behind {
			if f.join() {
				joined, retry.Next, f.failures = wakes, 10*time.Millisecond, 0
			} else {
				f.failures++
				retry.Sleep(w.ctx)
			}
			continue
		}
		var rested <-chan time.Time
		if state == live && status != active {
			rested = time.After(w.Idle)
		}
		select {
		case <-f.stirred:
		case <-rested:
			f.leave(wakes)
		case <-w.ctx.Done():
		}
	}
}

// leave lets go of the thread, unless it has woken or a command runs: of a
// command's end, those who are not subscribed hear nothing.
func (f *follower) leave(wakes int) {
	w := f.w
	commanding, err := f.commanding()
	// Codex stops listing a command a moment before it reports the end.
	select {
	case <-time.After(time.Second):
	case <-w.ctx.Done():
	}
	w.mu.Lock()
	stay := f.wakes != wakes || f.status == notLoaded || f.ephemeral || commanding || len(f.commands) > 0
	if !stay {
		f.state, f.mark.rested, f.woke = away, err == nil, time.Time{}
	}
	w.mu.Unlock()
	if !stay {
		f.unsubscribe()
		w.Logger.Info("let go of an idle thread", "thread", f.id)
	}
}

// commanding asks whether a command is running. Codex also knows those that started
// before the thread was joined.
func (f *follower) commanding() (bool, error) {
	var terminals struct{ Data []struct{} }
	err := f.w.call(f.w.ctx, "thread/backgroundTerminals/list", object{"threadId": f.id}, &terminals)
	return len(terminals.Data) > 0, err
}

func (f *follower) unsubscribe() {
	// A refusal means that there is no subscription, and any other error no connection.
	_ = f.w.call(f.w.ctx, "thread/unsubscribe", object{"threadId": f.id}, nil)
}
