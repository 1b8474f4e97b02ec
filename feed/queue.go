package feed

import (
	"context"
	"sync"

	"github.com/coder/websocket"
)

// A frame is a message on its way out. Its bytes may be shared among sockets.
type frame struct {
	data []byte
	// ephemeral marks data that holds ephemerals; lean is then the same without
	// them, or nil if nothing is left.
	ephemeral bool
	lean      []byte
	// paced marks a frame that was made in a turn from pace. Without data, it only
	// gives the turn back.
	paced bool
	// recovery marks a page of a recovery.
	recovery bool
}

func (f frame) cost() int {
	if f.paced {
		return 0
	}
	const entry = 64
	return entry + len(f.data)
}

// A queue holds what one socket has yet to write: at most limit bytes, one frame
// more, and one paced frame.
type queue struct {
	limit  int
	ready  chan struct{}
	turn   chan struct{} // full while a paced frame is being made, queued or written
	closed chan struct{}

	mu     sync.Mutex
	frames []frame
	size   int
	lean   int // how many frames at the front are known to hold no ephemerals
	reason websocket.CloseError
}

func newQueue(limit int) *queue {
	return &queue{limit: limit, ready: make(chan struct{}, 1), turn: make(chan struct{}, 1), closed: make(chan struct{})}
}

// push never waits. When the queue is full it drops the ephemerals, and if that
// does not help, closes the queue.
func (q *queue) push(f frame) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.size > q.limit {
		q.shed()
	}
	if q.size > q.limit {
		q.closeLocked(slowConsumer)
	}
	if q.reason.Code == 0 {
		q.frames = append(q.frames, f)
		q.size += f.cost()
		signal(q.ready)
	}
}

func (q *queue) shed() {
	kept := q.frames[:q.lean]
	for _, f := range q.frames[q.lean:] {
		if f.ephemeral {
			q.size -= f.cost()
			if f.lean == nil {
				continue
			}
			f = frame{data: f.lean}
			q.size += f.cost()
		}
		kept = append(kept, f)
	}
	clear(q.frames[len(kept):])
	q.frames = kept
	q.lean = len(kept)
}

// pace waits until the last paced frame is written, and reports whether ctx
// lasted. If so, the caller must push one paced frame.
func (q *queue) pace(ctx context.Context) bool {
	select {
	case q.turn <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (q *queue) pop() (f frame, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.frames) == 0 {
		return f, false
	}
	f = q.frames[0]
	q.frames[0] = frame{}
	q.frames = q.frames[1:]
	q.size -= f.cost()
	q.lean = max(q.lean-1, 0)
	return f, true
}

// close discards what is queued. The first reason stands, and may be read once
// q.closed is.
func (q *queue) close(reason websocket.CloseError) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closeLocked(reason)
}

// finish is close, but leaves what is queued to be written first.
func (q *queue) finish(reason websocket.CloseError) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.reason.Code == 0 {
		q.reason = reason
		close(q.closed)
	}
}

func (q *queue) closeLocked(reason websocket.CloseError) {
	if q.reason.Code == 0 {
		q.reason = reason
		q.frames = nil
		q.size = 0
		q.lean = 0
		close(q.closed)
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
