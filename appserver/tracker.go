package appserver

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/steno/steno/mapper"
)

// A tracker knows the running turn of each thread, whoever started it.
//
// It goes by thread and not by turn id. A thread runs one turn at a time, whereas
// the ids disagree: a review starts under one and ends under another, and a
// response can name a turn that never starts.
type tracker struct {
	conn *Conn

	mu       sync.Mutex
	byThread map[string]*Turn
	asked    map[string]*Turn // by the id of the request for it
	requests int
	ran      map[string]bool // the loaded threads that have had a turn
	// mapper gives the turns' answers and bills by the transcript's rules, also while the
	// recorder's gate is closed.
	mapper *mapper.Mapper
}

func newTracker(c *Conn) *tracker {
	return &tracker{
		conn: c, byThread: map[string]*Turn{}, asked: map[string]*Turn{}, ran: map[string]bool{},
		// Only running turns count here, so it need not remember many closed threads.
		mapper: mapper.New(&mapper.Options{NoEphemeral: true, OnForget: func(string) {}}),
	}
}

func (k *tracker) running() []*Turn {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Collect(maps.Values(k.byThread))
}

// used returns the ids of the loaded threads that have had a turn.
func (k *tracker) used() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Sorted(maps.Keys(k.ran))
}

// claim returns the thread's turn, which is fresh if the thread had none. A turn
// is claimed before it is asked for, as news of it can overtake the response.
func (k *tracker) claim(threadID string, review bool) (turn *Turn, fresh bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.claimLocked(threadID, review)
}

func (k *tracker) claimLocked(threadID string, review bool) (turn *Turn, fresh bool) {
	turn = k.byThread[threadID]
	if turn != nil {
		return turn, false
	}
	turn = &Turn{
		conn: k.conn, threadID: threadID, review: review, changes: map[string][]string{},
		named: make(chan struct{}), started: make(chan struct{}), ended: make(chan struct{}),
	}
	k.byThread[threadID] = turn
	return turn, true
}

// ask returns an id for the request for a claimed turn. By it the read loop knows
// the response, which must be judged in its place among the notifications.
func (k *tracker) ask(turn *Turn) (request string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.requests++
	request = fmt.Sprint("turn-", k.requests)
	k.asked[request] = turn
	return request
}

// answered returns the turn that a request stands for. If the request failed, it
// ends that turn, unless it has started all the same.
func (k *tracker) answered(request string, err error) *Turn {
	k.mu.Lock()
	defer k.mu.Unlock()
	turn := k.asked[request]
	delete(k.asked, request)
	if err != nil && !happened(turn.started) {
		k.end(turn, err)
	}
	return turn
}

// granted takes the id from the response to a request for a turn.
func (k *tracker) granted(request, id string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	turn := k.asked[request]
	if turn == nil {
		return
	}
	if happened(turn.ended) && turn.startedAs != "" && turn.id != id && !turn.review {
		// That was an earlier turn, of which nothing had been read.
		turn, _ = k.claimLocked(turn.threadID, false)
		k.asked[request] = turn
	}
	if turn.review || turn.id == "" {
		turn.id = id
	}
	turn.grantedAs = id
	announce(turn.named)
}

func (k *tracker) started(n *notification) {
	k.mu.Lock()
	defer k.mu.Unlock()
	turn, _ := k.claimLocked(n.ThreadID, false)
	if !turn.review || turn.id == "" {
		turn.id = n.Turn.ID
	}
	turn.startedAs = n.Turn.ID
	k.ran[n.ThreadID] = true
	announce(turn.named, turn.started)
}

func (k *tracker) completed(n *notification) {
	k.update(n.ThreadID, func(turn *Turn) {
		turn.id = cmp.Or(n.Turn.ID, turn.id)
		switch status := n.Turn.Status; {
		case status == "completed" && turn.dropped():
			k.end(turn, turnFailed("Codex dropped the prompt, which came during a review or a compaction"))
		case status == "completed":
			k.end(turn, nil)
		case status == "interrupted":
			k.end(turn, ErrInterrupted)
		default:
			k.end(turn, turnFailed(cmp.Or(n.Turn.Error.Message, "its status is "+status)))
		}
	})
}

// errored ends a turn that Codex accepted and then could not start. One that has
// started ends with turn/completed.
func (k *tracker) errored(n *notification) {
	k.update(n.ThreadID, func(turn *Turn) {
		if !n.WillRetry && !happened(turn.started) && (turn.id == "" || turn.id == n.TurnID) {
			k.end(turn, turnFailed(n.Error.Message))
		}
	})
}

// neverStarted ends a turn that has been waited for long enough, unless it has started by now.
func (k *tracker) neverStarted(turn *Turn, cause error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !happened(turn.started) {
		k.end(turn, fmt.Errorf("%w: it was accepted, and did not start: %w", ErrTurnFailed, cause))
	}
}

func (k *tracker) threadClosed(n *notification) {
	k.update(n.ThreadID, func(turn *Turn) { k.end(turn, turnFailed("Codex closed the thread")) })
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.ran, n.ThreadID)
}

func (k *tracker) statusChanged(n *notification) {
	k.update(n.ThreadID, func(turn *Turn) {
		turn.idle = happened(turn.started) && n.Status.Type != "active"
		turn.faulted = turn.faulted || n.Status.Type == "systemError"
	})
}

// missed ends the turns whose end was due when a message was skipped. It repeats
// the turn's last answer, and so it can be too long.
func (k *tracker) missed(cause error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, turn := range k.byThread {
		if turn.idle {
			k.end(turn, fmt.Errorf("the end of the turn was not read: %w", cause))
		}
	}
}

// update calls change, under the lock, if the thread has a turn.
func (k *tracker) update(threadID string, change func(*Turn)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if turn := k.byThread[threadID]; turn != nil {
		change(turn)
	}
}

// end needs the lock.
func (k *tracker) end(turn *Turn, err error) {
	delete(k.byThread, turn.threadID)
	turn.err = err
	announce(turn.ended, turn.started, turn.named)
}

func turnFailed(reason string) error { return fmt.Errorf("%w: %s", ErrTurnFailed, reason) }
