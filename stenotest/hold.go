package stenotest

import "sync"

// A Hold is a step that stops a reply until the test calls [Hold.Release] or
// Codex hangs up, as it does when it is interrupted or killed. Give one to
// [Text.After] to stop in the middle of a message. Make one with [NewHold].
type Hold struct {
	reached, released chan struct{}
	reach, release    sync.Once
}

// NewHold returns a hold that has not been released.
func NewHold() *Hold {
	return &Hold{reached: make(chan struct{}), released: make(chan struct{})}
}

// Reached is closed once a reply has come to the hold. The model has then sent
// all that comes before it, but Codex may not have passed that on yet: a test
// that needs a delta to have arrived waits for the delta.
func (h *Hold) Reached() <-chan struct{} { return h.reached }

// Release lets every reply pass the hold, from now on. It can be called more
// than once.
func (h *Hold) Release() { h.release.Do(func() { close(h.released) }) }

func (h *Hold) play(s *stream) {
	h.reach.Do(func() { close(h.reached) })
	select {
	case <-h.released:
	case <-s.ctx.Done():
	}
}
