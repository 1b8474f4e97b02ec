// Package wakeup tells a goroutine that there is news, without ever waiting for it.
package wakeup

// A Signal can be received from once after any number of calls of [Signal.Send].
type Signal chan struct{}

// New returns a Signal with no news.
func New() Signal { return make(Signal, 1) }

// Send never waits.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}
