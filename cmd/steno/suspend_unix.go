//go:build unix

package main

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// stopDelay covers the time from Kill's return to the stop. Waiting for SIGCONT would
// hang if a second Ctrl-Z came first, which discards it.
const stopDelay = 50 * time.Millisecond

// suspendHolding makes Ctrl-Z stop this process only once it holds lock.
func suspendHolding(lock sync.Locker) (release func()) {
	suspend := make(chan os.Signal, 1)
	signal.Notify(suspend, syscall.SIGTSTP)
	go func() {
		for range suspend {
			lock.Lock()
			_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) // a process may always signal itself
			time.Sleep(stopDelay)
			lock.Unlock()
		}
	}()
	return func() {
		signal.Stop(suspend)
		close(suspend)
	}
}
