package main

import "sync"

// suspendHolding does nothing, since no key suspends a process on Windows.
func suspendHolding(sync.Locker) (release func()) { return func() {} }
